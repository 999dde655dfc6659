"""A plan drops no text that it does not name. This is checked against the files, whatever the planner believed."""

from memwarden.base.errors import Refused
from memwarden.base.words import count, some
from memwarden.history.plans import Drop, Plan, before_and_after
from memwarden.memory.differences import cut_off_notes, lines_of, vanished_lines, words_in
from memwarden.memory.notes import read_notes

_HINT = "nothing was written; make the plan again, and if it is refused again please report it"


def naming_all(plan: Plan) -> Plan:
    """For a proposal of an earlier release, which named nothing: its preview then shows all that it drops."""
    before, after = before_and_after(read_notes(plan.store.path), plan.steps)
    drops = [Drop(*line, reworded=False) for line in vanished_lines(before, after)]
    return plan._replace(drops=drops, unlinks=cut_off_notes(before, after))


def vet(plan: Plan) -> None:
    """Refuse a plan that would leave a line in no file, or a note out of reach, and does not say so."""
    if not plan.steps:
        return
    before, after = before_and_after(read_notes(plan.store.path), plan.steps)
    named = {(drop.file, drop.line): drop for drop in plan.drops}
    rewords = any(drop.reworded for drop in plan.drops)
    written = words_in(lines_of(*(after[name].text for name, _, new in plan.steps if new and rewords)))
    unnamed = []
    for file, number, text in vanished_lines(before, after):
        drop = named.get((file, number))
        if not drop or (drop.reworded and not words_in([text]) <= written):
            unnamed.append(f"{file}:{number}")
    if unnamed:
        raise Refused(f"this {plan.title} would leave {count(len(unnamed), 'line')} in no file: {some(unnamed)}", _HINT)
    if cut_off := [name for name in cut_off_notes(before, after) if name not in plan.unlinks]:
        raise Refused(f"after this {plan.title} nothing would lead to {some(cut_off)}", _HINT)
