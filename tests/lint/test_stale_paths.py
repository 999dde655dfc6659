"""Notes that name a file which the project has since deleted or renamed."""

import time

import pytest

from rig.home import note, write

DAY = 86400


@pytest.fixture
def moved_on(guarded):
    for name in ("src/tags/routes.py", "src/old/kiln.py", "src/app.py", "docs/app.py"):
        write(guarded.project / name, f"# {name}\n" * 20)
    guarded.commit()
    guarded.git("mv", "src/old/kiln.py", "src/firing.py")
    guarded.git("rm", "-q", "src/tags/routes.py", "docs/app.py")
    guarded.head = guarded.commit()
    return guarded


@pytest.mark.parametrize(
    ("line", "days", "found"),
    [
        ("Routes are in `src/tags/routes.py`.", 30, {"src/tags/routes.py": "was deleted"}),
        ("See routes.py and src/tags for that.", 30, {"routes.py": "was deleted", "src/tags/": "was deleted"}),
        ("Edit old/kiln.py first.", 30, {"old/kiln.py": "was renamed to src/firing.py"}),
        ("Routes are in `src/tags/routes.py`.", 2, {}),
        ("`src/tags/routes.py` has been removed.", 30, {}),
        ("Start with `app.py`, and add `src/new/thing.py`.", 30, {}),
    ],
)
def test_what_is_stale(moved_on, line, days, found):
    write(moved_on.store / "paths.md", note("paths", line), age=days * DAY)
    findings = [each for each in moved_on.json("lint", "--all")["findings"] if each["rule"] == "stale-path"]
    assert [(each["target"], each["line"]) for each in findings] == [(target, 7) for target in found]
    assert all(f"{found[each['target']]} in commit {moved_on.head[:10]}" in each["message"] for each in findings)


def test_the_line_is_as_old_as_history_shows_and_the_weekly_run_lists_it(moved_on):
    path = write(moved_on.store / "note-1.md", note("note-1", "Routes are in src/tags/routes.py."), age=30 * DAY)
    moved_on.run("check")
    write(path, path.read_text() + f"Added at {time.time()}.\n")
    assert "note-1.md:7: src/tags/routes.py was deleted" in moved_on.run("admin", "weekly").out
    assert "stale-path" not in moved_on.run("lint", "--json").out
