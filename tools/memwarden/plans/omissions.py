"""Leave out of a plan what was forgotten or purged. The gate would refuse it, and the rest should not wait for that."""

from __future__ import annotations

from functools import partial

from memwarden.base.files import edited
from memwarden.base.words import count, some
from memwarden.history.cleaner import Purges
from memwarden.history.gate import is_a_purged_note, returning_forgotten, returning_purged
from memwarden.history.plans import Draft, Plan
from memwarden.history.repository import History
from memwarden.index.removal import take_out


def _with_edits(plan: Plan, draft: Draft, remark: str) -> Plan:
    rest = draft.plan(plan.title)
    return plan._replace(
        steps=rest.steps,
        drops=rest.drops,
        unlinks=rest.unlinks,
        rearranges=rest.rearranges,
        remarks=[*plan.remarks, remark],
    )


def _without_the_forgotten(history: History, plan: Plan) -> Plan:
    returning = {(each.file, each.key) for each in returning_forgotten(history, plan)}
    if not returning:
        return plan
    draft = Draft.after(plan)
    take_out(draft, {name for name, _ in returning}, lambda each: (each.file, each.key) in returning)
    return _with_edits(plan, draft, f"Left out, having been forgotten: {count(len(returning), 'statement')}.")


def _without_the_purged(history: History, plan: Plan) -> Plan:
    """Text that a person has only just given is not altered: the gate refuses it, and they can reword it."""
    purges = Purges(history)
    is_dictated = plan.is_as_asked and not plan.keeps_dates
    if is_dictated or not (steps := returning_purged(purges, plan)):
        return plan
    draft = Draft.after(plan)
    for step in steps:
        if is_a_purged_note(purges, plan, step):
            draft.leave(step.name)
        elif step.new:
            cleaned = edited(step.new.data, partial(purges.without_the_purged, plan.store, step.name))
            draft.put_version(step.name, step.new._replace(data=cleaned))
    names = some([purges.name_for(step.name) for step in steps])
    return _with_edits(plan, draft, f"Left out, having been purged: text for {names}.")


def without_the_banned(history: History, plan: Plan) -> Plan:
    """Return the plan with a remark for what it leaves out, whichever planner would have brought that back."""
    return _without_the_forgotten(history, _without_the_purged(history, plan)) if plan.steps else plan
