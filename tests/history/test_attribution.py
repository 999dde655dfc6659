"""Whose work a change is, from a table of cases. Times are minutes; the readings are at 0 and at `now`."""

import pytest

from memwarden.client.lock import Lock
from memwarden.history.records import Author, Change, Consolidation, Version
from memwarden.history.rules.attribution import Actor, Evidence, attribute, was_wiped

EPOCH = 1_000_000
ONE, TWO, THREE = (Version(bytes([n]), 0o100644) for n in (1, 2, 3))


def at(minute):
    return EPOCH + 60 * minute


def lock(minute, empty=False, touched=None):
    return Lock(at(minute), empty, int(at(minute if touched is None else touched) * 1e9))


def running_since(minute, is_mended=False):
    return {
        "old_lock": lock(minute),
        "lock": lock(minute),
        "consolidation": Consolidation(7, at(minute), at(minute + 60), is_mended),
    }


def evidence(now=360, edited=None, removed="", renamed=False, **facts):
    """`edited` has each file's mtime; `removed` is a letter for each file."""
    written = {name: at(minute) for name, minute in (edited or {}).items()}
    changes = [Change(name, ONE, TWO) for name in written] + [Change(name, ONE, None) for name in removed]
    if renamed:
        changes += [Change("from", THREE, None), Change("to", None, THREE)]
        written["to"] = at(-999)
    return Evidence(at(0), at(now), changes, written, **facts)


SESSION = Actor("s")
CASES = {
    "nothing happened": (evidence(), []),
    "with no lock it is a plain change": (evidence(edited={"a": 5}, removed="b"), ["change ab"]),
    "a lock alone is news": (evidence(lock=lock(10)), ["new consolidation "]),
    "a removal has no date, so it is the consolidation's": (
        evidence(lock=lock(10), removed="a"),
        ["new consolidation a"],
    ),
    "so is a rename": (evidence(lock=lock(10), renamed=True), ["new consolidation fromto"]),
    "writes are shared out by their dates": (
        evidence(lock=lock(10), edited={"a": 5, "b": 20, "c": 71}),
        ["change a", "new consolidation b", "change c"],
    ),
    "a lock from the future dates nothing": (evidence(lock=lock(999), edited={"a": 5}), ["new consolidation a"]),
    "one that was running at the last reading goes on": (
        evidence(removed="a", **running_since(-10)),
        ["consolidation 7 a"],
    ),
    "one that had ended by then does not": (evidence(removed="a", **running_since(-61)), ["change a"]),
    "a hook dates a removal after its hour": (evidence(removed="a", actor=SESSION, **running_since(-10)), ["change a"]),
    "or within it": (evidence(now=5, removed="a", actor=SESSION, **running_since(-10)), ["consolidation 7 a"]),
    "a session's own write is never its work": (
        evidence(now=5, edited={"a": 4}, removed="b", actor=Actor("s", wrote="a"), **running_since(-10)),
        ["consolidation 7 b", "change a"],
    ),
    "but its own write is": (
        evidence(now=5, edited={"a": 4}, actor=Actor("s", "dream", "a", consolidating=True), **running_since(-10)),
        ["consolidation 7 a"],
    ),
    "one that has been mended takes in no more": (
        evidence(now=5, edited={"a": 4}, removed="b", **running_since(-10, is_mended=True)),
        ["change ab"],
    ),
    "and what a hook sees it do then is a new event": (
        evidence(now=5, edited={"a": 4}, actor=Actor("s", "dream", "a", True), **running_since(-10, is_mended=True)),
        ["new consolidation a"],
    ),
    "its lock is removed": (evidence(**running_since(-10) | {"lock": None}), ["interrupted consolidation 7 "]),
    "a lock that was put back is another that was stopped": (
        evidence(old_lock=lock(-2000), lock=lock(-2000, empty=True, touched=30), edited={"a": 5}),
        ["interrupted new consolidation a"],
    ),
    "a lock that went with its store marks nothing": (
        evidence(old_lock=lock(-2000), removed="a", wiped=True),
        ["change a"],
    ),
    "a plan's step is the plan's": (
        evidence(edited={"a": 5, "b": 5}, steps=[Change("a", ONE, TWO), Change("b", ONE, THREE)]),
        ["plan a", "change b"],
    ),
    "and so is its undoing": (evidence(edited={"a": 5}, steps=[Change("a", TWO, ONE)]), ["plan a"]),
}


@pytest.mark.parametrize("case", CASES)
def test_each_change_gets_its_owner(case):
    given, expected = CASES[case]
    window, shares = attribute(given)

    def owner(share):
        if share.owner != "consolidation":
            return share.owner
        which = f"consolidation {window.event}" if window.event else "new consolidation"
        return f"interrupted {which}" if window.interrupted else which

    assert [f"{owner(share)} {''.join(change.name for change in share.changes)}" for share in shares] == expected


@pytest.mark.parametrize(
    ("actor", "expected"),
    [
        (Actor(), {"ab": Author()}),
        (Actor("s", "g"), {"ab": Author("s", "g")}),
        (Actor("s", wrote="a"), {"b": Author(), "a": Author("s", certain=True)}),
        (Actor("s", wrote="../elsewhere"), {"ab": Author()}),
    ],
)
def test_a_call_that_names_its_file_is_the_author_of_that_alone(actor, expected):
    shares = attribute(evidence(edited={"a": 1, "b": 1}, actor=actor)).shares
    assert {"".join(change.name for change in share.changes): share.author for share in shares} == expected


@pytest.mark.parametrize(
    ("before", "after", "has_lock", "wiped"),
    [
        ("MEMORY.md a", "", False, True),
        ("MEMORY.md a b", "MEMORY.md c", False, True),
        ("MEMORY.md a b", "MEMORY.md c", True, False),
        ("MEMORY.md a b", "b c", False, False),
        ("MEMORY.md a", "MEMORY.md c", False, False),
    ],
)
def test_a_store_is_wiped_when_no_note_and_no_lock_is_left(before, after, has_lock, wiped):
    files = (dict.fromkeys(names.split(), ONE) for names in (before, after))
    assert was_wiped(*files, lock(0) if has_lock else None) == wiped


DOUBTS = {
    "a burst after the lock is its own": (evidence(lock=lock(10), edited={"a": 11, "b": 19}), ""),
    "what follows a long pause is not": (evidence(lock=lock(10), edited={"a": 11, "b": 30, "c": 31}), "bc"),
    "nor what follows the reading that found it": (evidence(edited={"a": 1}, removed="b", **running_since(-10)), "a"),
    "nor what a session's hook finds": (evidence(now=5, edited={"a": 4}, actor=SESSION, lock=lock(3)), "a"),
    "its own hook leaves no doubt": (
        evidence(now=5, edited={"a": 4}, actor=Actor("s", "dream", consolidating=True), **running_since(-10)),
        "",
    ),
}


@pytest.mark.parametrize("case", DOUBTS)
def test_writes_in_a_consolidations_hour_may_be_someone_elses(case):
    given, expected = DOUBTS[case]
    doubtful = (change.name for share in attribute(given).shares if share.doubtful for change in share.changes)
    assert "".join(doubtful) == expected
