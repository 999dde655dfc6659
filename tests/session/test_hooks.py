import fcntl
import json
import os
import shutil
import sys

import pytest

from rig import client, releases
from rig.home import PACKAGE, PYTHON, contents, later, modules_loaded, note, pointers, settle, write

SETTINGS = {
    "none": None,
    "empty": "{}",
    "compact": '{"a":1.50,"hooks":{"Stop":[]}}',
    "tabs and CRLF": '\ufeff{\r\n\t"é": "\\u00e9",\r\n\t"hooks": {}\r\n}\r\n',
    "UTF-16, and half a pair": '{"a": "\\ud800"}'.encode("utf-16"),
    "with hooks": json.dumps(
        {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}, "z": 1}, indent=4
    ),
}


def settings_of(home):
    """Their values, their mode, and whether they are behind a symlink; None if there is no file."""
    if home.settings.exists():
        return json.loads(home.settings.read_bytes()), home.settings.stat().st_mode, home.settings.is_symlink()
    return None


@pytest.mark.parametrize("form", SETTINGS)
def test_install_and_uninstall_leave_the_settings_as_they_were(home, form):
    if SETTINGS[form]:
        home.settings.symlink_to(write(home.root / "dotfiles.json", SETTINGS[form]))
        home.settings.chmod(0o640)
    before = settings_of(home)
    home.run("install", "--hooks")
    once = home.settings.read_text()
    home.run("install", "--hooks")
    assert home.settings.read_text() == once
    assert once.count("|| true") == len(json.loads(once)["hooks"]) == 10
    home.run("uninstall")
    assert settings_of(home) == before


def test_settings_as_the_client_writes_them_come_back_byte_for_byte(home):
    text = json.dumps({"model": "é 🦉", "permissions": {"allow": []}}, indent=2, ensure_ascii=False) + "\n"
    write(home.settings, text)
    home.run("install", "--hooks")
    home.run("uninstall")
    assert home.settings.read_text() == text


@pytest.mark.parametrize("text", ['{"a": 1, // a comment\n}', "[]", '{"hooks": []}'])
def test_settings_that_cannot_be_parsed_are_refused(home, text):
    write(home.settings, text)
    assert "left alone" in home.run("install", "--hooks", status=2).err
    assert home.settings.read_text() == text


def test_the_hook_cannot_block_a_prompt_once_memwarden_is_deleted(home):
    copy = shutil.copytree(PACKAGE, home.root / "a b/tools/memwarden")
    shutil.copytree(PACKAGE.parents[1] / "evidence", copy.parents[1] / "evidence")
    home.run("install", "--hooks", launcher=[sys.executable, "-I", copy])
    shutil.rmtree(copy)
    done = home.execute(
        ["sh", "-c", json.loads(home.settings.read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]]
    )
    assert (done.returncode, done.out, done.err) == (0, "", "")


@pytest.mark.parametrize(
    "payload", [b"", b"[]", b"\xff{", b'{"hook_event_name": 5}', b'{"hook_event_name": "Stop", "cwd": "/\\u0000"}']
)
def test_the_hook_exits_0_in_silence_whatever_it_is_given(home, payload):
    done = home.run("hook", "--nonsense", stdin=payload)
    assert done.out == done.err == ""


def test_a_change_is_recorded_with_its_session_agent_and_commit_and_no_prompt(guarded):
    commit = guarded.commit()
    guarded.hook("UserPromptSubmit", prompt="PRIVATE")
    write(guarded.store / "new.md", note("new"))
    assert guarded.hook("PostToolUse", agent_id="a1", agent_type="reviewer") is None
    write(guarded.project / ".claude/agent-memory/reviewer/MEMORY.md", "- its own\n")
    guarded.hook("SubagentStop", agent_id="a1", agent_type="reviewer")
    seen = [(e["added"], e["session"], e["agent"], e["commit"]) for e in guarded.events()]
    assert seen == [([name], "session-1", "reviewer a1", commit) for name in ("MEMORY.md", "new.md")]
    assert b"PRIVATE" not in b"".join(data for data, _ in contents(guarded.state).values())


def remove_one_by_one(home, **fields):
    for n in (1, 2, 3):
        home.hook("PreToolUse", **fields)
        (home.store / f"note-{n}.md").unlink()
        home.hook("PostToolUse", **fields)
        write(home.store / "MEMORY.md", pointers(8 - n, n + 1))
        home.hook("PostToolUse", **fields)


def test_a_consolidation_is_one_event_and_is_told_once_without_using_up_the_timers_alert(guarded):
    guarded.lock()
    remove_one_by_one(guarded, agent_id="dream")
    mine = write(guarded.store / "mine.md", note("mine"))
    guarded.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(mine)})
    assert [(e["kind"], len(e["removed"]), e["added"]) for e in guarded.events()] == [
        ("change", 0, ["mine.md"]),
        ("consolidation", 3, []),
    ]
    assert "3 removed" in guarded.hook("UserPromptSubmit")["systemMessage"]
    assert guarded.hook("SessionStart") is None
    guarded.run("check", "--timer", status=1)


def test_a_loss_seen_piece_by_piece_is_one_loss(guarded):
    before = contents(guarded.store)
    remove_one_by_one(guarded)
    assert "lost memory" in guarded.hook("UserPromptSubmit")["systemMessage"]
    (event,) = guarded.check("--timer", status=1)["events"]
    assert (event["kind"], guarded.hook("SessionStart")) == ("loss", None)
    guarded.run("restore", event["id"], "--apply")
    assert contents(guarded.store) == before


def test_a_loss_leaves_another_sessions_index_line_alone(guarded):
    for n in (1, 2, 3):
        (guarded.store / f"note-{n}.md").unlink()
    guarded.hook("PostToolUse")
    write(guarded.store / "MEMORY.md", pointers(8) + "- later\n")
    guarded.hook("PostToolUse", session_id="other")
    (loss,) = guarded.check(status=1)["unreviewed"]
    assert (loss["session"], loss["changed"]) == ("session-1", [])


def test_a_removal_that_a_hook_dates_after_the_hour_is_no_part_of_the_consolidation(guarded):
    guarded.lock()
    guarded.hook("PreToolUse")
    (guarded.store / "note-1.md").unlink()
    payload = {"hook_event_name": "PostToolUse", "session_id": "later", "cwd": str(guarded.project)}
    guarded.run("hook", stdin=json.dumps(payload), launcher=later(5 * 3600))
    assert [(e["kind"], e["removed"]) for e in guarded.events()] == [("change", ["note-1.md"]), ("consolidation", [])]


def test_a_store_that_the_project_names_is_watched_from_its_first_note(guarded):
    write(guarded.project / ".claude/settings.local.json", '{"autoMemoryDirectory": "~/own"}')
    guarded.hook("SessionStart")
    guarded.fill(1, guarded.path / "own")
    guarded.hook("PostToolUse")
    assert guarded.events()[0]["added"] == ["MEMORY.md", "note-1.md"]


def test_a_cut_index_is_told_once_in_one_line(guarded):
    write(guarded.store / "MEMORY.md", pointers(203))
    assert guarded.hook("Stop") is None
    told = guarded.hook("SessionStart")
    assert list(told) == ["systemMessage"] and "3 lines not loaded" in told["systemMessage"]
    assert guarded.hook("UserPromptSubmit") is None


def test_a_hook_does_not_wait_for_a_check_and_still_loses_nothing(guarded):
    with open(guarded.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write(guarded.store / "brief.md", b"short-lived \xff")
        guarded.hook("PreToolUse")
        (guarded.store / "brief.md").unlink()
    removal = guarded.check()["events"][-1]
    guarded.run("restore", removal["id"], "--apply")
    assert (guarded.store / "brief.md").read_bytes() == b"short-lived \xff" and not os.listdir(guarded.state / "spool")


def test_a_hook_says_so_when_the_state_directory_cannot_be_used(guarded):
    not_a_folder = write(guarded.root / "file", "")
    assert "no loss is being judged" in guarded.hook("SessionStart", "--state-dir", not_a_folder)["systemMessage"]


def test_a_hook_takes_its_flags_before_the_command_too(guarded):
    write(guarded.store / "MEMORY.md", pointers(203))
    payload = json.dumps({"hook_event_name": "SessionStart", "cwd": str(guarded.project)})
    assert "not loaded" in guarded.run("--state-dir", guarded.state, "hook", stdin=payload).out


IDLE_MODULES = """
    base.caches base.files base.paths base.statefiles client.plugin client.variables history.calls history.turns
    memory.listing session.choices session.entry session.idle session.payloads session.schedule
"""


def test_an_idle_hook_imports_nothing_heavy(guarded):
    settle()
    guarded.hook("UserPromptSubmit")
    payload = json.dumps({"hook_event_name": "UserPromptSubmit", "cwd": str(guarded.project)})
    ours, others = modules_loaded(guarded, "hook", stdin=payload)
    assert ours == set(IDLE_MODULES.split())
    anyway = guarded.execute([PYTHON, "-I", "-c", "import runpy, sys; print(*sys.modules)"]).out.split()
    assert "json" in others and not others.difference(anyway) & {"sqlite3", "typing", "argparse"}


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("cancel", [False, True])
def test_a_new_note_that_a_real_consolidation_deletes_comes_back(guarded, cancel):
    guarded.run("install", "--hooks")
    guarded.run("check", "--timer")
    fresh = write(guarded.store / "fresh.md", note("fresh", "Written after the last timer run. 🦉"))
    written = fresh.read_bytes()
    client.consolidate(
        releases.executable(releases.NEWEST), guarded, [client.tool_call("Bash", command=f"rm {fresh}")], cancel
    )
    (event,) = guarded.check("--timer", status=1)["unreviewed"]
    assert (event["kind"], event["removed"], event["interrupted"]) == ("consolidation", ["fresh.md"], cancel)
    assert "auto_dream" in event["agent"]
    guarded.run("restore", event["id"], "--apply")
    assert fresh.read_bytes() == written
