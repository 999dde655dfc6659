import json
import threading
import time
import zipfile

import pytest

from rig import facts
from rig.home import Home, contents, everything_in_the_state, markdown, note, write


@pytest.fixture
def archive(learned):
    """Of a machine with a loss that waits, a pin, an agent's store and a note that is neither UTF-8 nor new."""
    write(learned.store / "sub/caf\udce9.md", b"not UTF-8: \xff", age=40 * 86400).chmod(0o600)
    learned.fill(2, learned.claude / "agent-memory/reviewer")
    learned.run("check")
    learned.run("pin", "deploys")
    write(learned.store / "billing.md", "")
    learned.run("check", status=1)
    learned.run("export", "--archive", path := learned.root / "all.zip")
    return path


@pytest.fixture
def new(home):
    machine = Home(home.root / "new")
    machine.set_limits()
    return machine


def rewritten(archive, change):
    with zipfile.ZipFile(archive) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(manifest := json.loads(members["memwarden.json"]), members)
    with zipfile.ZipFile(archive, "w") as file:
        for name, data in (members | {"memwarden.json": json.dumps(manifest)}).items():
            file.writestr(name, data)


def test_it_is_a_private_zip_that_other_tools_can_open(learned, archive):
    assert archive.stat().st_mode & 0o777 == 0o600
    with zipfile.ZipFile(archive) as file:
        assert file.read("stores/1-shop/deploys.md") == (learned.store / "deploys.md").read_bytes()
    assert "is not an earlier archive" in learned.run("export", "--archive", learned.store / "deploys.md", status=2).err


def test_under_another_home_it_brings_files_dates_pins_and_a_history_that_works(learned, archive, new):
    assert "This would bring in 2 stores" in new.run("import", "--archive", archive).out
    assert (new.store.exists(), new.events()) == (False, [])
    new.run("import", "--archive", archive, "--apply")
    assert markdown(new.store) == markdown(learned.store)
    assert (new.claude / "agent-memory/reviewer/note-2.md").exists()
    assert new.json("get", "sub/caf\udce9.md")["modified"] == learned.json("get", "sub/caf\udce9.md")["modified"]
    assert new.json("pin")["pins"] == ["deploys.md"]
    ((loss,), (theirs,)) = new.check()["unreviewed"], learned.check()["unreviewed"]
    assert (loss["id"], loss["time"], loss["source"]) == (theirs["id"], theirs["time"], "archive")
    new.run("restore", loss["id"], "--lost", "--apply")
    assert facts.FACTS["billing"][0] in (new.store / "billing.md").read_text()
    assert new.json("admin", "verify")["ok"]


def test_the_second_time_changes_nothing_and_the_first_can_be_undone(archive, new):
    facts.fill(new.store)
    write(new.store / "MEMORY.md", "- [Mine](mine.md)\n" + facts.entries(["paging"]))
    write(new.store / "mine.md", note("mine"))
    (new.store / "style.md").unlink()
    new.run("check")
    before = markdown(new.store)
    plan, _ = new.json("import", "--archive", archive, "--apply", status=1)["plans"]
    assert "billing.md" in plan["conflicts"][0]
    assert markdown(new.store)["billing.md"] == before["billing.md"]
    assert all(name in (new.store / "MEMORY.md").read_text() for name in ("mine.md", "style.md"))
    after, events = contents(new.store), new.events()
    assert "Nothing to change" in new.run("import", "--archive", archive, "--apply", status=1).out
    assert (contents(new.store), new.events()) == (after, events)
    new.run("restore", plan["event"], "--apply")
    assert markdown(new.store) == before


def test_on_its_own_machine_it_brings_back_a_wiped_store_and_doubles_no_event(learned, archive):
    before, events = markdown(learned.store), learned.events()
    (learned.store / "paging.md").unlink()
    learned.run("import", "--archive", archive, "--apply")
    assert (markdown(learned.store), learned.events()[2:]) == (before, events)


def test_a_map_takes_prefixes_also_for_a_store_whose_project_is_unknown(learned, new):
    learned.fill(1, learned.store_of(learned.path / "src/unlisted"))
    learned.fill(1, learned.project / ".claude/agent-memory/helper")
    learned.run("export", "--archive", archive := learned.root / "all.zip")
    flags = ["import", "--archive", archive, "--map", f"{learned.path}/src={new.root}/work", "--apply"]
    assert "agent helper is left out" in new.run(*flags, status=1).out
    (new.root / "work/shop").mkdir(parents=True)
    new.run(*flags)
    places = [new.store_of(new.root / "work" / name) for name in ("shop", "unlisted")]
    assert all(
        (place / "MEMORY.md").exists() for place in [*places, new.root / "work/shop/.claude/agent-memory/helper"]
    )


def test_what_was_purged_here_does_not_come_in(archive, new):
    write(new.store / "a.md", note("a", "in the office safe"))
    new.run("purge", "--text", "--reason", "r", "--apply", stdin="office safe")
    new.run("import", "--archive", archive, "--apply")
    assert "in the [purged]" in (new.store / "backups.md").read_text()
    assert b"office safe" not in everything_in_the_state(new)


def test_what_was_written_again_after_a_purge_on_the_old_machine_comes_whole(learned, new):
    learned.run("purge", "--text", "--reason", "r", "--apply", stdin="office safe")
    write(learned.store / "again.md", note("again", "We have a new office safe."))
    learned.run("export", "--archive", archive := learned.root / "all.zip")
    new.run("import", "--archive", archive, "--apply")
    assert markdown(new.store) == markdown(learned.store)


def test_two_accounts_stay_apart_whichever_made_the_archive(learned, new):
    work = {"CLAUDE_CONFIG_DIR": str(learned.path / ".claude-work")}
    learned.fill(1, learned.path / ".claude-work" / learned.store.relative_to(learned.claude))
    learned.run("export", "--archive", archive := learned.root / "all.zip", env=work)
    new.run("import", "--archive", archive, "--apply")
    assert markdown(new.store) == markdown(learned.store)
    assert len(new.check()["stores"]) == 2


def test_the_other_machines_past_is_not_this_stores(learned, new):
    new.fill(2)
    new.run("check")
    write(learned.store / "MEMORY.md", facts.entries(list(facts.FACTS)[::-1]))
    learned.run("export", "--archive", archive := learned.root / "all.zip")
    before, moment = markdown(new.store), time.time()
    new.run("import", "--archive", archive, "--apply")
    new.run("restore", "--at", moment, "--apply")
    assert markdown(new.store) == before


SPOILS = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-200]),
    "damaged": lambda path: path.write_bytes((data := path.read_bytes())[:100] + b"\0\0\0" + data[103:]),
    "altered": lambda path: rewritten(path, lambda _, members: members.update({"history.sqlite": b""})),
    "makes no sense": lambda path: rewritten(path, lambda m, _: m["stores"][1].update(anchor=[])),
    "newer": lambda path: rewritten(path, lambda manifest, _: manifest.update(format=2)),
    "leads outside": lambda path: rewritten(
        path, lambda m, _: m["stores"][1]["files"][0].update(name="../../CLAUDE.md")
    ),
    "outside": lambda path: rewritten(path, lambda _, members: members.update({"../x.md": b""})),
}


@pytest.mark.parametrize("word", SPOILS)
def test_a_bad_archive_is_refused_before_anything_is_written(archive, new, word):
    SPOILS[word](archive)
    before = contents(new.path)
    assert word in new.run("import", "--archive", archive, "--apply", status=2).err
    assert contents(new.path) == before


def test_an_archive_cannot_choose_a_folder_where_markdown_means_something_else(learned, archive, new):
    rewritten(archive, lambda manifest, _: manifest["stores"][1].update(path=f"{learned.claude}/commands"))
    assert "has no place here" in new.run("import", "--archive", archive, "--apply", status=1).out
    assert not (new.claude / "commands").exists()


def test_it_is_whole_while_hooks_are_running(learned, new):
    def session():
        for n in range(25):
            write(learned.store / f"new-{n}.md", note(f"new-{n}"))
            learned.hook("PostToolUse")

    (writer := threading.Thread(target=session)).start()
    while writer.is_alive():
        learned.run("export", "--archive", archive := learned.root / "all.zip")
        (plan,) = new.json("import", "--archive", archive)["plans"]
    new.run("import", "--archive", archive, "--apply")
    logged = {name for event in new.events("-n", 99, "--kind", "change") for name in event["added"]}
    assert logged == {step["file"] for step in plan["steps"] if step["file"].startswith("new-")}
