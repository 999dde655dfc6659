"""What the user of a session has not yet been told. The timer's mark is another, and is left alone."""

from __future__ import annotations

import time

from memwarden.base.paths import within
from memwarden.base.times import DAY
from memwarden.base.words import count
from memwarden.check.unloaded import predecessor
from memwarden.history.readings import Reading
from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.run import Run


def _is_about(event: Event, store: Store) -> bool:
    is_its_agents = store.project and event.store.kind == "agent" and within(event.store.project or "", store.project)
    is_its_projects = store.project and event.store.project == store.project
    return event.store.path == store.path or bool(is_its_agents or is_its_projects)


def _events(run: Run, store: Store) -> list[str]:
    if any(each.path == store.path for each in run.history.pending.stores_beyond("checked")):
        from memwarden.check.check import judge_stores

        judge_stores(run, store, reported_to=None)
    events = run.history.unreported("by_hook", alerting_only=True)
    waiting = [event for event in events if _is_about(event, store)]
    run.history.events.mark_reported("by_hook", waiting)
    messages = [f"{phrases.happening(event)} ({phrases.review_command(event)})" for event in waiting[-1:]]
    return [*messages, f"{count(len(waiting) - 1, 'earlier event')} unreviewed"] if len(waiting) > 1 else messages


def protections(run: Run, store: Store) -> list[str]:
    """The plans that hooks have applied."""
    done = [event for event in run.history.events.untold_plans("hook") if _is_about(event, store)]
    run.history.events.mark_reported("by_hook", done)
    messages = [f"{phrases.protection(event)} (undo: memwarden restore {event.id})" for event in done[-3:]]
    return [*messages, f"{len(done) - 3} more before those (memwarden log --kind plan)"] if done[3:] else messages


def cut_told_at(run: Run, store: Store) -> float | None:
    if run.history.meta.of_store(store, "told cut") is True:  # an earlier release did not say when
        run.history.meta.put_for_store(store, "told cut", time.time())
    told: float | None = run.history.meta.of_store(store, "told cut")
    return told


def _cut(run: Run, store: Store, reading: Reading | None) -> list[str]:
    """At most once a day."""
    measure, told = reading.measure if reading else None, cut_told_at(run, store)
    if not measure or not measure.cut or not run.limits.known:
        run.history.meta.put_for_store(store, "told cut", None)
        return []
    if told and 0 <= time.time() - told < DAY:
        return []
    run.history.meta.put_for_store(store, "told cut", time.time())
    return [f"the index is cut, {count(measure.cut_lines, 'line')} not loaded ({store.command('fit')})"]


def _predecessor(run: Run, store: Store, reading: Reading | None) -> list[str]:
    has_memory = reading and not reading.is_empty
    if has_memory or not store.project or run.history.meta.of_store(store, "told predecessor"):
        return []
    line = predecessor(run, store.project)
    run.history.meta.put_for_store(store, "told predecessor", bool(line) or None)
    return [line] if line else []


def messages_for(run: Run, store: Store, reading: Reading | None) -> list[str]:
    """Each thing is returned once."""
    return [
        *_events(run, store),
        *protections(run, store),
        *_cut(run, store, reading),
        *_predecessor(run, store, reading),
    ]
