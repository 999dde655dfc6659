import os
import random
import time

import pytest

from rig.home import markdown, note, sql, write
from rig.year import Clock

DAY = 86400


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
    "header": lambda file: overwrite(file, 0, 100),
    "last page": lambda file: overwrite(file, file.stat().st_size - 4096, 4096),
    "cut short": lambda file: os.truncate(file, file.stat().st_size - 5000),
    "all": lambda file: overwrite(file, 0, file.stat().st_size),
}


@pytest.mark.parametrize("how", DAMAGE)
def test_rebuild_sets_damaged_state_aside_and_uses_the_backup(guarded, how):
    before = markdown(guarded.store)
    guarded.lock()
    (guarded.store / "note-1.md").unlink()
    write(guarded.store / "large.md", random.Random(1).randbytes(40000))
    guarded.run("check", status=1)
    DAMAGE[how](guarded.state / "state.db")
    damaged = (guarded.state / "state.db").read_bytes()
    guarded.run("admin", "verify", status=1)
    assert "Would set" in guarded.run("admin", "rebuild", "--dry-run").out
    result = guarded.json("admin", "rebuild")
    assert (guarded.state / result["set_aside"]).read_bytes() == damaged
    assert result["events"] == 1
    guarded.run("check")
    guarded.run("admin", "verify")
    guarded.run("restore", 1, "--apply")
    assert markdown(guarded.store).items() >= before.items()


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
