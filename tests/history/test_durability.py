"""What reaches the disk, in which order; and edits that race with us."""

import os
import re
import subprocess
import sys
import time

import pytest

from memwarden.memory.listing import UNSETTLED, settled
from rig.home import MEMWARDEN, contents, note, pointers, write

RENAMES = "?rename,?renameat,?renameat2"


@pytest.mark.needs("strace")
def test_history_is_synced_before_a_store_is_written_and_each_file_before_and_after_its_rename(guarded):
    write(guarded.store / "MEMORY.md", pointers(300))
    guarded.run("check", status=1)
    trace = guarded.execute(
        ["/usr/bin/strace", "-y", "-e", f"fsync,fdatasync,{RENAMES}", *MEMWARDEN, "fit", "--apply"]
    ).err
    store, calls = re.escape(str(guarded.store)), []
    for line in trace.splitlines():
        if re.search(r"sync\(\d+<.*/state\.db>", line):
            calls.append("sync history")
        elif re.search(rf"sync\(\d+<{store}/\.memwarden-", line):
            calls.append("sync file")
        elif re.search(rf"sync\(\d+<{store}>", line):
            calls.append("sync folder")
        elif renamed := re.search(rf'rename.*"{store}/([\w-]+\.md)"', line):
            calls.append(renamed[1])
    first = calls.index("sync file")
    assert calls[first - 1 : first + 7] == [
        "sync history",
        *("sync file", "MEMORY-overflow.md", "sync folder"),
        *("sync file", "MEMORY.md", "sync folder"),
        "sync history",
    ]


@pytest.mark.needs("strace")
def test_a_plans_event_holds_a_step_that_claude_edits_at_once(guarded):
    """strace holds the plan up after each rename, which gives the edit time to come first."""
    index = write(guarded.store / "MEMORY.md", pointers(230))
    guarded.run("check", status=1)
    inode = index.stat().st_ino
    slowed = ["/usr/bin/strace", "-o", "/dev/null", "-e", f"inject={RENAMES}:delay_exit=300000", sys.executable, "-B"]
    command = [*slowed, *MEMWARDEN[1:], "fit", "--apply"]
    with subprocess.Popen(command, env=guarded.env, cwd=guarded.project, stdout=subprocess.DEVNULL) as fit:
        while index.stat().st_ino == inode and fit.poll() is None:
            time.sleep(0.005)
        write(index, index.read_text() + "- a new fact\n")
    edit, plan = guarded.events()[:2]
    assert (plan["title"], plan["added"], plan["changed"]) == ("fit", ["MEMORY-overflow.md"], ["MEMORY.md"])
    assert guarded.json("show", edit["id"], "--patch")["files"][0]["patch"].count("\n+- ") == 1
    before = contents(guarded.store)
    assert "conflict" in guarded.run("restore", plan["id"], "--apply", status=1).err
    assert contents(guarded.store) == before


@pytest.mark.parametrize(
    ("ctime", "is_remembered"),
    [(999.5, True), (999.995, False), (1000.02, False), (999.0, False), (997.0, True), (5000.5, True)],
)
def test_a_file_changed_in_the_same_tick_as_a_reading_is_read_again(ctime, is_remembered):
    status = (0o100644, 1, 1, int(ctime * 1e9), 1)
    assert settled({"a.md": status}, began=1000) == {"a.md": status if is_remembered else UNSETTLED}


def test_an_edit_between_two_of_an_events_own_is_a_conflict(guarded):
    guarded.lock()
    file = write(guarded.store / "note-1.md", note("note-1", "The consolidation's first try."))
    guarded.hook("PostToolUse", agent_id="dream")
    write(file, file.read_text() + "My own line.\n")
    guarded.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(file)})
    write(file, file.read_text() + "Its second.\n")
    guarded.hook("PostToolUse", agent_id="dream")
    assert "conflict: note-1.md" in guarded.run("restore", 1, "--apply", status=1).err


@pytest.mark.parametrize(("age", "kind"), [(3600, "change"), (0, "consolidation")])
def test_a_store_that_comes_into_sight_brings_news_only_with_a_new_lock(guarded, age, kind):
    store = guarded.fill(2, guarded.store_of(guarded.add_project("new")))
    guarded.lock(age, store)
    os.utime(guarded.state / "checked", (time.time() - 60,) * 2)
    assert {event["kind"] for event in guarded.check(status=None)["events"]} == {kind}


def test_a_large_patch_shows_just_the_lines_that_changed(guarded):
    lines = [f"line {n}\n" for n in range(3000)]
    write(guarded.store / "long.md", "".join(lines))
    guarded.run("check")
    lines[10], lines[2990] = "early\n", "late\n"
    write(guarded.store / "long.md", "".join(lines))
    guarded.run("check")
    patch = guarded.json("show", 2, "--patch")["files"][0]["patch"]
    assert re.findall(r"(?m)^[-+]\w.*", patch) == ["-line 10", "+early", "-line 2990", "+late"]
