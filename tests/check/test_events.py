import json
import os
import shutil
import subprocess
import time

import pytest

from rig.home import MEMWARDEN, REPOSITORY, contents, later, note, pointers, unprivileged, write

HOUR = 3600


def remove(home, *numbers):
    for n in numbers:
        (home.store / f"note-{n}.md").unlink()


def kinds(home, *arguments, status=None, **options):
    report = home.check(*arguments, status=status, **options)
    return [event["kind"] for event in report["events"]]


def test_first_sight_is_a_baseline_and_writes_nothing_in_a_store(home):
    home.fill()
    home.lock()
    before = contents(home.claude)
    assert kinds(home, status=0) == kinds(home, status=0) == []
    assert contents(home.claude) == before


def test_a_consolidation_is_reported_once_in_names_and_counts(guarded):
    guarded.lock()
    remove(guarded, 1)
    (guarded.store / "note-2.md").rename(guarded.store / "moved.md")
    write(guarded.store / "new.md", "PRIVATE")
    write(guarded.store / "MEMORY.md", pointers(6, hook="PRIVATE"))
    done = guarded.run("check", "--json", status=1)
    (event,) = json.loads(done.out)["events"]
    diff = guarded.state / f"diffs/{event['id']}.json"
    for told in (event, json.loads(diff.read_text())):
        assert (told["kind"], told["added"], told["removed"], told["changed"]) == (
            "consolidation",
            ["new.md"],
            ["note-1.md"],
            ["MEMORY.md"],
        )
        assert told["renamed"] == [{"from": "note-2.md", "to": "moved.md"}]
        assert (told["before"]["lines"], told["after"]["lines"]) == (8, 6)
    assert "PRIVATE" not in done.out + diff.read_text() + guarded.run("check").out
    assert {path.stat().st_mode & 0o777 for path in [guarded.state, *guarded.state.rglob("*")]} == {0o700, 0o600}


@pytest.mark.parametrize("outcome", ["finished", "cancelled"])
def test_a_recorded_real_consolidation_is_reported(home, outcome):
    run = json.loads((REPOSITORY / "evidence/consolidation.json").read_text())["runs"][outcome]
    for name, text in run["before"].items():
        write(home.store / name, text)
    home.run("check")
    for name in run["before"].keys() - run["after"].keys():
        (home.store / name).unlink()
    if run["lock_holds"]:
        home.lock()
    (event,) = home.check(status=1)["events"]
    assert (event["kind"], event["removed"]) == (
        "consolidation" if outcome == "finished" else "loss",
        ["note-3.md", "note-4.md"],
    )


@pytest.mark.parametrize(
    "undo", [os.unlink, lambda lock: os.truncate(lock, 0), lambda lock: os.utime(lock, (1e9, 1e9))]
)
def test_a_cancelled_consolidation_is_still_reported(home, undo):
    home.fill()
    lock = home.lock(age=30 * HOUR)
    home.run("check")
    remove(home, 1)
    undo(lock)
    (event,) = home.check(status=1)["events"]
    assert (event["kind"], event["interrupted"], event["removed"]) == ("consolidation", True, ["note-1.md"])
    assert kinds(home, status=0) == []


def test_a_consolidation_stays_open_for_an_hour(guarded):
    guarded.lock()
    (first,) = guarded.check(status=1)["events"]
    write(guarded.store / "note-1.md", note("note-1", "The body of note-1, and more."))
    assert kinds(guarded, status=0) == []
    remove(guarded, 2)
    (again,) = guarded.check(status=1)["events"]
    assert (again["id"], again["removed"], again["changed"]) == (first["id"], ["note-2.md"], ["note-1.md"])
    guarded.run("check", launcher=later(2 * HOUR))
    remove(guarded, 3)
    assert kinds(guarded, status=0, launcher=later(3 * HOUR)) == ["change"]


def test_writes_dated_outside_its_hour_are_a_separate_change(guarded):
    guarded.lock(age=3 * HOUR)
    write(guarded.store / "during.md", "a", age=3 * HOUR - 60)
    write(guarded.store / "after.md", "b")
    events = guarded.check(status=1)["events"]
    assert {event["kind"]: event["added"] for event in events} == {
        "consolidation": ["during.md"],
        "change": ["after.md"],
    }


def test_a_lock_from_the_future_alerts_once_and_hides_no_later_one(guarded):
    guarded.lock(age=-1000 * HOUR)
    assert (kinds(guarded, status=1), kinds(guarded, status=0)) == (["consolidation"], [])
    guarded.lock()
    assert kinds(guarded, status=1) == ["consolidation"]


@pytest.mark.parametrize(
    ("notes", "removed", "kind"),
    [(40, 4, "change"), (40, 5, "loss"), (8, 2, "loss"), (9, 2, "change"), (2, 1, "change")],
)
def test_a_loss_is_five_notes_or_two_that_were_a_quarter(home, notes, removed, kind):
    home.fill(notes)
    home.run("check")
    remove(home, *range(1, removed + 1))
    assert (kinds(home, status=int(kind == "loss")), kinds(home, status=0)) == ([kind], [])
    assert len(list(home.state.glob("diffs/*"))) == (kind == "loss")


LOSSES = {
    "an emptied index": lambda home: write(home.store / "MEMORY.md", " \n"),
    "a removed index": lambda home: (home.store / "MEMORY.md").unlink(),
    "a removed store": lambda home: shutil.rmtree(home.store.parent),
    "a client folder made anew": lambda home: (shutil.rmtree(home.claude), home.claude.mkdir()),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_these_are_losses(home, loss):
    home.fill()
    home.lock(age=30 * HOUR)
    home.run("check")
    LOSSES[loss](home)
    assert (kinds(home, status=1), kinds(home, status=0)) == (["loss"], [])


def test_renames_and_a_moved_store_are_no_loss(guarded):
    for n in range(1, 9):
        (guarded.store / f"note-{n}.md").rename(guarded.store / f"topic-{n}.md")
    assert kinds(guarded, status=0) == ["change"]
    guarded.store.parent.rename(guarded.store_of(guarded.add_project("new")).parent)
    assert kinds(guarded, status=0) == []


def test_a_branch_switch_is_no_loss_but_a_removal_on_the_branch_is(home):
    home.commit()
    home.git("checkout", "-qb", "feature")
    store = home.fill(8, home.project / ".claude/agent-memory/reviewer")
    home.commit()
    home.run("check")
    for branch in ("main", "feature"):
        home.git("checkout", "-q", branch)
        assert kinds(home, status=0) == ["change"]
    home.git("rm", "-q", *store.glob("note-*"))
    home.commit()
    assert kinds(home, status=1) == ["loss"]


def test_a_stopped_rebase_is_no_loss(home):
    write(home.project / "file", "base")
    home.commit()
    home.git("checkout", "-qb", "feature")
    write(home.project / "file", "feature")
    home.commit()
    home.fill(8, home.project / ".claude/agent-memory/reviewer")
    home.commit()
    home.git("checkout", "-q", "main")
    write(home.project / "file", "main")
    home.commit()
    time.sleep(1.02 - time.time() % 1)  # so that this checkout alone is in the same second as the check
    home.git("checkout", "-q", "feature")
    home.run("check", "--timer")
    with pytest.raises(subprocess.CalledProcessError):
        home.git("rebase", "main")
    assert kinds(home, status=0) == ["change"]


def test_a_store_out_of_sight_is_no_loss(guarded):
    disk = guarded.fill(8, guarded.root / "disk/memory").parent
    write(guarded.settings, json.dumps({"autoMemoryDirectory": f"{disk}/memory"}))
    guarded.run("check")
    disk.rename(guarded.root / "unmounted")
    assert guarded.check()["out_of_sight"] == [f"{disk}/memory"]
    (guarded.root / "unmounted").rename(disk)
    write(guarded.settings, '{"autoMemoryDir')
    assert kinds(guarded) == kinds(guarded, env={"CLAUDE_CONFIG_DIR": str(guarded.root)}) == []
    guarded.store.chmod(0)
    assert kinds(guarded, preexec_fn=unprivileged) == []
    guarded.store.chmod(0o755)
    assert kinds(guarded) == []


@pytest.mark.needs("root", "unshare")
def test_a_really_unmounted_store_is_no_loss(home):
    point, disk = home.root / "point", home.fill(8, home.root / "disk")
    point.mkdir()
    home.configure(f"[stores]\nextra = {point}\n")
    script = f'/bin/mount -t tmpfs tmpfs {point} && /bin/cp {disk}/* {point} && exec "$@"'
    home.run("check", launcher=["/usr/bin/unshare", "--mount", "sh", "-c", script, "sh", *MEMWARDEN])
    assert home.check()["out_of_sight"] == [str(point)]


def test_the_timer_keeps_its_own_mark_and_ack_silences_both(guarded):
    guarded.consolidate()
    assert kinds(guarded, status=1) == kinds(guarded, "--timer", status=1) == ["consolidation"]
    assert len(guarded.check("--timer")["unreviewed"]) == 1
    remove(guarded, 1)
    (event,) = guarded.check(status=1)["events"]
    guarded.run("ack", event["id"])
    report = guarded.check("--timer")
    assert report["events"] == report["unreviewed"] == []
    assert "no event 99" in guarded.run("ack", 99, status=2).err


def test_a_report_that_could_not_be_written_is_repeated(guarded):
    guarded.lock()
    with open("/dev/full", "w") as full:
        assert subprocess.run(MEMWARDEN, env=guarded.env, stdout=full, stderr=subprocess.DEVNULL).returncode == 2
    assert kinds(guarded, status=1) == ["consolidation"]


def test_an_edit_that_keeps_size_and_mtime_is_seen(guarded):
    file = guarded.store / "note-1.md"
    status = file.stat()
    write(file, file.read_text().replace("body", "BODY"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert guarded.check()["events"][0]["changed"] == ["note-1.md"]


def test_a_linked_note_is_never_read_and_a_linked_index_is_measured(guarded):
    os.mkfifo(guarded.root / "outside")
    (guarded.store / "link.md").symlink_to(guarded.root / "outside")
    (guarded.store / "MEMORY.md").unlink()
    (guarded.store / "MEMORY.md").symlink_to(write(guarded.root / "index", pointers(3)))
    assert guarded.check()["events"][0]["added"] == ["link.md"]
    write(guarded.root / "index", pointers(201))
    assert guarded.check(status=1)["stores"][0]["index"]["cut"]
    write(guarded.root / "index", "")
    assert kinds(guarded, status=1) == ["loss"]


def test_checks_at_once_report_an_event_once(guarded):
    guarded.lock()
    checks = [subprocess.Popen(MEMWARDEN, env=guarded.env, stdout=subprocess.DEVNULL) for _ in range(6)]
    assert sorted(check.wait() for check in checks) == [0, 0, 0, 0, 0, 1]


def test_notes_that_were_restored_and_go_again_are_a_second_loss(guarded):
    for _ in range(2):
        remove(guarded, *range(1, 7))
        (event,) = [event for event in guarded.check(status=1)["events"] if event["kind"] == "loss"]
        guarded.run("restore", event["id"], "--apply")


def test_a_new_branch_excuses_no_removal(home):
    store = home.fill(8, home.project / ".claude/agent-memory/reviewer")
    home.commit()
    home.run("check")
    home.git("checkout", "-qb", "work")
    shutil.rmtree(store)
    home.commit()
    assert kinds(home, status=1) == ["loss"]


@pytest.mark.parametrize(("then", "kind"), [("an emptied index", "consolidation"), ("a removed store", "loss")])
def test_an_open_consolidation_hides_no_loss(guarded, then, kind):
    guarded.lock()
    guarded.run("check", status=1)
    LOSSES[then](guarded)
    assert kinds(guarded, status=1) == [kind]


def test_a_reader_that_has_stopped_reading_does_not_hold_up_the_timer(guarded):
    for n in range(200):
        guarded.fill(0, guarded.claude / f"projects/{n:0200}/memory")
    with subprocess.Popen([*MEMWARDEN, "--json"], env=guarded.env, stdout=subprocess.PIPE, bufsize=0) as stalled:
        stalled.stdout.read(1)
        assert len(guarded.check("--timer", timeout=60)["stores"]) == 201 and stalled.poll() is None
