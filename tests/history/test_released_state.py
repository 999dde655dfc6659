"""State that a released version wrote opens whole."""

import json
import shutil

import pytest

from rig.home import REPOSITORY, sql

FIXTURES = sorted(path for path in (REPOSITORY / "tests/fixtures").glob("state-*") if path.is_dir())


def holds(found, expected):
    """Whether all that was there still is. JSON may only grow."""
    if isinstance(expected, dict):
        return all(holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def test_there_is_a_fixture_for_the_current_format(guarded):
    assert FIXTURES[-1].name == f"state-{sql(guarded, 'PRAGMA user_version')[0][0]}"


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
