"""Whether what has happened to a store's files adds up to a loss, and which of them it is about."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from memwarden.memory.listing import INDEX, is_list

Cause = Literal[
    "removed", "gutted", "statements", "personal", "rule", "again", "unreachable", "index", "reverted", "drained"
]
# When a file shrank: since the last check, since the timer's last run, or before that but since the last review.
Period = Literal["check", "timer", "month"]

LARGE_SHARE = 0.25  # of a store's notes
_FEW = 2
_ON_REQUEST = 15  # statements: to delete a note of fewer in front of a person is a small change
_GUTTED_TO, _GUTTED_OF = 0.3, 0.75  # of a note's size that is left, and of its statements that are gone
_NOT_REPLACED = 0.5  # a file that shrank by this much of its lost text has not merely been rewritten


class Amounts(NamedTuple):
    """How much it takes."""

    notes: int  # removed or gutted
    statements: int
    size: int  # by which the files that lost those statements shrank
    scattered: int  # statements that nothing replaced, although no file shrank
    rewritten: int  # statements, whatever replaced them
    instructions: int  # rules and commands that nothing replaced
    unreachable: int
    of_one_note: int  # statements, for one gutted note
    of_a_small_store: int  # statements, if they were most of it


SENSITIVITIES = {
    "low": Amounts(
        notes=10,
        statements=15,
        size=1500,
        scattered=30,
        rewritten=90,
        instructions=12,
        unreachable=6,
        of_one_note=8,
        of_a_small_store=8,
    ),
    "normal": Amounts(
        notes=5,
        statements=5,
        size=150,
        scattered=10,
        rewritten=30,
        instructions=4,
        unreachable=1,
        of_one_note=3,
        of_a_small_store=2,
    ),
    "high": Amounts(
        notes=2,
        statements=1,
        size=1,
        scattered=5,
        rewritten=5,
        instructions=1,
        unreachable=1,
        of_one_note=1,
        of_a_small_store=1,
    ),
}


class FileOutcome(NamedTuple):
    """What became of one file, apart from what only moved.

    Sizes leave out the frontmatter. They are bytes of UTF-8, so that a dense script counts for as much as English.
    """

    name: str
    period: Period = "check"
    removed: bool = False
    size_before: int = 0
    size_now: int = 0
    statements: int = 0  # that it made before
    gone: int = 0  # of those, the ones that nothing in the store says any more
    gone_size: int = 0
    unreplaced: int = 0  # of those, the ones whose place nothing took
    instructions: int = 0  # the rules and commands among these
    evicted: int = 0  # and the most that stood in one section
    evicted_size: int = 0
    rules: int = 0  # those of a user or feedback note that went, and were not merely edited
    again: int = 0  # those that went although a person had brought them back before
    altered: int = 0  # the statements that now stand with another number, or turned round
    watched: bool = False  # a session took it all by its own calls, while a person was there
    alone: bool = False  # the change that removed or emptied it did that to no other note
    routine: bool = False  # it is rewritten, or its like removed, again and again, and nobody has minded
    personal: bool = False  # its type is user or feedback
    reverted: bool = False  # its bytes are those of an older version
    linked: bool = True  # the index still leads to it
    may_be_consolidated: bool = False  # it changed in the hour of a consolidation that has been mended and closed

    @property
    def is_note(self) -> bool:
        return self.name != INDEX

    @property
    def is_gutted(self) -> bool:
        is_small = not self.removed and self.size_now <= _GUTTED_TO * self.size_before
        return self.is_note and is_small and self.gone > 0 and self.gone >= _GUTTED_OF * self.statements

    @property
    def went(self) -> bool:
        """Whether a note is gone, and most of its text has not simply moved into others."""
        has_moved = self.statements > 0 and self.gone < self.statements / 2
        return self.is_note and ((self.removed and not has_moved) or self.is_gutted)

    @property
    def is_deleted_on_request(self) -> bool:
        return self.watched and self.alone and self.went and not self.size_now and self.gone < _ON_REQUEST

    @property
    def shrank(self) -> bool:
        return self.gone > 0 and self.size_before - self.size_now >= _NOT_REPLACED * self.gone_size


class RecentChanges(NamedTuple):
    """What has happened to a store by quiet changes: those of no plan and no consolidation."""

    outcomes: Sequence[FileOutcome]
    notes_now: int
    statements_now: Callable[[], int] = lambda: 0  # in the whole store; slow, so asked only if it matters
    unreachable: Sequence[str] = ()  # notes that are still there, and that nothing leads to any more
    unreachable_personal: bool = False
    dropped_pointers: int = 0  # to notes that are still there
    index_emptied: bool = False
    vanished: bool = False  # the store has no file left
    losing: bool = False  # a loss that nobody has reviewed is under way


def _is_much_of(count: int, notes: int) -> bool:
    return count >= _FEW and count >= LARGE_SHARE * notes


def _of_notes(recent: RecentChanges, amounts: Amounts) -> dict[Cause, list[FileOutcome]]:
    went = [outcome for outcome in recent.outcomes if outcome.went]
    lately = [outcome for outcome in went if outcome.period != "month"]
    now = [outcome for outcome in went if outcome.period == "check"]
    if not now:
        return {}
    causes: dict[Cause, list[FileOutcome]] = {}
    is_many = len(lately) >= amounts.notes or _is_much_of(
        len(lately), recent.notes_now + sum(f.removed for f in lately)
    )
    if is_many or recent.vanished or recent.losing:
        causes["removed"] = [outcome for outcome in lately if outcome.removed]
        causes["gutted"] = [outcome for outcome in lately if not outcome.removed]
    elif _is_much_of(len(went), recent.notes_now + sum(outcome.removed for outcome in went)):
        causes["drained"] = went
    # One note is enough if it said much, or if it was emptied and is still offered to Claude.
    alone = [f for f in now if f.is_gutted and (f.gone >= amounts.of_one_note or (not f.size_now and f.linked))]
    causes["gutted"] = causes.get("gutted") or alone
    causes["personal"] = [f for f in now if f.personal and not f.watched and f.gone > f.statements / 2]
    return causes


def _of_statements(recent: RecentChanges, amounts: Amounts) -> list[FileOutcome]:
    losing = [outcome for outcome in recent.outcomes if outcome.period == "check" and outcome.gone]
    losing = [f for f in losing if not f.routine or (not f.removed and f.unreplaced >= amounts.statements)]
    shrunk = [outcome for outcome in losing if outcome.shrank]
    shrinkage = sum(outcome.size_before - outcome.size_now for outcome in shrunk)
    if sum(outcome.gone for outcome in shrunk) >= amounts.statements and shrinkage >= amounts.size:
        return shrunk
    gone, before = sum(outcome.gone for outcome in losing), sum(outcome.statements for outcome in losing)
    if evicting := [f for f in losing if f.evicted >= amounts.statements and f.evicted_size >= amounts.size]:
        return evicting
    is_much_removed = sum(outcome.unreplaced for outcome in losing) >= amounts.scattered
    has_lost_instructions = sum(outcome.instructions for outcome in losing) >= amounts.instructions
    if gone >= amounts.rewritten or is_much_removed or has_lost_instructions:
        return losing
    if gone < amounts.of_a_small_store or gone <= before / 2:
        return []
    is_most_of_the_store = gone > recent.statements_now()
    return losing if is_most_of_the_store else []


def _strands_notes(recent: RecentChanges, amounts: Amounts) -> bool:
    count = len(recent.unreachable)
    is_many = max(count, recent.dropped_pointers) >= amounts.unreachable or _is_much_of(count, recent.notes_now)
    return count > 0 and (is_many or recent.unreachable_personal or any(map(is_list, recent.unreachable)))


def _without_requested_deletions(recent: RecentChanges) -> RecentChanges:
    """A note or two that a person saw deleted are no loss. More are, whoever was there."""
    lately = [outcome for outcome in recent.outcomes if outcome.went and outcome.period != "month"]
    if len(lately) > _FEW or recent.vanished:
        return recent
    return recent._replace(outcomes=[outcome for outcome in recent.outcomes if not outcome.is_deleted_on_request])


def causes_of_loss(recent: RecentChanges, amounts: Amounts) -> dict[Cause, set[str]]:
    """Each reason to call it a loss, with the files whose changes are that loss. Empty if it is none."""
    recent = _without_requested_deletions(recent)
    outcomes = _of_notes(recent, amounts)
    unwatched = [outcome for outcome in recent.outcomes if outcome.period == "check" and not outcome.watched]
    outcomes["rule"] = [f for f in unwatched if f.rules and f not in outcomes.get("personal", ())]
    outcomes["again"] = [outcome for outcome in unwatched if outcome.again]
    consolidated = [outcome for outcome in recent.outcomes if outcome.may_be_consolidated and outcome.gone]
    outcomes["statements"] = [*_of_statements(recent, amounts), *consolidated]
    outcomes["reverted"] = [f for f in recent.outcomes if f.reverted and not f.watched and (f.gone or f.altered)]
    causes = {cause: {outcome.name for outcome in its} for cause, its in outcomes.items() if its}
    if _strands_notes(recent, amounts):
        causes["unreachable"] = set()
    if recent.index_emptied or (recent.vanished and any(outcome.name == INDEX for outcome in recent.outcomes)):
        causes["index"] = {INDEX}
    return causes
