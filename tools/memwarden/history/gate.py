"""The gate: a plan does no harm that it does not name. This is checked against the files, whatever its author believed.

The executor, which alone writes in a store, calls `check_plan` before its first write. So no plan can go round it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from memwarden.base.errors import Refused
from memwarden.base.words import count, some
from memwarden.history.cleaner import PURGED, Purges
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.history.plans import Plan, Step, before_and_after, holds
from memwarden.history.repository import History
from memwarden.history.rules.repeats import hash_of
from memwarden.memory.differences import Notes, cut_off_notes, lines_of, vanished_lines, words_in
from memwarden.memory.notes import read_notes
from memwarden.memory.rearrangements import rearrangements
from memwarden.memory.statements import Statement

_HINT = "nothing was written; make the plan again, and if it is refused again please report it"
_REARRANGING = {
    "moved": "leave {} under another heading, label or item",
    "taken": "take {} from under its heading, label or item",
    "doubled": "have a note say {} twice",
}


def stale_files(plan: Plan) -> list[str]:
    """Return the files that are not what the plan was made from."""
    return [step.name for step in plan.steps if not holds(plan.store, step.name, step.old)]


def returning_forgotten(history: History, plan: Plan) -> list[Statement]:
    """Return the forgotten statements that the plan would write into a file, but for those that it names."""
    if not plan.steps or not (forgotten := forgotten_in(history, plan.store)):
        return []
    arriving: list[Statement] = []
    leaving: set[str] = set()  # someone has written these again, and the plan only moves them
    for step in plan.steps:
        before, after = (forgotten_repeats(forgotten, step.name, text) for text in (step.old_text, step.new_text))
        had = {each.key for each in before}
        arriving += (each for each in after if each.key not in had)
        leaving |= had - {each.key for each in after}
    named = set(plan.revives)
    return [each for each in arriving if each.key not in leaving and hash_of(each) not in named]


def is_a_purged_note(purges: Purges, plan: Plan, step: Step) -> bool:
    """Whether the step writes the very bytes of a version that was purged. It may rename a file that has them."""
    if not step.new or not purges.is_a_purged_version(step.name, step.new.data):
        return False
    return all(not old or old.data != step.new.data for _, old, _ in plan.steps)


def returning_purged(purges: Purges, plan: Plan) -> list[Step]:
    """Return the steps that would write what was purged. What someone has written again may stay, and be moved."""

    def times_in(name: str, text: str, but: str) -> int:
        lines = "\n".join((Counter(text.split("\n")) - Counter(but.split("\n"))).elements())
        return purges.without_the_purged(plan.store, name, lines).count(PURGED) - lines.count(PURGED) if purges else 0

    named = set(plan.written_since_purge)
    steps = [step for step in plan.steps if step.name not in named]
    gains = {step.name: times_in(step.name, step.new_text, but=step.old_text) for step in steps}
    if any(gains.values()):
        leaving = sum(times_in(step.name, step.old_text, but=step.new_text) for step in steps)
        if sum(gains.values()) <= leaving:
            gains = {}
    return [step for step in steps if gains.get(step.name) or is_a_purged_note(purges, plan, step)]


def _losses(plan: Plan, before: Notes, after: Notes) -> Iterator[str]:
    named = {(drop.file, drop.line): drop for drop in plan.drops}
    rewords = any(drop.reworded for drop in plan.drops)
    written = words_in(lines_of(*(after[name].text for name, _, new in plan.steps if new and rewords)))
    unnamed = []
    for file, number, text in vanished_lines(before, after):
        drop = named.get((file, number))
        if not drop or (drop.reworded and not words_in([text]) <= written):
            unnamed.append(f"{file}:{number}")
    if unnamed:
        yield f"this {plan.title} would leave {count(len(unnamed), 'line')} in no file: {some(unnamed)}"
    if cut_off := [name for name in cut_off_notes(before, after) if name not in plan.unlinks]:
        yield f"after this {plan.title} nothing would lead to {some(cut_off)}"


def _rearranging(plan: Plan, before: Notes, after: Notes) -> Iterator[str]:
    named = set(plan.rearranges)
    found = rearrangements(before, after, (step.name for step in plan.steps if step.name not in named))
    for kind, does in _REARRANGING.items():
        if places := [f"{each.statement.file}:{each.statement.line}" for each in found if each.kind == kind]:
            yield f"this {plan.title} would {does.format(count(len(places), 'statement'))}: {some(places)}"


def check_plan(history: History, plan: Plan) -> None:
    """Refuse a plan that does more than it says. The refusal names files and lines, and quotes nothing."""
    if not plan.steps:
        return
    if stale := stale_files(plan):
        raise Refused(f"{some(stale)} changed after the plan was made", hint="nothing was written; make the plan again")
    if purged := returning_purged(purges := Purges(history), plan):
        names = some([purges.name_for(step.name) for step in purged])
        hint = "nothing was written; a purge is final, so leave that text out"
        raise Refused(f"this {plan.title} would write what was purged into {names}", hint)
    if forgotten := returning_forgotten(history, plan):
        places = some([f"{each.file}:{each.line}" for each in forgotten])
        hint = (
            "nothing was written; `memwarden forget` with no words shows what was forgotten, and how it can come back"
        )
        raise Refused(f"this {plan.title} would write what was forgotten: {places}", hint)
    before, after = before_and_after(read_notes(plan.store.path), plan.steps)
    for harms in (_losses, _rearranging):
        if harm := next(harms(plan, before, after), None):
            raise Refused(harm, _HINT)


def loses_nothing(plan: Plan) -> bool:
    """For the rest of an interrupted plan, which has passed the gate: whether it has come to drop a last copy since."""
    return not plan.steps or not any(_losses(plan, *before_and_after(read_notes(plan.store.path), plan.steps)))
