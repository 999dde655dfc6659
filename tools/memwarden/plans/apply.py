"""What is done with a plan once it is made: it is previewed, applied or proposed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from memwarden.base.errors import Error, as_error
from memwarden.base.records import Json, to_json
from memwarden.base.words import numbered, some
from memwarden.history.closing import record_decisions
from memwarden.history.executor import apply_plan, recover, save_plan
from memwarden.history.gate import check_plan, returning_forgotten
from memwarden.history.plans import Plan
from memwarden.history.records import SavedPlan
from memwarden.history.rules.repeats import hash_of
from memwarden.memory.stores import Store
from memwarden.plans.omissions import without_the_banned
from memwarden.plans.summary import summary_of
from memwarden.purge.apply import finish_purge
from memwarden.run import Run

Mode = Literal["preview", "apply", "propose", "add"]  # add: apply if the plan only adds, else preview
PLANNED_AGAIN = ("fit", "repair")


class Outcome(NamedTuple):
    plan: Plan
    event: int | None = None  # if it was applied
    proposal: int | None = None  # if it was queued
    closed: Sequence[int] = ()  # the events that need no more review because of it
    others: Sequence[Outcome] = ()  # if it undoes a review, the same for that review's other plans

    def to_json(self) -> Json:
        done = {
            "applied": self.event is not None,
            "event": self.event,
            "proposal": self.proposal,
            "closed": list(self.closed),
        }
        others = {"others": to_json(self.others)} if self.others else {}
        return self.plan.to_json() | {"summary": summary_of(self.plan)} | done | others


class Refusal(NamedTuple):
    store: Store
    error: Error


class Outcomes(NamedTuple):
    plans: list[Outcome]
    refused: list[Refusal]


class Recovered(NamedTuple):
    recovered: list[str]
    ok: bool  # no plan is interrupted any more


def finish_interrupted(run: Run) -> list[str]:
    """Every command that writes does this first. Returns what there is to say of it."""
    said = recover(run.history, run.limits) if run.history.plans.running() else []
    return said + finish_purge(run)


def recover_all(run: Run) -> Recovered:
    said = finish_interrupted(run)
    return Recovered(said, ok=not run.history.plans.running() and not run.history.meta.unfinished_purge())


def _asks_the_same(proposal: SavedPlan, plan: Plan) -> bool:
    """A fit or a repair is planned again when its files change, so two with the same flags come to one."""
    return plan.title in PLANNED_AGAIN and (proposal.title, proposal.asked) == (plan.title, to_json(plan.asked))


def _does_the_same(proposal: SavedPlan, plan: Plan) -> bool:
    theirs = set(proposal.steps), proposal.merged, proposal.conflicts, to_json(proposal.decisions)
    return theirs == ({step.change for step in plan.steps}, plan.merged, plan.conflicts, to_json(plan.decisions))


def queue(run: Run, plan: Plan, reason: str | None, origin: str) -> int:
    """Keep a plan as a proposal, unless the very same one is there already. It replaces one that asks the same."""
    proposals = run.history.plans.proposals(plan.store)
    for proposal in proposals:
        if _does_the_same(proposal, plan):
            if origin != "timer":  # a person who asks again overrules their rejection; the timer does not
                run.history.plans.set_rejected(proposal, False)
            return proposal.id
    for proposal in proposals:
        if not proposal.rejected and _asks_the_same(proposal, plan):
            if origin == "timer" != proposal.origin:
                return proposal.id
            run.history.plans.delete(proposal)
    return save_plan(run.history, plan, origin, reason or plan.title).id


def withdraw_what_is_done(run: Run, plan: Plan) -> None:
    """The proposals that a plan has just carried out."""
    for proposal in run.history.plans.proposals(plan.store):
        if _does_the_same(proposal, plan) or _asks_the_same(proposal, plan):
            run.history.plans.delete(proposal)


def _with_doubts(run: Run, plan: Plan) -> Plan:
    """Whichever planner chose it, a version that is not exact never comes back as if it were."""
    inexact = run.history.snapshots.inexact(plan.store) if plan.steps else set()
    if not inexact:
        return plan

    def was_last_seen_in_part(name: str) -> bool:
        last = next((new for _, (_, _, new) in run.history.snapshots.trail(plan.store, name) if new), None)
        return last is not None and last.hash in inexact

    names = [
        name for name, _, new in plan.steps if new and (new.version.hash in inexact or was_last_seen_in_part(name))
    ]
    doubt = f"Not exact: transcripts show the last text of {some(names, 20)} only in part, or not for certain."
    return plan._replace(remarks=[*plan.remarks, doubt]) if names else plan


def finalised(run: Run, plan: Plan) -> Plan:
    """Return a plan that has just been made as it will be shown and applied: without what must not come back."""
    if plan.is_as_asked:
        revives = {*plan.revives, *map(hash_of, returning_forgotten(run.history, plan))}
        plan = plan._replace(revives=sorted(revives), named=sorted(revives) if plan.undoes else plan.named)
    return _with_doubts(run, without_the_banned(run.history, plan))


def applied(run: Run, plan: Plan, event: int | None, origin: str) -> Outcome:
    """Record what a plan has decided. `event` is its own, if it wrote anything."""
    event, closed, reopened = record_decisions(run.history, plan, event, origin)
    if reopened:
        plan.remarks.append(f"The questions of {numbered('event', reopened)} wait again: memwarden review")
    return Outcome(plan, event, closed=closed)


def preview_or_apply(
    run: Run, build: Callable[[], Plan], mode: Mode, reason: str | None = None, origin: str = "cli"
) -> Outcome:
    """Make a plan, then preview, apply or propose it. The caller holds the lock."""
    history = run.history
    recovered = finish_interrupted(run) if mode in ("apply", "add") else []
    plan = finalised(run, build())
    applies = mode == "apply" or (mode == "add" and plan.only_adds)
    shown = plan._replace(remarks=recovered + plan.remarks)
    if applies:
        event = apply_plan(history, run.limits, plan, origin) if plan.writes else None
        withdraw_what_is_done(run, plan)
        if not event and plan.exchanged is not None:
            history.meta.put_for_store(plan.store, "exchanged", plan.exchanged)
        return applied(run, shown, event, origin)
    if not plan.writes and not plan.lets_go:
        return Outcome(shown)
    check_plan(history, plan)
    return Outcome(shown, proposal=queue(run, plan, reason, origin) if mode == "propose" else None)


def as_one_review(run: Run, outcomes: Iterable[Outcome]) -> None:
    """From now on, to undo one of these plans is to undo them all."""
    run.history.answers.join([each.event for each in outcomes if each.event])


def preview_or_apply_each(
    run: Run, stores: Iterable[Store], build: Callable[[Store], Plan], mode: Mode, reason: str | None
) -> Outcomes:
    """One bad store stops nothing."""
    outcomes = Outcomes([], [])
    for store in stores:
        try:
            outcomes.plans.append(preview_or_apply(run, partial(build, store), mode, reason))
        except (Error, OSError) as error:
            outcomes.refused.append(Refusal(store, error if isinstance(error, Error) else as_error(error)))
    return outcomes
