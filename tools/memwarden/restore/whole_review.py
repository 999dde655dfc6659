"""Undo a review as one, although it applied several plans."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from memwarden.history.plans import Plan
from memwarden.history.records import Event
from memwarden.plans.apply import Mode, Outcome, as_one_review, preview_or_apply
from memwarden.restore.event import destination, restore_event
from memwarden.run import Run


def plans_of_its_review(run: Run, event: Event) -> list[Event]:
    """The last first. Any other event stands alone."""
    return list(map(run.history.events.get, run.history.answers.review_of(event.id)))


def last_in_each_store(plans: list[Event]) -> list[Event]:
    """Of a review's plans, the last first. Only these can be previewed, since the earlier ones depend on them."""
    return list({each.store.path: each for each in reversed(plans)}.values())


def undoing(run: Run, event: Event, force: bool = False) -> Callable[[], Plan]:
    return partial(restore_event, run, event, destination(run, event), force=force)


def undo_review(run: Run, plans: list[Event], mode: Mode, force: bool) -> Outcome:
    """Nothing is undone if a later edit is in the way in any store. A preview shows each store's last plan."""
    last_of_each = last_in_each_store(plans)
    outcomes = [preview_or_apply(run, undoing(run, each, force), "preview") for each in last_of_each]
    if mode == "apply":
        outcomes = [preview_or_apply(run, undoing(run, each, force), "apply") for each in plans]
        as_one_review(run, outcomes)
    elif earlier := [str(each.id) for each in plans if each not in last_of_each]:
        outcomes[-1].plan.remarks.append(f"The same review's earlier steps are undone too: event {', '.join(earlier)}.")
    return outcomes[0]._replace(others=outcomes[1:])
