"""Kills and full disks at every write: nothing is lost, and the alert still arrives."""

import hashlib
import json

import pytest

from rig.faults import at_every_write
from rig.home import contents, everything_in_the_state, markdown, note, pointers, rules, write

pytestmark = pytest.mark.needs("strace")


@pytest.fixture(params=["kill", "full"])
def fault(request):
    return request.param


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


# One journal serves every plan, so only the first meets both faults, and the others fail at every second write.
@pytest.mark.parametrize(
    ("prepare", "fault"),
    [(restore, "kill"), (restore, "full"), (fit, "kill"), (repair, "full"), (merge, "kill"), (remember, "full")],
)
def test_an_interrupted_plan_is_reported_then_left_wholly_old_or_wholly_new(guarded, fault, prepare):
    arguments = prepare(guarded)
    guarded.run("check", status=None)
    old, old_notes, outcomes = contents(guarded.store), markdown(guarded.store), []
    for step, done in at_every_write(guarded, fault, arguments, every=1 if prepare is restore else 2):
        interrupted, report = markdown(guarded.store), guarded.check(status=None)
        assert {event["kind"] for event in report["events"]} <= {"plan"}, step
        if "plan-interrupted" in rules(report):
            guarded.run("admin", "recover")
        else:
            assert done.returncode != 0 or interrupted != old_notes, step
        outcomes.append((step, contents(guarded.store)))
        assert guarded.json("admin", "verify") == {"schema": 1, "ok": True, "damage": [], "drift": []}, step
    guarded.run(*arguments, status=None)
    assert [step for step, found in outcomes if found not in (old, contents(guarded.store))] == []
    assert contents(guarded.store) != old


def test_a_timer_run_that_fails_at_any_write_still_leads_to_the_alert(guarded, fault):
    before, inbox = markdown(guarded.store), guarded.path / "inbox"
    guarded.set_limits(f"[alert]\ncommand = sh -c 'cat >> {inbox}'\n")
    consolidate(guarded)
    for step, done in at_every_write(guarded, fault, ["check", "--timer"]):
        assert done.returncode != 0, step
        ending = {"MONITOR_SERVICE_RESULT": "signal" if done.returncode < 0 else "exit-code"}
        guarded.run("alert", "memwarden", env=ending | {"MONITOR_EXIT_STATUS": str(done.returncode)})
        assert inbox.read_text(), step
        if guarded.run("check", "--timer", status=None, env={"MEMWARDEN_AWAIT_DELIVERY": "1"}).returncode:
            guarded.run("alert", "memwarden")
        (event,) = [event for line in inbox.read_text().splitlines() for event in json.loads(line)["events"]]
        guarded.run("restore", event["id"], "--apply")
        assert markdown(guarded.store) == before, step


def test_an_alert_that_fails_at_any_write_is_delivered_in_the_end(guarded, fault):
    guarded.set_limits(f"[alert]\ncommand = sh -c 'cat >> {guarded.path}/inbox'\n")
    consolidate(guarded)
    guarded.run("check", "--timer", status=1)
    for step, _ in at_every_write(guarded, fault, ["alert", "memwarden"]):
        if guarded.run("check", "--timer", status=None, env={"MEMWARDEN_AWAIT_DELIVERY": "1"}).returncode:
            guarded.run("alert", "memwarden")
        assert "note-1.md" in (guarded.path / "inbox").read_text(), step


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        *((command, "kill") for command in ("first check", "hook", "admin rebuild", "ack")),
        *((command, "full") for command in ("hook", "admin rebuild", "admin compact", "search x")),
    ],
)
def test_history_stays_whole_whatever_write_fails(home, fault, command):
    home.set_limits()
    before = markdown(home.fill(4))
    if command != "first check":
        home.run("check")
        (home.store / "note-1.md").unlink()
        home.lock()
    if command in ("ack", "admin rebuild"):
        home.run("check", status=1)
    if command == "admin rebuild":
        with open(home.state / "state.db", "r+b") as database:
            database.write(bytes(100))
    payload = json.dumps({"hook_event_name": "SessionStart", "cwd": str(home.project)})
    for step, done in at_every_write(home, fault, command.removeprefix("first ").split(), payload):
        assert command != "hook" or done.returncode in (0, -9), step
        if command == "admin rebuild":
            home.run(*command.split())
        events = home.check("--timer", status=None)["events"]
        assert len(events) == (command != "first check") or command == "ack", step
        if command != "first check":
            home.run("restore", 1, "--apply")
        assert markdown(home.store) == before and home.json("admin", "verify")["ok"], step


@pytest.mark.parametrize(
    ("what", "fault"),
    [(["key.md", "--expected-hash", hashlib.sha256(b"LEAK").hexdigest()], "full"), (["--text"], "kill")],
)
def test_a_purge_that_fails_at_any_write_has_done_nothing_or_is_reported_and_finished(guarded, fault, what):
    write(guarded.store / "key.md", "LEAK")
    write(guarded.store / "MEMORY.md", pointers(8) + "- [Key](key.md) LEAK\n")
    guarded.run("check")
    before, finished_later = contents(guarded.store), 0
    for step, _ in at_every_write(guarded, fault, ["purge", *what, "--reason", "r", "--apply"], "LEAK"):
        if "plan-interrupted" in rules(guarded.check(status=None)):
            guarded.run("admin", "recover")
            finished_later += 1
        elif contents(guarded.store) == before:
            continue
        assert b"LEAK" not in everything_in_the_state(guarded) and "LEAK" not in str(contents(guarded.store)), step
        assert (guarded.store / "MEMORY.md").read_text().startswith(pointers(8)), step
    assert finished_later


def test_no_rebuild_after_a_killed_purge_brings_back_what_it_had_taken_out(guarded):
    write(guarded.store / "key.md", "LEAK")
    guarded.run("check")
    guarded.run("admin", "compact")
    before, begun = contents(guarded.store), 0
    for step, _ in at_every_write(guarded, "kill", ["purge", "--text", "--reason", "r", "--apply"], "LEAK"):
        if contents(guarded.store) == before:
            continue
        begun += 1
        guarded.run("check", status=None)  # its backup may be of a purge that is half done
        (guarded.state / "state.db").unlink()
        guarded.run("admin", "rebuild")
        guarded.run("admin", "recover")
        assert b"LEAK" not in everything_in_the_state(guarded), step
    assert begun


def test_the_clients_settings_are_never_torn(home, fault):
    write(home.settings, '{"model": "mine"}')
    for step, _ in at_every_write(home, fault, ["install", "--hooks"]):
        assert json.loads(home.settings.read_text())["model"] == "mine", step
