"""Damage costs what was damaged."""

import random
import shutil
import sqlite3
import sys
import time
import zlib
from contextlib import closing

import pytest

from rig.home import PACKAGE, REPOSITORY, later, note, sql, write
from rig.year import Clock

pytestmark = pytest.mark.slow

YEAR = 365 * 86400
PAGE = 4096


def texts_in_history(home):
    """The versions that an event or a baseline of the store leads to."""
    query = (
        "SELECT data FROM copies JOIN changes ON hash IN (old, new) JOIN snapshots ON snapshots.id = snapshot"
        f" JOIN stores ON stores.id = store WHERE path = '{home.store}'"
    )
    return {zlib.decompress(data) for (data,) in sql(home, query)}


def rows_of(file):
    with closing(sqlite3.connect(file)) as connection:
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: sorted(connection.execute(f"SELECT * FROM {table}"), key=repr) for table in tables}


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


def test_a_salvage_finds_every_row_of_every_table_with_no_help_from_the_schema(home, monkeypatch):
    home.set_limits()
    write(home.store / "large \udce9.md", random.Random(1).randbytes(30_000))
    for n in range(300):
        write(home.store / f"many-{n}.md", f"{n}")
    live_a_little(home, Clock(monkeypatch, home, time.time()))
    sql(home, "INSERT INTO store_meta VALUES (1, 'told cut', 'true')")
    sql(home, "INSERT INTO pins VALUES (1, 1, 'note-1.md', 5)")
    sql(home, "INSERT INTO purged VALUES (1, 5, randomblob(32), 9, 1)")
    sql(home, "INSERT INTO transcripts VALUES ('/a.jsonl', 7, '{}')")
    sql(home, "INSERT INTO prompts VALUES (1, 'a-prompt')")
    sql(home, "UPDATE stores SET stats = NULL, measured = NULL")
    before = rows_of(home.state / "state.db")
    assert all(before.values())
    with open(home.state / "state.db", "r+b") as database:
        database.write(bytes(PAGE))
    assert home.json("admin", "rebuild")["set_aside"]
    after = rows_of(home.state / "state.db")
    after["meta"].remove(("lost", "[]"))
    assert after == before


@pytest.mark.parametrize("table", ["stores", "events", "snapshots", "changes", "files"])
def test_rows_outlive_the_whole_table_of_their_parents(home, monkeypatch, table):
    home.set_limits()
    clock = Clock(monkeypatch, home, time.time())
    live_a_little(home, clock)
    versions = texts_in_history(home)
    ((page,),) = sql(home, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with open(home.state / "state.db", "r+b") as database:
        database.seek((page - 1) * PAGE)
        database.write(bytes(PAGE))
    clock.run("admin", "rebuild")
    assert [event["kind"] for event in clock.run("check", "--timer")["unreviewed"]] == ["loss"]
    assert clock.run("admin", "weekly")["ok"]
    assert texts_in_history(home) == versions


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
    time.sleep(0.05)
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
