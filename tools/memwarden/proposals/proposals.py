"""Plans that wait for a person."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import NotFound, Refused
from memwarden.base.records import Json, fields_of, from_fields, to_json
from memwarden.base.times import iso
from memwarden.base.words import some
from memwarden.history.executor import apply_plan, load_plan
from memwarden.history.gate import stale_files
from memwarden.history.lost_text import loss_of_event, note_hash, statement_hash
from memwarden.history.plans import Plan, Step
from memwarden.history.records import SavedPlan
from memwarden.index.fit import FitFlags, fit, needs_fitting
from memwarden.lint.repair import repair
from memwarden.memory.differences import Line
from memwarden.memory.stores import Store
from memwarden.plans.apply import Outcome, applied, finalised, finish_interrupted, queue
from memwarden.plans.omissions import without_the_banned
from memwarden.plans.summary import summary_of
from memwarden.run import Run

# The plans that need nothing but a store, by the name under which the page and the model ask for them.
UPKEEP: dict[str, Callable[[Run, Store], Plan]] = {
    "fit": lambda run, store: fit(run, store, FitFlags()),
    "repair": repair,
}


class Proposal(NamedTuple):
    id: int
    store: Store
    time: float
    title: str
    reason: str
    origin: str
    files: list[str]
    stale_files: list[str]  # those that have changed since it was made

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner() | {"time": iso(self.time), "stale": bool(self.stale_files)}


class Proposals(NamedTuple):
    proposals: list[Proposal]


class ProposedPlan(NamedTuple):
    proposal: Proposal
    plan: Plan
    let_go: Sequence[Line] = ()  # what nobody is asked about once it is applied; a note's lost entry has line 0

    def to_json(self) -> Json:
        more = {"summary": summary_of(self.plan), "let_go": to_json(self.let_go)}
        return self.plan.to_json() | more | self.proposal.to_json()


class Rejected(NamedTuple):
    rejected: int


def _planned_again(run: Run, saved: SavedPlan) -> Plan | None:
    """A full index is one that keeps changing, so a fit or a repair is never too late. Other plans are."""
    if not os.path.isdir(saved.store.path):  # it may only be out of sight
        return None
    with suppress(Refused, NotFound, OSError):
        if saved.asked is not None:
            return fit(run, saved.store, from_fields(FitFlags, saved.asked))
        if saved.title == "repair":
            return repair(run, saved.store)
    return None


def _proposed(run: Run, saved: SavedPlan) -> ProposedPlan:
    """Return it as it would be applied today, without what has been forgotten or purged since it was queued."""
    plan = load_plan(run.history, saved)
    if not (changed := stale_files(plan)):
        plan = without_the_banned(run.history, plan)
    elif again := _planned_again(run, saved):
        remark = f"This is planned again, since {some(changed)} changed."
        plan = finalised(run, again._replace(remarks=[remark, *again.remarks]))
    files, stale = [step.name for step in plan.steps], stale_files(plan)
    about = (saved.title, saved.reason or saved.title, saved.origin or "cli")
    return ProposedPlan(Proposal(saved.id, saved.store, saved.time, *about, files, stale), plan)


def list_proposals(run: Run, store: Store | None = None) -> Proposals:
    """One that has nothing left to do is withdrawn, and so is one that has come to do what an earlier one does."""
    proposals, listed = [], set()
    for saved in (saved for saved in run.history.plans.proposals(store) if not saved.rejected):
        proposal, plan, _ = _proposed(run, saved)
        undoing = plan._replace(steps=[Step(name, new, old) for name, old, new in plan.steps])
        is_done = bool(proposal.stale_files) and not plan.lets_go and not stale_files(undoing)
        if (plan.writes or plan.lets_go) and not is_done and (plan.fingerprint, plan.merged) not in listed:
            proposals.append(proposal)
            listed.add((plan.fingerprint, plan.merged))
        else:
            run.history.plans.delete(saved)
    return Proposals(proposals)


def _let_go_by(run: Run, plan: Plan) -> Iterator[Line]:
    for decision in (each for each in plan.decisions if each.let_go):
        loss = loss_of_event(run.history, run.history.events.get(decision.event), plan.store)
        hashes = set(map(bytes.fromhex, decision.let_go))
        statements = (each.statement for each in loss.statements.values())
        yield from (Line(each.file, each.line, each.text) for each in statements if statement_hash(each) in hashes)
        yield from (Line(name, 0, "its entry") for name in loss.unreachable if note_hash(name) in hashes)


def show_proposal(run: Run, number: int) -> ProposedPlan:
    proposed = _proposed(run, run.history.plans.waiting(number))
    return proposed._replace(let_go=list(_let_go_by(run, proposed.plan)))


def apply_proposal(run: Run, number: int) -> Outcome:
    recovered = finish_interrupted(run)
    saved = run.history.plans.waiting(number)
    proposal, plan, _ = _proposed(run, saved)
    shown = plan._replace(remarks=recovered + plan.remarks)
    if proposal.stale_files:
        message = f"proposal {number} is stale: {some(proposal.stale_files)} changed since"
        raise Refused(message, hint="reject it, and make the plan again")
    event = apply_plan(run.history, run.limits, plan, proposal.origin, replacing=saved) if plan.writes else None
    if not event:
        run.history.plans.delete(saved)
    return applied(run, shown, event, proposal.origin)


def reject_proposal(run: Run, number: int) -> Rejected:
    """The timer's are remembered, so that it does not make the same one again."""
    saved = run.history.plans.waiting(number)
    if saved.origin == "timer":
        run.history.plans.set_rejected(saved, True)
    else:
        run.history.plans.delete(saved)
    return Rejected(number)


def _fit_if_full(run: Run, store: Store) -> Plan | None:
    return fit(run, store, FitFlags()) if run.limits.known and needs_fitting(run, store) else None


def propose_upkeep(run: Run) -> list[int]:
    """Propose a repair and a fit for each store that needs one, in place of the timer's earlier proposals."""
    planners: dict[str, Callable[[Run, Store], Plan | None]] = {
        "lint has findings that can be repaired": repair,
        f"the index is at least {run.config.policy.full}% full": _fit_if_full,
    }
    current = []
    for store in run.stores():
        for reason, planner in planners.items():
            with suppress(Refused, OSError):  # the check reports what is wrong with such a store
                if (plan := planner(run, store)) and (plan := finalised(run, plan)).steps:
                    current.append(queue(run, plan, reason, "timer"))
    proposals = run.history.plans.proposals()
    for saved in proposals:
        if saved.origin == "timer" and saved.id not in current:
            run.history.plans.delete(saved)
    return [saved.id for saved in proposals if saved.id in current and not saved.rejected]
