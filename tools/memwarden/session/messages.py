"""What the user of a session has not yet been told. The timer's mark is another, and is left alone."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memwarden.base.files import decode_saved
from memwarden.base.findings import (
    FORGOTTEN,
    INDEX_CUT,
    NEWS_WAITING,
    PREDECESSOR,
    PROTECTION_FAILED,
    STRANDED,
    SYNC_FAILING,
    SYNC_HELD,
    Finding,
)
from memwarden.base.sync_state import load_sync_state
from memwarden.base.times import DAY
from memwarden.base.words import count, some
from memwarden.check.check import suspicious_findings
from memwarden.check.out_of_reach import concerns, in_words, mark_as_told, untold
from memwarden.check.sync import next_due, sync_findings
from memwarden.check.unloaded import predecessor
from memwarden.client.executable import release
from memwarden.client.limits import Limits
from memwarden.history.known import Audience
from memwarden.history.readings import Reading
from memwarden.history.records import Event
from memwarden.history.repository import History
from memwarden.memory.differences import lines_of
from memwarden.memory.links import targets_in
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import Measure
from memwarden.memory.overflow_lines import without_overflow_lines
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.report.causes import by_cause
from memwarden.run import Run
from memwarden.session.payloads import Payload

_NEWS_WAITS = 7 * DAY
_WARNS_OF_A_CUT = (2, 1, 358)  # by itself, as it starts in a terminal


class Message(NamedTuple):
    text: str
    mark_as_given: Callable[[History], None]  # only once it has been written, so that a killed hook swallows nothing


def _about_events(events: list[Event], parts: list[str]) -> Iterator[Message]:
    if events:
        yield Message("; ".join(parts), lambda history: history.events.mark_reported("by_hook", events))


def _notice(events: list[Event]) -> str:
    where = phrases.subjects(events)
    return f"{phrases.common_happening(events)}{f', in {where}' * bool(where)} ({phrases.review_command(events[0])})"


def new_losses(run: Run, store: Store) -> Iterator[Message]:
    waiting = [
        event for event in run.history.unreported("by_hook", alerting_only=True) if event.store.belongs_with(store)
    ]
    waiting = [event for event in waiting if event.has_lost]  # a consolidation may not have been judged yet
    causes = by_cause(waiting)
    parts = [_notice(events) for events in causes[-1:]]
    earlier = sum(map(len, causes[:-1]))
    return _about_events(waiting, parts + [f"{count(earlier, 'earlier event')} unreviewed"] * bool(earlier))


def _what_moved(run: Run, event: Event) -> str:
    """By the names of notes, and a count of other lines."""
    index = next(
        (change for _, change in run.history.snapshots.changes_of_event(event.id) if change.name == INDEX), None
    )
    if event.title != "fit" or not index:
        return ""
    old, new = (
        without_overflow_lines(decode_saved(run.history.copies.read(each) or b"")) for each in (index.old, index.new)
    )
    staying, stay = set(targets_in(new)), lines_of(new)
    notes = [name for name in dict.fromkeys(targets_in(old)) if name not in staying]
    others = sum(not targets_in(line) for line in lines_of(old) - stay)
    moved = [f"the entries of {some(notes, 4)}"] * bool(notes) + [count(others, "other line")] * bool(others)
    return f", moving {' and '.join(moved) or 'repeated entries'} to the overflow note"


def protections(run: Run, store: Store) -> Iterator[Message]:
    """The plans that hooks have applied."""
    done = [event for event in run.history.events.untold_plans("hook") if event.store.belongs_with(store)]
    parts = [
        f"{phrases.protection(event)}{_what_moved(run, event)} (undo: memwarden restore {event.id})"
        for event in done[-3:]
    ]
    return _about_events(
        done, parts + [f"{len(done) - 3} more before those (memwarden log --kind plan)"] * bool(done[3:])
    )


def _once(run: Run, text: str, found: Sequence[Finding], again_after: float = math.inf) -> Iterator[Message]:
    """Yield the text, unless a session has been told of all that it is about."""
    moments = (run.history.told.when("by_hook", each) for each in found)
    if any(not moment or not 0 <= time.time() - moment < again_after for moment in moments):
        yield Message(text, lambda history: history.told.note("by_hook", found))


def unwritable(run: Run, store: Store, reason: str) -> Iterator[Message]:
    text = f"protection could not act, because it {reason}"
    return _once(run, text, [PROTECTION_FAILED.found(text, store)], again_after=DAY)


def _about_the_cut(measure: Measure, limits: Limits, payload: Payload) -> str:
    notes = some(measure.cut_links, 4)
    has_been_warned = (
        payload.event == "SessionStart"
        and payload.host == "cli"
        and release(os.environ.get("AI_AGENT", "")) >= _WARNS_OF_A_CUT
    )
    if has_been_warned:
        return f"{'not loaded' if limits.known else 'probably cut'}: {notes or count(measure.cut_lines, 'line')}"
    how = f"the index is {'cut' if limits.known else 'probably cut'}, {count(measure.cut_lines, 'line')} not loaded"
    return ": ".join(filter(None, [how, notes]))


def _cut(run: Run, store: Store, reading: Reading | None, payload: Payload) -> Iterator[Message]:
    """At most once a day."""
    measure = reading.measure if reading else None
    if (
        not measure
        or not measure.cut
        or not (run.limits.known or run.limits.are_probable)
        or run.recalls_by_file(store)
    ):
        run.history.told.keep_only([INDEX_CUT.name], [store.path], [])
    else:
        text = f"{_about_the_cut(measure, run.limits, payload)} ({store.command('fit')})"
        yield from _once(run, text, [INDEX_CUT.found(text, store)], again_after=DAY)


def _predecessor(run: Run, store: Store, reading: Reading | None) -> Iterator[Message]:
    has_memory = reading and not reading.is_empty
    if has_memory or not store.project or run.history.told.when("by_hook", PREDECESSOR.found("", store)):
        return
    if text := predecessor(run, store):
        yield from _once(run, text, [PREDECESSOR.found(text, store)])


def _out_of_reach(run: Run, store: Store, reading: Reading | None) -> Iterator[Message]:
    """What checks and the weekly search have found, each thing once."""
    is_empty = not reading or reading.is_empty
    its = [each for each in untold(run.history) if concerns(each, store)]
    its = [each for each in its if not (is_empty and each.rule == STRANDED.name)]  # that has a message of its own
    for finding in its[:2]:
        yield Message(f"{in_words(finding)} (fix: {finding.remedy})", partial(mark_as_told, found=[finding]))


def untold_rewritings(history: History, store: Store, audience: Audience) -> list[Finding]:
    """Return where forgotten statements have been written again, as far as that audience has not heard of it."""
    places = history.meta.of_store(store, "written again") or []
    found = [FORGOTTEN.found("", store, file, line, target=hashed) for file, line, hashed in places]
    history.told.keep_only([FORGOTTEN.name], [store.path], found)
    return history.told.untold(audience, found)


def _written_again(run: Run, store: Store) -> Iterator[Message]:
    new = untold_rewritings(run.history, store, "by_hook")
    places = some([f"{each.file}:{each.line}" for each in new])
    return _once(run, f"a statement that was forgotten has been written again, in {places} (memwarden forget)", new)


def _about_sync(run: Run) -> Iterator[Message]:
    """Of any store, since a session in that one may never come."""
    found = [
        each for each in sync_findings(run.history, load_sync_state(run.config.state_dir)) if each.severity != "info"
    ]
    run.history.told.keep_only([SYNC_FAILING.name, SYNC_HELD.name], None, found)
    if new := run.history.told.untold("by_hook", found):
        more = f", and {len(new) - 1} more (memwarden sync)" if new[1:] else ""
        remedy = "" if new[0].remedy in new[0].message else f" ({new[0].remedy})"
        yield Message(f"{new[0].message}{more or remedy}", lambda history: history.told.note("by_hook", new))


def _about_news(run: Run, store: Store) -> Iterator[Message]:
    """What is suspicious is told at once, unless a notice has done that. Other news is, when it has waited a week."""
    history = run.history
    signs = [each for each in suspicious_findings(run) if each.store == store.path]
    unseen = (each for each in signs if not history.snapshots.is_watched(int(each.target or 0)))
    if new := history.told.untold("by_hook", unseen):
        text = f"{'; '.join(each.message for each in new[:2])} (memwarden review)"
        yield Message(text, lambda history: history.told.note("by_hook", new))
    oldest = history.pending.oldest_news(store)
    if oldest and time.time() - oldest >= _NEWS_WAITS:
        from memwarden.history.news import news_of  # most prompts do not need it

        finding = NEWS_WAITING.found("", store, target=str(int(oldest)))
        if not history.told.when("by_hook", finding) and (news := news_of(history, store)):
            text = f"for a week, {phrases.news(len(news))} (memwarden review)"
            yield Message(text, lambda history: history.told.note("by_hook", [finding]))


def next_message_due(run: Run, store: Store) -> float | None:
    """Return when there will be something to say although nothing has changed."""
    moments = [next_due(load_sync_state(run.config.state_dir))]
    if told := run.history.told.when("by_hook", INDEX_CUT.found("", store)):
        moments.append(told + DAY)
    if (oldest := run.history.pending.oldest_news(store)) and oldest + _NEWS_WAITS > time.time():
        moments.append(oldest + _NEWS_WAITS)
    return min(filter(None, moments), default=None)


def messages_for(run: Run, store: Store, reading: Reading | None, payload: Payload) -> list[Message]:
    return [
        *protections(run, store),
        *_cut(run, store, reading, payload),
        *_predecessor(run, store, reading),
        *_written_again(run, store),
        *_out_of_reach(run, store, reading),
        *_about_sync(run),
        *_about_news(run, store),
    ]
