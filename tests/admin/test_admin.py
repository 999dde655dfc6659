import hashlib
import os
import random
import time
import zlib

import pytest

from rig.home import everything_in_the_state, markdown, note, pointers, sql, write
from rig.year import Clock

DAY = 86400


@pytest.mark.parametrize("removed_first", [False, True])
@pytest.mark.slow
def test_a_purge_leaves_no_byte_of_any_version(guarded, removed_first):
    packed = []
    for name, text in (
        ("old.md", "LEAK one"),
        ("old.md", "LEAK two"),
        ("key.md", "LEAK two"),
        ("key.md", "LEAK three"),
    ):
        (guarded.store / "old.md").unlink(missing_ok=True)
        write(guarded.store / name, text)
        write(
            guarded.store / "MEMORY.md",
            pointers(7) + f"- [Key]({name}) — {text}\n  more LEAK\n- [8](note-8.md), [k]({name}) LEAK\n",
        )
        guarded.run("check")
        packed.append(zlib.compress(text.encode()))
    guarded.run("restore", 4, "--propose")
    assert guarded.json("search", "leak", "--history")["results"]
    if removed_first:
        (guarded.store / "key.md").unlink()
    digest = hashlib.sha256(b"LEAK three").hexdigest()
    preview = guarded.run("purge", "key.md").out
    assert digest in preview and "exports" in preview and "LEAK" not in preview
    guarded.run("purge", "key.md", "--apply", status=2)
    guarded.run("purge", "key.md", "--expected-hash", "0" * 64, "--reason", "r", "--apply", status=1)
    assert b"LEAK" in everything_in_the_state(guarded)
    guarded.run("purge", "key.md", "--expected-hash", digest, "--reason", "a leaked key", "--apply")
    guarded.run("check")
    assert not any(needle in everything_in_the_state(guarded) for needle in [b"LEAK", b"three", *packed])
    assert (guarded.store / "MEMORY.md").read_text() == pointers(7) + "- [8](note-8.md)\n"
    assert guarded.json("admin", "verify") == {"schema": 1, "ok": True, "damage": [], "drift": []}


@pytest.mark.parametrize("line", ["- key.md: LEAK", "- [[key]] LEAK", "<!-- [Key](key.md) LEAK -->"])
def test_a_purge_follows_a_moved_store_and_every_way_of_naming_the_note(guarded, line):
    for text in ("LEAK one", "LEAK two"):
        write(guarded.store / "key.md", text)
        write(guarded.store / "MEMORY.md", f"{pointers(8)}{line}\n")
        guarded.run("check")
    new = guarded.store.parent.rename(guarded.store_of(guarded.add_project("new")).parent) / "memory"
    digest = guarded.json("purge", new / "key.md")["hash"]
    guarded.run("purge", new / "key.md", "--expected-hash", digest, "--reason", "r", "--apply")
    guarded.run("check")
    assert b"LEAK" not in everything_in_the_state(guarded) and (new / "MEMORY.md").read_text() == pointers(8)


def test_the_preview_of_a_purge_lists_every_line_that_will_go(guarded):
    write(guarded.store / "MEMORY.md", pointers(8) + "- Never deploy on Friday (the repo has note-1.md too)\n")
    assert guarded.json("purge", "note-1")["lines"] == [{"file": "MEMORY.md", "line": line} for line in (1, 9)]
    assert "MEMORY.md and all its versions: lines 1, 9" in (plain := guarded.run("purge", "note-1").out)
    assert "Friday" not in plain
    assert "-- Never deploy on Friday" in guarded.run("purge", "note-1", "--patch").out


def test_a_purge_names_other_notes_that_hold_the_same_text(guarded):
    write(guarded.store / "note-2.md", note("note-2", "Merged:\nThe body of note-1."))
    assert "note-2.md, which holds" in guarded.run("purge", "note-1").out


def test_verify_tells_drift_from_damage(guarded):
    write(guarded.store / "note-1.md", "edited")
    assert [drift["file"] for drift in guarded.json("admin", "verify")["drift"]] == ["note-1.md"]
    sql(guarded, "UPDATE copies SET data = x'00' WHERE rowid = 3")
    sql(guarded, "DELETE FROM copies WHERE rowid = 4")
    assert guarded.json("admin", "weekly", status=1)["damage"] == ["1 copy with the wrong hash", "1 copy missing"]
    guarded.run("admin", "rebuild")
    guarded.run("check")
    assert guarded.json("admin", "verify")["ok"] and guarded.json("admin", "stats")["copies"] == 10


def overwrite(file, at, size):
    with open(file, "r+b") as opened:
        opened.seek(at)
        opened.write(b"\xff" * size)


DAMAGE = {
    "header": (lambda file: overwrite(file, 0, 100), True),
    "last page": (lambda file: overwrite(file, file.stat().st_size - 4096, 4096), False),
    "cut short": (lambda file: os.truncate(file, file.stat().st_size - 5000), False),
    "all": (lambda file: overwrite(file, 0, file.stat().st_size), False),
}


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.slow
def test_rebuild_sets_damaged_state_aside_and_salvages_it(guarded, how):
    before = markdown(guarded.store)
    guarded.lock()
    (guarded.store / "note-1.md").unlink()
    write(guarded.store / "large.md", random.Random(1).randbytes(40000))
    guarded.run("check", status=1)
    spoil, whole = DAMAGE[how]
    spoil(guarded.state / "state.db")
    damaged = (guarded.state / "state.db").read_bytes()
    guarded.run("admin", "verify", status=1)
    assert "Would set" in guarded.run("admin", "rebuild", "--dry-run").out
    result = guarded.json("admin", "rebuild")
    assert (guarded.state / result["set_aside"]).read_bytes() == damaged
    assert result["events"] == (how != "all")
    guarded.run("check")
    guarded.run("admin", "verify")
    if whole:
        guarded.run("restore", 1, "--apply")
        assert markdown(guarded.store).items() >= before.items()


@pytest.mark.slow
def test_a_year_of_daily_edits_is_thinned_but_keeps_what_it_promised(guarded, monkeypatch):
    clock, words = Clock(monkeypatch, guarded, time.time()), random.Random(4)
    for day in range(365):
        clock.now += DAY
        for name in ("note-1.md", "note-2.md", "note-3.md"):
            clock.write(name, note(name, f"day {day} {words.randbytes(300).hex()}"))
        if day == 10:
            clock.write("note-8.md", "Its last words.")
            clock.run("check")
            (guarded.store / "note-8.md").unlink()
            clock.run("check")
            clock.write("note-8.md", "Another note of that name.")
        if day == 20:
            unreviewed = markdown(guarded.store)
            clock.write(".consolidate-lock", "1")
        if day == 280:
            recent = markdown(guarded.store), clock.now + 1
        clock.run("check")
    size = (guarded.state / "state.db").stat().st_size
    assert clock.run("admin", "compact", "--dry-run")["bytes_after"] == size
    assert clock.run("admin", "compact")["thinned_copies"] > 600
    stats = clock.run("admin", "stats")
    assert stats["total_bytes"] <= 2 * stats["compressed_bytes"] + 2**20 and clock.run("admin", "verify")["ok"]
    clock.run("restore", "--at", recent[1], "--apply")
    assert markdown(guarded.store) == recent[0]
    assert clock.run("show", 23, "--patch")["files"][0]["patch"].count(unreviewed["note-1.md"][0].decode()[-50:]) == 1
    clock.run("restore", 12, "note-8.md", "--apply", "--force")
    assert (guarded.store / "note-8.md").read_text() == "Its last words."
