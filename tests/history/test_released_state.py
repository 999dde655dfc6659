"""State that a released version wrote opens whole."""

import json
import shutil

import pytest

from rig.home import REPOSITORY, sql
from rig.released import holds

FIXTURES = sorted(path for path in (REPOSITORY / "tests/fixtures").glob("state-*") if path.is_dir())


def test_there_is_a_fixture_for_each_earlier_format(guarded):
    ((current,),) = sql(guarded, "PRAGMA user_version")
    assert {f"state-{number}" for number in range(1, current)} <= {path.name for path in FIXTURES}


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_it_opens_whole(home, fixture):
    shutil.copytree(fixture, home.state)
    expected = json.loads(fixture.with_suffix(".json").read_text())["events"]
    spooled, *logged = home.events()
    assert spooled["added"] == ["spooled.md"] and [event["id"] for event in logged] == [
        event["id"] for event in expected
    ]
    assert {event["kind"] for event in expected} == {"change", "loss", "plan", "consolidation"}
    for event in expected:
        assert holds(home.json("show", event["id"], "--patch"), {key: event[key] for key in event if key != "next"})
    assert home.json("admin", "verify")["ok"] and "+- [new](new.md)" in home.run("proposals", "show", 2).out
    report = home.check("--timer")
    assert ([event["id"] for event in report["unreviewed"]], [event["id"] for event in report["events"]]) == ([4], [5])
    # The store was on another machine; give it a place here, and take a note back out of history.
    sql(home, f"UPDATE stores SET path = '{home.store}', anchor = '{home.claude}', mount = NULL")
    home.run("restore", "--at", "2999-01-01", "--apply")
    home.run("restore", 4, "--apply")
    restored = home.store / "caf\udce9.md"
    assert (restored.read_bytes(), restored.stat().st_mode & 0o777) == (b"not UTF-8: \xff", 0o600)


def test_a_damaged_reading_in_the_spool_of_format_1_is_set_aside_and_reported(home):
    shutil.copytree(FIXTURES[0], home.state)
    (entry,) = (home.state / "spool").iterdir()
    entry.write_text(entry.read_text()[:-9])
    assert [event["id"] for event in home.events()] == [4, 3, 2, 1]
    assert not home.json("admin", "verify", status=None)["ok"]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_one_that_is_damaged_is_rebuilt_with_its_events_its_proposal_and_its_spool(home, fixture):
    shutil.copytree(fixture, home.state)
    ((page,),) = sql(home, "SELECT rootpage FROM sqlite_master WHERE name = 'meta'")
    with open(home.state / "state.db", "r+b") as database:
        database.seek((page - 1) * 4096)
        database.write(bytes(4096))
    home.run("admin", "rebuild")
    spooled, *logged = home.events()
    assert spooled["added"] == ["spooled.md"] and [event["id"] for event in logged] == [4, 3, 2, 1]
    assert "+- [new](new.md)" in home.run("proposals", "show", 2).out
