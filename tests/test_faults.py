"""Kills and full disks at every write: nothing is lost, and the alert still arrives."""

import pytest

from rig.faults import at_every_write
from rig.home import contents, markdown, note, pointers, rules, write

pytestmark = [pytest.mark.needs("strace"), pytest.mark.slow, pytest.mark.parametrize("fault", ["kill", "full"])]


def consolidate(home):
    home.lock()
    for name in ("note-1.md", "note-2.md"):
        (home.store / name).unlink()
    write(home.store / "merged.md", note("merged"))
    write(home.store / "MEMORY.md", pointers(6, 3))


def restore(home):
    consolidate(home)
    return "restore", 1, "--apply"


def fit(home):
    write(home.store / "MEMORY.md", pointers(300))
    return "fit", "--apply"


def repair(home):
    (home.store / "note-1.md").unlink()
    write(home.store / "orphan.md", note("orphan"))
    return "repair", "--apply"


def merge(home):
    old = home.store_of(home.add_project("old"))
    write(home.fill(1, old) / "note-1.md", "another text")
    return "merge", old, home.store, "--apply"


def remember(home):
    batch = write(home.root / "batch", '{"text": "One."}\n{"text": "Two."}\n')
    home.run("remember", "--batch", batch, "--propose")  # so that each try has the same date in it
    return "proposals", "apply", 1


@pytest.mark.parametrize("prepare", [restore, fit, repair, merge, remember])
def test_an_interrupted_plan_is_reported_then_left_wholly_old_or_wholly_new(guarded, fault, prepare):
    arguments = prepare(guarded)
    guarded.run("check", status=None)
    old, outcomes = contents(guarded.store), []
    for step, done in at_every_write(guarded, fault, arguments):
        interrupted, report = markdown(guarded.store), guarded.check(status=None)
        assert {event["kind"] for event in report["events"]} <= {"plan"}, step
        if "plan-interrupted" in rules(report):
            guarded.run("admin", "recover")
        else:
            assert done.returncode != 0 or interrupted != old, step
        outcomes.append((step, contents(guarded.store)))
        assert guarded.json("admin", "verify") == {"schema": 1, "ok": True, "damage": [], "drift": []}, step
    guarded.run(*arguments, status=None)
    assert [step for step, found in outcomes if found not in (old, contents(guarded.store))] == []
    assert contents(guarded.store) != old
