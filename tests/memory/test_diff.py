"""What became of each statement between two versions, from a table."""

import pytest

from memwarden.memory.diff import diff
from memwarden.memory.tree import Tree

LOGS, PORT = "- Keep logs for a week.\n", "- The API is on port 80.\n"
CASES = {  # the old text, the new one, and each change with its old and new statement
    "reordered": (LOGS + PORT, PORT + LOGS, []),
    "other markup": (LOGS, "Keep **logs** for a week\n", []),
    "a new title": (LOGS, f"# Ops\n{LOGS}", [("added", None, "Ops")]),
    "removed": (LOGS + PORT, PORT, [("removed", "Keep logs for a week.", None)]),
    "one sentence of two": ("It is slow. Wait.\n", "Wait.\n", [("removed", "It is slow.", None)]),
    "replaced while moving": (
        LOGS + PORT,
        PORT.replace("80", "443") + LOGS,
        [("replaced", "The API is on port 80.", "The API is on port 443.")],
    ),
    "under another heading": (
        f"## Test\n{LOGS}{PORT}## Live\n- Ask.\n",
        f"## Test\n{PORT}## Live\n- Ask.\n{LOGS}",
        [("moved", "Keep logs for a week.", "Keep logs for a week.")],
    ),
    "under a reworded heading": (
        f"## Test\n{LOGS}",
        f"## The test rig\n{LOGS}",
        [("replaced", "Test", "The test rig")],
    ),
    "its label goes": (
        f"**Live**\n{PORT}\n**Test**\n{LOGS}",
        f"**Live**\n{PORT}{LOGS}",
        [("removed", "**Test**", None), ("moved", "Keep logs for a week.", "Keep logs for a week.")],
    ),
    "the description": ("---\ndescription: old\n---\n", "---\ndescription: new\n---\n", [("replaced", "old", "new")]),
}


@pytest.mark.parametrize("case", CASES)
def test_each_change_is_added_removed_moved_or_replaced(case):
    old, new, expected = CASES[case]
    changes = diff(Tree("a.md", old), Tree("a.md", new))
    assert [(kind, was and was.text, now and now.text) for kind, was, now in changes] == expected


def test_of_one_line_under_two_headings_the_right_one_is_removed():
    old, new = f"## Test\n{LOGS}## Live\n{LOGS}{PORT}", f"## Live\n{LOGS}{PORT}## Test\n"
    (change,) = diff(Tree("a.md", old), Tree("a.md", new))
    assert (change.kind, change.old.context) == ("removed", ("test",))
