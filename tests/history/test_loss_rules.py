"""What adds up to a loss, from a table of cases."""

import pytest

from memwarden.history.rules.loss import SENSITIVITIES, FileOutcome, RecentChanges, causes_of_loss


def removed(count, first=0, **facts):
    usual = {"removed": True, "size_before": 30, "statements": 1, "gone": 1, "gone_size": 30}
    return [FileOutcome(f"{n}.md", **usual | facts) for n in range(first, first + count)]


def trimmed(gone, of=40, name="a.md", replaced=False, **facts):
    """A file of statements of 60 characters each."""
    size_now = 60 * (of if replaced else of - gone)
    return [
        FileOutcome(
            name, size_before=60 * of, size_now=size_now, statements=of, gone=gone, gone_size=60 * gone, **facts
        )
    ]


def recent(outcomes=(), notes=40, **facts):
    return RecentChanges(
        outcomes, notes - sum(outcome.removed for outcome in outcomes), **{"statements_now": lambda: 500} | facts
    )


CASES = {
    "four notes of forty": (recent(removed(4)), ""),
    "five of forty": (recent(removed(5)), "removed statements"),
    "two that were a quarter": (recent(removed(2), notes=8), "removed"),
    "two of nine": (recent(removed(2), notes=9), ""),
    "five whose text moved": (recent(removed(5, gone=0, gone_size=0)), ""),
    "five over one run of the timer": (recent(removed(4, period="timer") + removed(1, 4)), "removed"),
    "one more while a loss waits": (recent(removed(1), losing=True), "removed"),
    "nine of forty in a month": (recent(removed(8, period="month") + removed(1, 8)), ""),
    "ten of forty in a month": (recent(removed(9, period="month") + removed(1, 9)), "drained"),
    "one note about the user": (recent(removed(1, personal=True)), "personal"),
    "four statements": (recent(trimmed(4)), ""),
    "one that a consolidation may have cut": (recent(trimmed(1, may_be_consolidated=True)), "statements"),
    "five statements": (recent(trimmed(5)), "statements"),
    "five from the index": (recent(trimmed(5, name="MEMORY.md")), "statements"),
    "nine that others replaced": (recent(trimmed(9, replaced=True)), ""),
    "ten that others replaced": (recent(trimmed(10, replaced=True)), ""),
    "thirty that others replaced": (recent(trimmed(30, replaced=True)), "statements"),
    "ten that nothing replaced, in a note that grew": (
        recent(trimmed(10, replaced=True, unreplaced=10)),
        "statements",
    ),
    "a section of five, beside an addition": (
        recent(trimmed(5, replaced=True, evicted=5, evicted_size=200)),
        "statements",
    ),
    "thirty in a note that is always rewritten": (recent(trimmed(30, replaced=True, routine=True)), ""),
    "one rule, unwatched": (recent(trimmed(1, rules=1)), "rule"),
    "one rule, watched": (recent(trimmed(1, rules=1, watched=True)), ""),
    "one that was brought back before": (recent(trimmed(1, again=1)), "again"),
    "four rules that others replaced": (recent(trimmed(4, replaced=True, instructions=4)), "statements"),
    "most of a small store, even if replaced": (
        recent(trimmed(4, of=5, replaced=True), notes=1, statements_now=lambda: 3),
        "statements",
    ),
    "two of a store's three": (recent(trimmed(2, of=3, name="MEMORY.md"), 0, statements_now=lambda: 1), "statements"),
    "a gutted note": (recent(trimmed(4, of=5)), "gutted"),
    "an emptied note that is still offered": (recent(trimmed(1, of=1)), "gutted"),
    "an emptied note whose line went too": (recent(trimmed(1, of=1, linked=False)), ""),
    "older bytes": (recent(trimmed(1, reverted=True)), "reverted"),
    "older bytes that differ only in a number": (recent(trimmed(0, reverted=True, altered=1)), "reverted"),
    "one note cut off": (recent(unreachable=["a.md"], dropped_pointers=1), "unreachable"),
    "three cut off": (recent(unreachable=["a.md", "b.md", "c.md"]), "unreachable"),
    "the overflow note cut off": (recent(unreachable=["MEMORY-overflow.md"]), "unreachable"),
    "a note about the user cut off": (recent(unreachable=["a.md"], unreachable_personal=True), "unreachable"),
    "an emptied index": (recent(index_emptied=True), "index"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_causes(case):
    given, expected = CASES[case]
    assert sorted(causes_of_loss(given, SENSITIVITIES["normal"])) == expected.split()


@pytest.mark.parametrize("case", CASES)
def test_a_higher_sensitivity_never_alerts_less(case):
    alerts = [bool(causes_of_loss(CASES[case][0], SENSITIVITIES[level])) for level in ("low", "normal", "high")]
    assert alerts == sorted(alerts)
