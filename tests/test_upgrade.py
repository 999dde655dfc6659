"""What an earlier release stored and installed goes on working once this checkout takes its place."""

import fcntl
import json
import os
import shutil
import subprocess
import time

import pytest

from rig import released, systemd
from rig.faults import at_every_write
from rig.home import everything_in_the_state, later, markdown, note, pointers, sql, write
from rig.transcripts import Transcript


def only(release):
    return pytest.mark.parametrize("release", [release])


@pytest.fixture(params=released.RELEASES)
def release(request):
    return request.param


@pytest.fixture
def old(home, release):
    """That release, with a history of its own: event 1 is an edit, 2 an unreviewed loss, and a proposal waits."""
    launcher = released.unpack(home.root / "app", release)
    home.set_limits(f"[alert]\ncommand = sh -c 'cat >> {home.path}/inbox'\n")
    home.fill()
    home.run("install", "--hooks", launcher=launcher)
    write(home.store / "note-8.md", note("note-8", "Edited."))
    home.run("check", "--timer", launcher=launcher)
    home.before = markdown(home.store)
    for n in (1, 2, 3):
        (home.store / f"note-{n}.md").unlink()
    home.run("check", "--timer", status=1, launcher=launcher)
    home.run("archive", "note-7", "--propose", launcher=launcher)
    return launcher


def fire_hook(home, event, **fields):
    """Run the command that stands in the client's settings."""
    command = json.loads(home.settings.read_text())["hooks"][event][0]["hooks"][0]["command"]
    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(home.project)} | fields
    return home.execute(["sh", "-c", command], stdin=json.dumps(payload)).out


def test_its_hooks_migrate_the_state_and_lose_nothing_that_they_had_spooled(home, old):
    with open(home.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        write(home.store / "brief.md", "short-lived")
        fire_hook(home, "PostToolUse")
    (home.store / "brief.md").unlink()
    released.upgrade(home.root / "app")
    assert "3 removed" in fire_hook(home, "SessionStart")
    assert [(event["added"], event["removed"]) for event in home.events("--file", "brief.md")] == [
        ([], ["brief.md"]),
        (["brief.md"], []),
    ]
    assert not (home.state / "stamps").exists()


@pytest.mark.slow
def test_its_alert_unit_delivers_what_this_checkouts_timer_finds(home, old):
    for launcher in (old, later(0)):
        write(home.path / "inbox", "")
        write(home.store / "MEMORY.md", pointers(201 if launcher is old else 202))
        home.run("check", "--timer", status=1)
        home.run("alert", "memwarden", launcher=launcher)
        alert = json.loads((home.path / "inbox").read_text())
        assert f"{alert['stores'][0]['index']['lines']}/200 lines" in alert["message"]
        assert [event["id"] for event in alert["events"]] == ([2] if launcher is old else [])


@pytest.mark.slow
def test_an_alert_that_it_still_owed_is_delivered(home, old):
    (home.path / "inbox").mkdir()
    home.run("alert", "memwarden", status=1, launcher=old)
    (home.path / "inbox").rmdir()
    home.run("check", "--timer", status=1)
    home.run("alert", "memwarden")
    assert "3 removed" in (home.path / "inbox").read_text()


@pytest.mark.slow
def test_what_it_had_told_a_session_is_not_told_again(home, old):
    write(home.store / "MEMORY.md", pointers(203))
    assert "the index is cut" in fire_hook(home, "SessionStart")
    assert home.hook("SessionStart") is None


@pytest.mark.slow
def test_its_damaged_state_is_salvaged_with_its_proposal(home, old):
    with open(home.state / "state.db", "r+b") as database:
        database.write(bytes(100))
    home.run("check", status=2)
    assert home.json("admin", "rebuild")["events"] == 2
    assert [proposal["title"] for proposal in home.json("proposals")["proposals"]] == ["archive"]
    home.run("restore", 2, "--apply")
    assert markdown(home.store) == home.before


@pytest.mark.slow
@pytest.mark.needs("strace")
@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_migration_that_fails_at_any_write_loses_nothing(home, old, release, fault):
    formats = set()
    for step, _ in at_every_write(home, fault, ["log"]):
        formats.add(sql(home, "PRAGMA user_version")[0][0])
        assert [event["id"] for event in home.check(status=1)["unreviewed"]] == [2], step
        assert len(home.json("proposals")["proposals"]) == 1, step
        home.run("restore", 2, "--apply")
        assert markdown(home.store) == home.before, step
        assert home.json("admin", "verify")["ok"], step
        assert not list(home.state.glob("state.db.*")), step
    assert formats == {release, 3}


@pytest.mark.slow
@pytest.mark.needs("root", "systemctl", "setpriv", "ip", "dbus-daemon")
def test_its_units_go_on_guarding_under_a_real_systemd(home, release):
    stage = home.root / "stage"
    released.unpack(stage / "old", release)
    released.upgrade(stage / "new")
    shutil.copy(systemd.HERE / "upgraded.py", stage)
    subprocess.run(["/bin/chmod", "-R", "a+rX", stage], check=True)
    script = [systemd.HERE / "with-user-manager", "/usr/bin/python3", "-I", "upgraded.py"]
    done = home.execute(script, cwd=stage, env=systemd.SYSTEM_PATH, timeout=200)
    assert done.returncode == 0, done.out + done.err
    quiet = {"result": "success", "removed": []}
    assert json.loads(done.out) == {
        "healthy": quiet,
        "weekly": quiet,
        "loss": {"result": "exit-code", "removed": [["a.md", "b.md"]]},
        "afterwards": quiet,
    }


@only(1)
def test_a_fit_that_it_queued_is_not_planned_again_without_its_flags(home, old):
    write(home.store / "MEMORY.md", pointers(215))
    number = home.json("fit", "--target", "40", "--propose", launcher=old)["proposal"]
    write(home.store / "MEMORY.md", pointers(216))
    assert "stale" in home.run("proposals", "apply", number, status=1).err


@pytest.mark.slow
def test_a_note_that_it_purged_does_not_come_back_by_backfill(home, old):
    Transcript(home).wrote("note-5.md", note("note-5", "An earlier text, with the word LEAK."))
    expected = home.json("purge", "note-5.md", launcher=old)["hash"]
    home.run("purge", "note-5.md", "--expected-hash", expected, "--reason", "a leak", "--apply", launcher=old)
    home.run("backfill", "--apply")
    assert b"LEAK" not in everything_in_the_state(home)


@pytest.mark.slow
def test_the_number_of_a_proposal_that_it_dropped_is_not_used_again(home, old):
    (dropped,) = home.json("proposals", launcher=old)["proposals"]
    home.run("proposals", "reject", dropped["id"], launcher=old)
    assert home.json("archive", "note-6", "--propose")["proposal"] > dropped["id"]


@only(2)
def test_its_protecting_hooks_go_on_defending_its_pins(home, old):
    home.run("install", "--hooks", "--protect", launcher=old)
    home.run("pin", "note-5", launcher=old)
    call = {"tool_name": "Bash", "tool_use_id": "c", "tool_input": {"command": "./tidy.sh"}}
    fire_hook(home, "PreToolUse", **call)
    released.upgrade(home.root / "app")
    (home.store / "note-5.md").unlink()
    fire_hook(home, "PostToolUse", **call)
    assert markdown(home.store)["note-5.md"] == home.before["note-5.md"]


@only(2)
def test_its_archive_comes_in_whole(home, old):
    home.run("export", "--archive", archive := home.root / "memory.zip", launcher=old)
    for folder in (home.store, home.state):
        shutil.rmtree(folder)
    home.run("import", "--archive", archive, "--apply")
    home.run("restore", 2, "--apply")
    assert markdown(home.store) == home.before


@pytest.mark.slow
def test_a_note_that_only_it_has_seen_comes_back_with_its_date(home, old):
    os.utime(home.store / "note-5.md", (1.6e9, 1.6e9))
    time.sleep(0.05)  # fresher stats are not remembered
    home.run("check", status=None, launcher=old)
    (home.store / "note-5.md").unlink()
    home.run("restore", "last", "--apply")
    assert (home.store / "note-5.md").stat().st_mtime == 1.6e9
