"""History outlives damage to its file, and the loss of it."""

import ctypes.util
import random
import shutil
import sys
import time
import zlib

import pytest

from rig.home import PACKAGE, REPOSITORY, later, markdown, note, settle, sql, write
from rig.year import Clock

YEAR = 365 * 86400
PAGE = 4096


def texts_in_history(home):
    """The versions that an event or a baseline of the store leads to."""
    query = (
        "SELECT data FROM copies JOIN changes ON hash IN (old, new) JOIN snapshots ON snapshots.id = snapshot"
        f" JOIN stores ON stores.id = store WHERE path = '{home.store}'"
    )
    return {zlib.decompress(data) for (data,) in sql(home, query)}


def live_a_little(home, clock):
    home.fill(40)
    clock.run("check", "--timer")
    for n in range(1, 9):
        clock.now += 60
        clock.write(f"note-{n}.md", note(f"note-{n}", f"Edit {n}."))
        clock.run("check")
    for n in range(35, 41):
        (home.store / f"note-{n}.md").unlink()
    clock.run("check", "--timer")
    clock.run("archive", "note-9", "--propose")


@pytest.mark.parametrize(("seed", "flips"), [(1, 60), (2, 60)])
def test_no_flipped_bit_costs_a_tenth_of_the_versions_sticks_or_hides_a_later_loss(home, monkeypatch, seed, flips):
    home.set_limits()
    clock, seeded = Clock(monkeypatch, home, time.time()), random.Random(seed)
    live_a_little(home, clock)
    versions, sound = texts_in_history(home), (home.state / "state.db").read_bytes()
    saved = shutil.copytree(home.path, home.root / "saved")
    # Most of the file is padding, where a flip does nothing. Aim at its content, and as often at the pages' headers.
    content = [at for at, byte in enumerate(sound) if byte]
    headers = [*range(120), *(page + at for page in range(0, len(sound), PAGE) for at in range(12))]
    for _ in range(flips):
        at, bit = seeded.choice(seeded.choice([content, headers])), seeded.randrange(8)
        shutil.rmtree(home.state)
        shutil.copytree(saved, home.path, dirs_exist_ok=True)
        write(home.state / "state.db", sound[:at] + bytes([sound[at] ^ 1 << bit]) + sound[at + 1 :])
        flip = f"bit {bit} of byte {at}"
        stopped = clock.run("check", may_fail=True).get("error")
        if stopped and "newer memwarden" in stopped["message"]:  # nothing can tell that from a flip in the number
            continue
        if not clock.run("admin", "verify")["ok"]:
            clock.run("admin", "rebuild")
        else:
            assert not stopped, flip
        assert clock.run("admin", "verify")["ok"], flip
        clock.run("check", "--timer")
        clock.run("ack")
        assert len(versions - texts_in_history(home)) <= len(versions) / 10, flip
        for n in range(10, 25):
            (home.store / f"note-{n}.md").unlink()
        assert [event["kind"] for event in clock.run("check", "--timer")["unreviewed"]] == ["loss"], flip


@pytest.mark.parametrize(
    "flip",
    [
        "UPDATE events SET reviewed = revision",
        "UPDATE events SET revision = 0",
        "UPDATE events SET by_timer = 3",
        "UPDATE events SET kind = 'lnss'",
        "UPDATE snapshots SET event = NULL",
        "UPDATE changes SET old = randomblob(32) WHERE name = 'deploys.md' AND new IS NULL",
    ],
)
def test_damage_to_a_loss_that_waits_never_reads_as_fine(learned, flip):
    for name in ("deploys.md", "backups.md", "MEMORY.md"):
        (learned.store / name).unlink()
    learned.run("check", status=1)
    sql(learned, flip)
    assert "damaged" in learned.run("show", 1, "--lost", status=2).err
    learned.run("admin", "rebuild")
    assert [event["id"] for event in learned.check(status=None)["unreviewed"]] == [1]


def backup_of(home):
    return home.state / "state.db.backup"


def lose_notes(home):
    """Return what the store held before."""
    before = markdown(home.store)
    for n in range(1, 7):
        (home.store / f"note-{n}.md").unlink()
    return before


def edit_quietly(home, text):
    write(home.store / "note-8.md", note("note-8", f"The body of note-8.\n{text}"))
    home.run("check")


def zero_page(home, page):
    with open(home.state / "state.db", "r+b") as database:
        database.seek((page - 1) * PAGE)
        database.write(bytes(PAGE))


def zero_table(home, table):
    ((page,),) = sql(home, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    zero_page(home, page)


GONE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"garbage" * 999),
}


@pytest.mark.parametrize("how", GONE)
@pytest.mark.parametrize("check", [["check"], ["check", "--timer"], ["admin", "scheduled", "--for-hooks"]])
def test_a_loss_can_be_restored_after_the_database_has_gone(guarded, check, how):
    before = lose_notes(guarded)
    guarded.run(*check, status=None)
    backup = backup_of(guarded).read_bytes()
    GONE[how](guarded.state / "state.db")
    (guarded.state / "checked").unlink()
    shutil.rmtree(guarded.state / "diffs")
    assert "admin rebuild" in guarded.run("check", status=2).err
    guarded.run("admin", "weekly", status=1)
    assert backup_of(guarded).read_bytes() == backup
    assert "What was recorded since then may be missing" in guarded.run("admin", "rebuild").out
    assert [event["id"] for event in guarded.check(status=None)["unreviewed"]] == [1]
    guarded.run("restore", 1, "--apply")
    assert markdown(guarded.store) == before
    assert guarded.json("admin", "verify")["ok"]


def test_the_backup_is_private_and_is_renewed_after_an_alert_and_weekly_but_never_by_a_hook(guarded):
    def is_renewed_by(action):
        before = backup_of(guarded).read_bytes()
        action()
        return backup_of(guarded).read_bytes() != before

    assert not is_renewed_by(lambda: edit_quietly(guarded, "More."))
    assert is_renewed_by(lambda: guarded.run("admin", "weekly"))
    lose_notes(guarded)
    assert not is_renewed_by(lambda: guarded.hook("SessionStart"))
    assert guarded.events()[0]["kind"] == "loss"
    guarded.run("restore", "last", "--apply")
    assert is_renewed_by(lambda: guarded.run("check", status=None))
    assert not is_renewed_by(lambda: guarded.run("check"))
    assert backup_of(guarded).stat().st_mode & 0o777 == 0o600


def with_old_state(home, number):
    home.set_limits()
    shutil.copytree(REPOSITORY / f"tests/fixtures/state-{number}", home.state)


def test_a_migration_makes_a_backup(home):
    with_old_state(home, 2)
    events = home.json("admin", "stats")["events"]
    (home.state / "state.db").unlink()
    assert home.json("admin", "rebuild")["events"] == events > 0


def test_a_hook_that_migrates_leaves_the_backup_to_the_next_check(home):
    with_old_state(home, 2)
    home.fill()
    write(home.state / "hook-schedule", "")  # or it would start that check
    home.hook("SessionStart")
    assert sql(home, "PRAGMA user_version") != [(2,)]
    assert not backup_of(home).exists()
    home.run("check", status=None)
    assert backup_of(home).exists()


@pytest.mark.parametrize("number", [1, 2, 3])
@pytest.mark.parametrize("table", ["stores", "events", "snapshots", "changes", "steps"])
def test_an_earlier_format_is_rebuilt_from_its_readable_rows(home, number, table):
    with_old_state(home, number)
    copies = sql(home, "SELECT data FROM copies")
    zero_table(home, table)
    rebuilt = home.json("admin", "rebuild")
    assert rebuilt["set_aside"] and rebuilt["backup_time"] is None
    assert set(sql(home, "SELECT data FROM copies")) >= set(copies)
    assert home.json("admin", "verify")["ok"]


def test_a_damaged_database_never_replaces_the_backup_which_then_mends_it(guarded):
    backup = backup_of(guarded).read_bytes()
    versions = texts_in_history(guarded)
    sql(guarded, "UPDATE copies SET data = x'00' WHERE rowid = 3")
    write(guarded.state / "backup-due", "")
    assert "the backup was not renewed" in guarded.run("check").err
    assert backup_of(guarded).read_bytes() == backup
    guarded.run("admin", "rebuild")
    assert texts_in_history(guarded) == versions


def test_a_fresh_database_never_replaces_the_backup(guarded):
    before = lose_notes(guarded)
    guarded.run("check", status=1)
    backup = backup_of(guarded).read_bytes()
    guarded.run("log", "--state-dir", guarded.root / "fresh")
    shutil.copy(guarded.root / "fresh/state.db", guarded.state)
    guarded.lock()
    guarded.run("check", status=None)
    assert guarded.json("admin", "weekly", status=1)["damage"] == ["the database is older than its backup"]
    assert backup_of(guarded).read_bytes() == backup
    guarded.run("admin", "rebuild")
    guarded.run("restore", 1, "--apply")
    assert markdown(guarded.store) == before


def test_a_backup_that_cannot_be_read_is_set_aside_too(guarded):
    (guarded.state / "state.db").unlink()
    write(backup_of(guarded), b"garbage" * 999)
    assert "any part of history may be missing" in guarded.run("admin", "rebuild").out
    assert guarded.run("check").err == ""
    assert [file.read_bytes() for file in guarded.state.glob("state.db.damaged-*")] == [b"garbage" * 999]


def test_what_was_decided_after_the_backup_stands(guarded):
    guarded.run("archive", "note-7", "--propose")
    guarded.run("admin", "compact")
    guarded.run("proposals", "apply", 1)
    lose_notes(guarded)
    guarded.hook("SessionStart")
    guarded.run("show", "last")
    guarded.run("ack")
    before = guarded.events()
    zero_table(guarded, "dates")
    assert guarded.json("admin", "rebuild")["backup_time"]
    assert guarded.events() == before
    report = guarded.check(status=None)
    assert (report["unreviewed"], report["proposals"]) == ([], [])


@pytest.mark.parametrize("has_backup", [True, False])
def test_whichever_page_is_lost_the_history_is_whole_again_and_no_loss_is_hidden(home, monkeypatch, has_backup):
    home.set_limits()
    clock = Clock(monkeypatch, home, time.time())
    live_a_little(home, clock)
    in_the_backup = texts_in_history(home)
    for n in range(1, 4):
        clock.write(f"new-{n}.md", note(f"new-{n}"))
        clock.run("check")
    if not has_backup:
        backup_of(home).unlink()
    saved = shutil.copytree(home.state, home.root / "saved")
    for page in range(1, (saved / "state.db").stat().st_size // PAGE + 1):
        shutil.rmtree(home.state)
        shutil.copytree(saved, home.state)
        zero_page(home, page)
        clock.run("admin", "rebuild")
        waiting = clock.run("check", "--timer")["unreviewed"]
        assert clock.run("admin", "weekly")["ok"], page
        if has_backup:
            assert [event["kind"] for event in waiting] == ["loss"], page
            assert texts_in_history(home) >= in_the_backup, page


@pytest.mark.parametrize("table", ["stores", "events"])
def test_with_no_backup_a_loss_outlives_the_rows_of_its_store_and_its_event(guarded, table):
    before = lose_notes(guarded)
    guarded.run("check", status=1)
    backup_of(guarded).unlink()
    zero_table(guarded, table)
    guarded.run("admin", "rebuild")
    assert [event["id"] for event in guarded.check(status=None)["unreviewed"]] == [1]
    guarded.run("restore", 1, "--apply")
    assert markdown(guarded.store) == before


def test_rows_on_both_sides_of_two_bad_pages_are_read(guarded):
    texts = random.Random(1)
    for n in range(200):
        write(guarded.store / f"many-{n}.md", texts.randbytes(400).hex())
    guarded.run("check", status=None)
    copies = sql(guarded, "SELECT data FROM copies ORDER BY rowid")
    file = (guarded.state / "state.db").read_bytes()
    for (data,) in (copies[50], copies[150]):
        zero_page(guarded, file.index(data) // PAGE + 1)
    assert len(copies) - 20 <= guarded.json("admin", "rebuild")["copies"] < len(copies)


def test_a_store_keeps_its_history_when_a_letter_of_its_path_is_damaged(guarded):
    versions = texts_in_history(guarded)
    ((page,),) = sql(guarded, "SELECT rootpage FROM sqlite_master WHERE name = 'stores'")
    file = bytearray((guarded.state / "state.db").read_bytes())
    file[file.index(b"/memory", (page - 1) * PAGE) + 1] ^= 1
    write(guarded.state / "state.db", bytes(file))
    guarded.run("admin", "rebuild")
    assert texts_in_history(guarded) == versions


def test_a_file_that_sqlite_finds_sound_is_not_damaged(guarded):
    """Apple's `sqlite3` command reserves 12 bytes on each page."""
    library, connection = ctypes.CDLL(ctypes.util.find_library("sqlite3")), ctypes.c_void_p()
    reserve_bytes = 38  # SQLITE_FCNTL_RESERVE_BYTES
    library.sqlite3_open(bytes(guarded.state / "state.db"), ctypes.byref(connection))
    library.sqlite3_file_control(connection, b"main", reserve_bytes, ctypes.byref(ctypes.c_int(12)))
    library.sqlite3_exec(connection, b"VACUUM", None, None, None)
    library.sqlite3_close(connection)
    assert (guarded.state / "state.db").read_bytes()[20] == 12
    guarded.run("check")
    assert guarded.json("admin", "weekly")["ok"]


def test_a_header_that_forbids_writing_is_damage(guarded):
    with open(guarded.state / "state.db", "r+b") as database:
        database.seek(18)  # the version that may write
        database.write(b"\3")
    lose_notes(guarded)
    assert "admin rebuild" in guarded.run("check", status=2).err
    guarded.run("admin", "rebuild")
    guarded.run("check", status=1)


SECRET = "Hunter2xk9"


def with_a_secret_in_the_backup(home):
    edit_quietly(home, f"The key is {SECRET}.")
    home.run("admin", "weekly")


def test_a_rebuild_after_a_purge_brings_back_all_but_the_purged_text(guarded):
    with_a_secret_in_the_backup(guarded)
    guarded.run("purge", "--text", "--reason", "leak", "--apply", stdin=SECRET)
    after_the_purge = texts_in_history(guarded)
    (guarded.state / "state.db").unlink()
    guarded.run("admin", "rebuild")
    assert texts_in_history(guarded) == after_the_purge
    assert not any(SECRET.encode() in zlib.decompress(data) for (data,) in sql(guarded, "SELECT data FROM copies"))


def test_a_purge_does_not_remove_the_backup_of_a_damaged_history(guarded):
    with_a_secret_in_the_backup(guarded)
    sql(guarded, "DELETE FROM copies WHERE rowid = 3")
    refused = guarded.run("purge", "--text", "--reason", "leak", "--apply", stdin=SECRET, status=2)
    assert "admin rebuild" in refused.err and backup_of(guarded).exists()


@pytest.mark.parametrize(
    "spoil",
    [
        "meta SET value = '{oops'",
        "events SET kind = 'lnss'",
        "events SET time = 1e300",
        "stores SET path = path || x'00'",
    ],
)
def test_verify_sees_and_rebuild_mends_a_value_that_makes_no_sense(guarded, spoil):
    write(guarded.store / "MEMORY.md", "")
    guarded.run("check", status=1)
    sql(guarded, f"UPDATE {spoil}")
    assert "bug" not in guarded.run("check", status=None).err
    guarded.run("admin", "verify", status=1)
    guarded.run("admin", "rebuild")
    assert "loss" in [event["kind"] for event in guarded.check(status=None)["unreviewed"]]


def test_a_mistake_in_our_sql_is_a_bug_and_not_damage(guarded):
    copy = shutil.copytree(PACKAGE, guarded.root / "tools/memwarden")
    shutil.copytree(REPOSITORY / "evidence", guarded.root / "evidence")
    source = copy / "history/db/pending.py"
    source.write_text(source.read_text().replace("reviewed < revision", "reviewed < revisoin"))
    done = guarded.execute([sys.executable, "-I", copy])
    assert done.returncode == 2
    assert "this is a bug in memwarden" in done.err
    assert "damaged" not in done.err


def test_each_new_session_is_told_of_damage_and_its_notes_wait_in_the_spool(guarded):
    write(guarded.state / "state.db", b"x" * 8192)
    write(guarded.store / "brief.md", "short-lived")
    settle()
    told = [guarded.hook(event) for event in ("PreToolUse", "SessionStart", "UserPromptSubmit", "SessionStart")]
    assert [bool(reply) for reply in told] == [False, True, False, True]
    assert "admin rebuild" in told[-1]["systemMessage"]
    (guarded.store / "brief.md").unlink()
    guarded.run("admin", "rebuild")
    assert guarded.check()["events"][-1]["removed"] == ["brief.md"]
    assert guarded.hook("SessionStart") is None


@pytest.mark.parametrize("idle_days", [0, 200])
def test_a_clock_that_ran_behind_thins_nothing_until_it_has_been_right_for_long_enough(guarded, idle_days):
    def kept():
        return sum(b"VERSION" in text for text in texts_in_history(guarded))

    now = idle_days * 86400
    guarded.run("check", launcher=later(now))
    for n in range(4):
        write(guarded.store / "note-1.md", note("note-1", f"The body of note-1.\nVERSION {n}"))
        guarded.run("check", launcher=later(now - YEAR))
    guarded.run("admin", "weekly", launcher=later(now))
    assert kept() == 4
    guarded.run("admin", "weekly", launcher=later(now + YEAR))
    assert kept() < 4
