"""What is done with a plan once it is made: it is previewed, applied or proposed."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from memwarden.base.records import Json
from memwarden.history.executor import apply_plan, recover, save_plan
from memwarden.history.plans import Plan
from memwarden.run import Run

Mode = Literal["preview", "apply", "propose", "add"]  # add: apply if the plan only adds, else preview


class Outcome(NamedTuple):
    plan: Plan
    event: int | None = None  # if it was applied
    proposal: int | None = None  # if it was queued

    def to_json(self) -> Json:
        return self.plan.to_json() | {"applied": self.event is not None, "event": self.event, "proposal": self.proposal}


class Recovered(NamedTuple):
    recovered: list[str]
    ok: bool  # no plan is interrupted any more


def finish_interrupted(run: Run) -> list[str]:
    """Every command that writes does this first. Returns what there is to say of it."""
    return recover(run.history, run.limits) if run.history.plans.running() else []


def recover_all(run: Run) -> Recovered:
    return Recovered(finish_interrupted(run), ok=not run.history.plans.running())


def queue(run: Run, plan: Plan, reason: str | None, origin: str) -> int:
    """Keep a plan as a proposal, unless the very same one is there already."""
    wanted = {step.change for step in plan.steps}
    for proposal in run.history.plans.proposals(plan.store):
        if (set(proposal.steps), proposal.merged, proposal.conflicts) == (wanted, plan.merged, plan.conflicts):
            if origin != "timer":  # a person who asks again overrules their rejection; the timer does not
                run.history.plans.set_rejected(proposal, False)
            return proposal.id
    return save_plan(run.history, plan, origin, reason or plan.title).id


def perform(run: Run, build: Callable[[], Plan], mode: Mode, reason: str | None = None, origin: str = "cli") -> Outcome:
    """Make a plan while the state is held, then preview, apply or propose it."""
    history = run.history
    recovered = finish_interrupted(run) if mode in ("apply", "add") else []
    plan = build()
    applies = mode == "apply" or (mode == "add" and plan.only_adds)
    shown = plan._replace(remarks=recovered + plan.remarks)
    if not plan.steps and not plan.merged:
        if applies and plan.exchanged is not None:
            history.meta.put_for_store(plan.store, "exchanged", plan.exchanged)
        return Outcome(shown)
    if applies:
        return Outcome(shown, event=apply_plan(history, run.limits, plan, origin))
    return Outcome(shown, proposal=queue(run, plan, reason, origin) if mode == "propose" else None)
