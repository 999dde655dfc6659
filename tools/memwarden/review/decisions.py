"""The plan that carries out a person's answers in one store."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from memwarden.base.errors import NotFound, Usage
from memwarden.base.words import count, numbered, some
from memwarden.events.event import lost_by
from memwarden.history.lost_text import Loss, note_hash, statement_hash
from memwarden.history.plans import Draft, Plan
from memwarden.history.records import Decision, Event
from memwarden.memory.stores import Store
from memwarden.restore.lost import Chosen, bring_back, identities_written
from memwarden.restore.pointers import finished
from memwarden.review.ack import with_one_cause
from memwarden.review.passages import Passage
from memwarden.review.review import review_of
from memwarden.run import Run


class Answers(NamedTuple):
    event: Event
    bring_back: list[Passage]
    let_go: list[Passage]


def answers_by_id(run: Run, event: Event, bring_back: Sequence[str], let_go: Sequence[str]) -> Answers:
    events = [each for each in with_one_cause(run, event) if each.store.path == event.store.path]
    passages = {passage.id: passage for passage in review_of(run, events).passages if passage.event == event.id}
    if both := sorted({*bring_back} & {*let_go}):
        raise Usage(f"{some(both)} cannot both come back and be let go", hint="name each passage once")
    if unknown := [each for each in (*bring_back, *let_go) if each not in passages]:
        raise NotFound(f"{some(unknown)}: no undecided passage of event {event.id}", hint="review lists those that are")
    return Answers(event, [passages[each] for each in bring_back], [passages[each] for each in let_go])


def _chosen(event: Event, loss: Loss, passages: Sequence[Passage], but: Collection[str] = ()) -> Chosen:
    """What has come back by itself while the person was reading is left out."""
    identities = {each for passage in passages for each in passage.identities if each not in but}
    numbers = {number for number, each in loss.statements.items() if each.statement.identity in identities}
    notes = [passage.file for passage in passages if not passage.statements and passage.file in loss.unreachable]
    return Chosen(event, loss, numbers, notes)


def _amount(chosen: Sequence[Chosen]) -> str:
    statements, entries = sum(len(each.numbers) for each in chosen), sum(len(each.notes) for each in chosen)
    return some([count(number, noun) for number, noun in ((statements, "statement"), (entries, "entry")) if number])


def plan_of(run: Run, store: Store, answers: Sequence[Answers], first: Plan | None = None) -> Plan:
    """If `first` is given, the plan does that too, and what that brings back is not let go."""
    draft, decisions = (Draft.after(first), list(first.decisions)) if first else (Draft(store), [])
    returning, leaving = [], []
    in_files = identities_written(draft)
    for event, wanted, unwanted in answers:
        loss = lost_by(run, event, store)
        returning.append(back := _chosen(event, loss, wanted))
        leaving.append(gone := _chosen(event, loss, unwanted, but=in_files))
        if back.numbers or back.notes:
            bring_back(run, draft, back)
        hashes = [*(statement_hash(loss.statements[n].statement) for n in gone.numbers), *map(note_hash, gone.notes)]
        is_all = {*back.numbers, *gone.numbers, *back.notes, *gone.notes} == {*loss.statements, *loss.unreachable}
        accepts = event.revision if is_all and not draft.conflicts else 0
        decisions.append(Decision(event.id, sorted(each.hex() for each in hashes), accepts))
    done = [
        f"{verb} {amount}"
        for verb, its in (("brings back", returning), ("lets go of", leaving))
        if (amount := _amount(its))
    ]
    draft.remarks[:0] = [f"This {', and '.join(done)}."] if done else []
    events = numbered("event", [each.event.id for each in answers], 3)
    plan = finished(draft, run.limits, f"review of {events}", unlinkable=first.unlinks if first else ())
    return plan._replace(decisions=decisions)
