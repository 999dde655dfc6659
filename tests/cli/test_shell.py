import json
import re

import pytest

from memwarden.base.commands import COMMAND_NAMES
from memwarden.cli.parser import take_command
from rig.home import PACKAGE, modules_loaded, note, write


def test_flags_work_before_the_command_too(guarded):
    (guarded.project / "log").mkdir()
    assert json.loads(guarded.run("--json", "--state-dir", guarded.state, "-n", "5", "log").out)["events"] == []
    assert json.loads(guarded.run("--json", "--store", "shop").out)["status"] == "ok"


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("--json log", "log"),
        ("--store log show 1", "show"),
        ("--store=shop log", "log"),
        ("--store log", "check"),
        ("--reason status purge a.md", "purge"),
        ("--since status log", "log"),
        ("--toc log", "log"),
        ("--aply fit", "fit"),
    ],
)
def test_the_value_of_a_flag_is_not_taken_for_the_command(typed, command):
    assert take_command(typed.split()) == command


def test_a_flag_before_the_command_loads_no_other_command(guarded):
    assert modules_loaded(guarded, "--json", "log")[0] == modules_loaded(guarded, "log", "--json")[0]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("fit --aply", "--apply"), ("--jsno", "--json"), ("log --limt 3", "--limit"), ("log --sinse=3d", "--since")],
)
def test_a_misspelt_flag_gets_a_suggestion(home, typed, meant):
    assert f"did you mean {meant}?" in home.run(*typed.split(), status=2).err


@pytest.mark.parametrize(
    "command", ["nonsense", "log --nonsense", "show", "show last", "import --archive none", "get none"]
)
def test_every_error_under_json_is_json(guarded, command):
    assert list(guarded.json(*command.split(), status=2)["error"]) == ["code", "message", "hint"]


def test_the_log_names_files_and_folds_one_sessions_small_changes(guarded):
    for name in ("a", "b", "c"):
        write(guarded.store / f"{name}.md", note(name))
        guarded.hook("PostToolUse")
    (guarded.store / "a.md").unlink()
    guarded.hook("PostToolUse")
    removal, its_files, folded, their_files = guarded.run("log").out.splitlines()
    assert (removal.endswith("change: 1 removed"), its_files.strip()) == (True, "removed a.md")
    assert folded.endswith("3 changes by one session: events 1, 2 and 3")
    assert their_files.strip() == "added c.md, b.md and a.md"
    assert len(guarded.run("log", "--kind", "change").out.splitlines()) == 8
    assert guarded.json("show", "last")["id"] == 4
    guarded.run("restore", "last", "--apply")
    assert (guarded.store / "a.md").exists()


def test_a_search_outside_a_project_hints_at_all(guarded):
    assert "Add --all" in guarded.run("search", "body", cwd=guarded.root).out


def test_consolidation_is_mentioned_only_when_one_has_just_happened(guarded):
    write(guarded.path / ".claude.json", '{"cachedGrowthBookFeatures": {"tengu_onyx_plover": {"enabled": true}}}')
    assert "autoDreamEnabled" not in guarded.run("check").out
    guarded.lock()
    assert "Claude Code rewrites memory by itself here" in guarded.run("check", status=1).out


def test_help_fits_on_a_small_screen_and_names_every_command(home):
    shown = home.run("--help").out
    assert len(shown.splitlines()) <= 30
    assert max(map(len, shown.splitlines())) <= 80
    assert re.findall(r"(?m)^  (\w+) +[A-Z]", shown)[:2] == ["check", "review"]
    commands = {path.name.removesuffix("_command.py") for path in PACKAGE.rglob("*_command.py")}
    assert commands - set(re.findall(r"\w+", shown)) == set()


def test_every_command_has_help_with_an_example(home):
    for command in COMMAND_NAMES:
        assert f"memwarden {command}" in home.run(command, "--help").out.partition("example:")[2]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("revew", "review"),
        ("STATUS", "status"),
        ("prop", "proposals"),
        ("undo 3", "restore"),
        ("help forgte", "forget"),
        ("--json revew", "review"),
    ],
)
def test_a_mistyped_command_gets_the_nearest(home, typed, meant):
    assert f"did you mean {meant}?" in home.run(*typed.split(), status=2).err


def test_last_is_what_has_just_happened_and_numbers_that_have_shifted_are_refused(learned):
    learned.lock()
    (learned.store / "billing.md").unlink()
    assert len(learned.json("show", "last", "--lost")["lost"]) == 3
    assert "The last is event 1, in ~/src/shop" in learned.run("restore", "last", "--lost", "1").out
    (learned.store / "backups.md").unlink()
    assert "other numbers" in learned.run("restore", "last", "--lost", "1", "--apply", status=1).err
    learned.run("show", "last", "--lost")
    assert learned.json("ack", "last")["acknowledged"] == [1]
