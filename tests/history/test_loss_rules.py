"""What adds up to a loss, from a table of cases."""

import pytest

from memwarden.history.records import Change, Version
from memwarden.history.rules.loss import Span, is_loss


def span(notes, removed, **facts):
    before = {f"{n}.md": Version(bytes([n]), 0o100644) for n in range(notes)}
    gone = [Change(name, old, None) for name, old in list(before.items())[:removed]]
    return Span({"MEMORY.md", *before}, {"MEMORY.md", *list(before)[removed:]}, gone, **facts)


CASES = {
    "four of forty": (span(40, 4), False),
    "five of forty": (span(40, 5), True),
    "two that were a quarter": (span(8, 2), True),
    "two of nine": (span(9, 2), False),
    "five that arrived elsewhere": (span(40, 5, arrived=[bytes([n]) for n in range(5)]), False),
    "five that git swapped out": (span(40, 5, switched_away={f"{n}.md" for n in range(5)}), False),
    "one more while a loss waits": (span(40, 1, losing=True), True),
    "an emptied index": (span(40, 0, index_emptied=True), True),
    "an index that git emptied": (span(40, 0, index_emptied=True, switched_away={"MEMORY.md"}), False),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict(case):
    given, expected = CASES[case]
    assert is_loss(given) == expected
