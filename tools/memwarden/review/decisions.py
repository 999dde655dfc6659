"""The plan that carries out a person's answers in one store."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memwarden.base.errors import NotFound, Usage
from memwarden.base.words import count, numbered, shortened, some
from memwarden.events.event import lost_by
from memwarden.history.lost_text import Loss
from memwarden.history.news import news_of
from memwarden.history.plans import Draft, Plan
from memwarden.history.records import Decision, Event
from memwarden.memory.stores import Store
from memwarden.restore.lost import Chosen, bring_back, identities_written
from memwarden.restore.pointers import finished
from memwarden.review.ack import with_one_cause
from memwarden.review.passages import Passage
from memwarden.review.review import is_shown_by, review_of
from memwarden.run import Run

_LISTED = 20  # passages that are let go


class Answers(NamedTuple):
    event: Event
    bring_back: list[Passage]  # in place of what has replaced them, if anything has
    keep_both: list[Passage]
    let_go: list[Passage]

    @staticmethod
    def none_yet(event: Event) -> Answers:
        return Answers(event, [], [], [])

    @property
    def passages(self) -> list[Passage]:
        return [*self.bring_back, *self.keep_both, *self.let_go]


def undecided_passages(run: Run, event: Event) -> list[Passage]:
    events = [each for each in with_one_cause(run, event) if each.store.path == event.store.path]
    return [passage for passage in review_of(run, events).passages if passage.event == event.id]


def answers_by_id(
    run: Run, event: Event, bring_back: Sequence[str], keep_both: Sequence[str], let_go: Sequence[str]
) -> Answers:
    passages = {passage.id: passage for passage in undecided_passages(run, event)}
    named = [*dict.fromkeys(bring_back), *dict.fromkeys(keep_both), *dict.fromkeys(let_go)]
    if twice := sorted({each for each in named if named.count(each) > 1}):
        raise Usage(f"{some(twice)} cannot have two answers", hint="name each passage once")
    if unknown := [each for each in named if each not in passages]:
        raise NotFound(f"{some(unknown)}: no undecided passage of event {event.id}", hint="review lists those that are")
    return Answers(event, *([passages[each] for each in ids] for ids in (bring_back, keep_both, let_go)))


def _chosen(event: Event, loss: Loss, passages: Iterable[Passage], but: Collection[str] = ()) -> Chosen:
    """What has come back by itself while the person was reading is left out."""
    passages = list(passages)
    identities = {each for passage in passages for each in passage.identities if each not in but}
    numbers = {number for number, each in loss.statements.items() if each.statement.identity in identities}
    notes = [passage.file for passage in passages if not passage.lost and passage.file in loss.unreachable]
    return Chosen(event, loss, numbers, notes)


def _in_place(draft: Draft, answers: Answers, loss: Loss, staying: Collection[tuple[str, str]]) -> set[int]:
    """Only the very text that the person saw goes, and none that another answer keeps."""
    numbers = {each.statement.identity: number for number, each in loss.statements.items()}
    in_place: set[int] = set()
    for passage in (each for each in answers.bring_back if each.replacement and not each.is_a_piece):
        its = {numbers[identity] for identity in passage.identities if identity in numbers}
        shown = {(each.file, each.key) for each in passage.replacing}
        replacements = {loss.statements[number].replacement for number in its}
        today = {(each.file, each.key) for replacement in filter(None, replacements) for each in replacement.new}
        if today <= shown and shown.isdisjoint(staying):
            in_place |= its
        else:
            why = "another answer keeps that" if today <= shown else "that has changed since you saw it"
            draft.remarks.append(f"“{shortened(passage.lead, 60)}” comes back beside the new text, since {why}.")
    return in_place


def _amount(chosen: Sequence[Chosen]) -> str:
    statements, entries = sum(len(each.numbers) for each in chosen), sum(len(each.notes) for each in chosen)
    return some([count(number, noun) for number, noun in ((statements, "statement"), (entries, "entry")) if number])


def what_is_let_go(answers: Iterable[Answers]) -> list[str]:
    """For a preview."""
    passages = [passage for each in answers for passage in each.let_go]
    lines = [f"Lets go, in {each.file}: “{shortened(each.lead, 100)}”" for each in passages[:_LISTED]]
    return [*lines, f"Lets go of {count(len(passages) - _LISTED, 'more passage')}."] if passages[_LISTED:] else lines


def plan_of(run: Run, store: Store, answers: Sequence[Answers], first: Plan | None = None) -> Plan:
    """If `first` is given, the plan does that too, and what that brings back is not let go."""
    draft, decisions = (Draft.after(first), list(first.decisions)) if first else (Draft(store), [])
    returning, leaving = [], []
    in_files = identities_written(draft)
    kept = [passage for each in answers for passage in (*each.keep_both, *each.let_go)]
    staying = {(each.file, each.key) for passage in kept for each in passage.replacing}
    for its in answers:
        event, loss = its.event, lost_by(run, its.event, store)
        back = _chosen(event, loss, [*its.bring_back, *its.keep_both], but=in_files)
        in_place = _in_place(draft, its, loss, staying) & set(back.numbers)
        whole = (each for each in (*its.bring_back, *its.keep_both) if each.replacement and not each.is_a_piece)
        beside = set(_chosen(event, loss, whole, but=in_files).numbers) - in_place
        back = back._replace(in_place=in_place, beside=beside)
        gone, written = _chosen(event, loss, its.let_go, but=in_files), _chosen(event, loss, its.passages)
        if back.numbers or back.notes:
            bring_back(run, draft, back)
        is_all = {*written.numbers, *written.notes} == {*loss.statements, *loss.unreachable}
        accepts = event.revision if is_all and not draft.conflicts else 0
        decisions.append(Decision(event.id, gone.hashes, accepts, back.hashes))
        returning.append(back)
        leaving.append(gone)
    done = [
        f"{verb} {amount}"
        for verb, its in (("brings back", returning), ("lets go of", leaving))
        if (amount := _amount(its))
    ]
    draft.remarks[:0] = [f"This {', and '.join(done)}."] if done else []
    events = numbered("event", [each.event.id for each in answers], 3)
    plan = finished(draft, run.limits, f"review of {events}", unlinkable=first.unlinks if first else ())
    news = news_of(run.history, store) if staying else []
    seen = [key for each in news if is_shown_by(each, staying) for key in each.keys]
    return plan._replace(decisions=decisions, answers_news=seen)
