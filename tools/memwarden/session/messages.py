"""What the user of a session has not yet been told. The timer's mark is another, and is left alone."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memwarden.base.paths import within
from memwarden.base.times import DAY
from memwarden.base.words import count
from memwarden.check.unloaded import predecessor
from memwarden.history.readings import Reading
from memwarden.history.records import Event
from memwarden.history.repository import History
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.report.causes import by_cause
from memwarden.run import Run


class Message(NamedTuple):
    text: str
    mark_as_given: Callable[[History], None]  # only once it has been written, so that a killed hook swallows nothing


def _is_about(event: Event, store: Store) -> bool:
    is_its_agents = store.project and event.store.kind == "agent" and within(event.store.project or "", store.project)
    is_its_projects = store.project and event.store.project == store.project
    return event.store.path == store.path or bool(is_its_agents or is_its_projects)


def _about_events(events: list[Event], parts: list[str]) -> Iterator[Message]:
    if events:
        yield Message("; ".join(parts), lambda history: history.events.mark_reported("by_hook", events))


def _notice(events: list[Event]) -> str:
    where = phrases.subjects(events)
    return f"{phrases.common_happening(events)}{f', in {where}' * bool(where)} ({phrases.review_command(events[0])})"


def _losses(run: Run, store: Store) -> Iterator[Message]:
    waiting = [event for event in run.history.unreported("by_hook", alerting_only=True) if _is_about(event, store)]
    causes = by_cause(waiting)
    parts = [_notice(events) for events in causes[-1:]]
    earlier = sum(map(len, causes[:-1]))
    return _about_events(waiting, parts + [f"{count(earlier, 'earlier event')} unreviewed"] * bool(earlier))


def protections(run: Run, store: Store) -> Iterator[Message]:
    """The plans that hooks have applied."""
    done = [event for event in run.history.events.untold_plans("hook") if _is_about(event, store)]
    parts = [f"{phrases.protection(event)} (undo: memwarden restore {event.id})" for event in done[-3:]]
    return _about_events(
        done, parts + [f"{len(done) - 3} more before those (memwarden log --kind plan)"] * bool(done[3:])
    )


def _is_within_a_day(moment: float | None) -> bool:
    return bool(moment and 0 <= time.time() - moment < DAY)


def unwritable(run: Run, store: Store, reason: str) -> Iterator[Message]:
    """At most once a day."""
    if not _is_within_a_day(run.history.meta.of_store(store, "told unwritable")):
        text = f"protection could not act, because it {reason}"
        yield Message(text, lambda history: history.meta.put_for_store(store, "told unwritable", time.time()))


def cut_told_at(run: Run, store: Store) -> float | None:
    if run.history.meta.of_store(store, "told cut") is True:  # an earlier release did not say when
        run.history.meta.put_for_store(store, "told cut", time.time())
    told: float | None = run.history.meta.of_store(store, "told cut")
    return told


def _cut(run: Run, store: Store, reading: Reading | None) -> Iterator[Message]:
    """At most once a day."""
    measure = reading.measure if reading else None
    if not measure or not measure.cut or not run.limits.known:
        run.history.meta.put_for_store(store, "told cut", None)
    elif not _is_within_a_day(cut_told_at(run, store)):
        text = f"the index is cut, {count(measure.cut_lines, 'line')} not loaded ({store.command('fit')})"
        yield Message(text, lambda history: history.meta.put_for_store(store, "told cut", time.time()))


def _predecessor(run: Run, store: Store, reading: Reading | None) -> Iterator[Message]:
    has_memory = reading and not reading.is_empty
    if has_memory or not store.project or run.history.meta.of_store(store, "told predecessor"):
        return
    if text := predecessor(run, store.project):
        yield Message(text, lambda history: history.meta.put_for_store(store, "told predecessor", True))


def messages_for(run: Run, store: Store, reading: Reading | None) -> list[Message]:
    return [
        *_losses(run, store),
        *protections(run, store),
        *_cut(run, store, reading),
        *_predecessor(run, store, reading),
    ]
