"""What the user of a session has not yet been told. The timer's mark is another, and is left alone."""

from memwarden.base.paths import within
from memwarden.base.words import count
from memwarden.guard import phrases
from memwarden.guard.strandings import predecessor
from memwarden.history.recording import Reading
from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.run import Run


def _concerns(event: Event, store: Store) -> bool:
    is_its_agents = store.project and event.store.kind == "agent" and within(event.store.project or "", store.project)
    return event.store.path == store.path or bool(
        is_its_agents or (store.project and event.store.project == store.project)
    )


def _events(run: Run, store: Store) -> list[str]:
    waiting = [
        event for event in run.history.events.unreported("by_hook", alerting_only=True) if _concerns(event, store)
    ]
    if any(event.kind == "consolidation" for event in waiting):  # no check may have counted its cost yet
        from memwarden.history.losses import assess

        waiting = [assess(run.history, event) if event.kind == "consolidation" else event for event in waiting]
    run.history.events.mark_reported("by_hook", waiting)
    news = [f"{phrases.happening(event)} ({phrases.review_command(event)})" for event in waiting[-1:]]
    return [*news, f"{count(len(waiting) - 1, 'earlier event')} unreviewed"] if len(waiting) > 1 else news


def _cut(run: Run, store: Store, reading: Reading | None) -> list[str]:
    measure = reading.measure if reading else None
    cut_lines = measure.cut_lines if measure and measure.cut and run.limits.known else 0
    was_told = run.history.meta.of_store(store, "told cut")
    run.history.meta.put_for_store(store, "told cut", bool(cut_lines) or None)
    if cut_lines and not was_told:
        return [f"the index is cut, {count(cut_lines, 'line')} not loaded ({store.command('fit')})"]
    return []


def _predecessor(run: Run, store: Store, reading: Reading | None) -> list[str]:
    has_memory = reading and not reading.is_empty
    if has_memory or not store.project or run.history.meta.of_store(store, "told predecessor"):
        return []
    line = predecessor(run, store.project)
    run.history.meta.put_for_store(store, "told predecessor", bool(line) or None)
    return [line] if line else []


def news_for(run: Run, store: Store, reading: Reading | None) -> list[str]:
    """Each thing is returned once."""
    return [*_events(run, store), *_cut(run, store, reading), *_predecessor(run, store, reading)]
