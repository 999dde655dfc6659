"""Looking through history: the log, its table of contents, and which event is the last."""

from __future__ import annotations

import re
import time
from collections import Counter
from typing import NamedTuple

from memwarden.base.errors import NotFound, Usage
from memwarden.base.records import Json, fields_of
from memwarden.check.check import check
from memwarden.history.records import ALERTING, Event, EventFilter
from memwarden.memory.stores import Store
from memwarden.run import Run

# The levels of the table of contents: what a node's name looks like, and how it is made from a time.
_LEVELS = (
    ("", ""),
    (r"\d{4}", "%Y"),
    (r"\d{4}-\d\d", "%Y-%m"),
    (r"\d{4}-\d\d-W\d\d", "%Y-%m-W%V"),
    (r"\d{4}-\d\d-\d\d", "%Y-%m-%d"),
)


class Log(NamedTuple):
    events: list[Event]
    total: int
    page: int
    pages: int


class Child(NamedTuple):
    node: str
    events: int
    kinds: dict[str, int]


class Contents(NamedTuple):
    node: str
    children: list[Child]
    log: Log  # it lists events only under a day

    def to_json(self) -> Json:
        return fields_of(self.log) | fields_of(self, without=("log",))


def _completed(run: Run, chosen: EventFilter) -> EventFilter:
    """A store's log includes the stores that it took in. A file that is given by its path is a name in its store."""
    chosen = chosen._replace(predecessors=run.history.events.merged_from(chosen.store) if chosen.store else ())
    if chosen.file and chosen.file.startswith("/"):
        for store in [chosen.store] if chosen.store else run.stores(emptied=True):
            if chosen.file.startswith(f"{store.path}/"):
                return chosen._replace(store=store, file=chosen.file.removeprefix(f"{store.path}/"))
    return chosen


def _pages(total: int, limit: int) -> int:
    return -(-total // limit)


def listed(run: Run, chosen: EventFilter, limit: int = 20, page: int = 1) -> Log:
    """Events, the last recorded first."""
    chosen = _completed(run, chosen)
    total, skipping = run.history.events.count(chosen), (page - 1) * limit
    events = run.history.events.newest(chosen, limit, skipping) if skipping < total else []
    return Log(events, total, page, _pages(total, limit))


def log(run: Run, chosen: EventFilter, limit: int = 20, page: int = 1) -> Log:
    run.mark_shown((found := listed(run, chosen, limit, page)).events)
    return found


def contents(run: Run, chosen: EventFilter, node: str, limit: int = 20, page: int = 1) -> Contents:
    """What is under a node: years under none, then months, weeks, days, and under a day its events."""
    node = node.upper()
    level = next((at for at, (shape, _) in enumerate(_LEVELS) if re.fullmatch(shape, node)), None)
    if level is None:
        raise Usage(f"{node} is not a node", hint="nodes look like 2026, 2026-03, 2026-03-W10 and 2026-03-04")

    def node_of(moment: float, depth: int) -> str:
        return time.strftime(_LEVELS[depth][1], time.localtime(moment))

    outline = run.history.events.outline(_completed(run, chosen))
    under = [(number, kind, moment) for number, kind, moment, _ in outline if node_of(moment, level) == node]
    if level == len(_LEVELS) - 1:
        events = [run.history.events.get(number) for number, _, _ in under[(page - 1) * limit : page * limit]]
        run.mark_shown(events)
        return Contents(node, [], Log(events, len(under), page, _pages(len(under), limit)))
    children: dict[str, Counter[str]] = {}
    for _, kind, moment in sorted(under, key=lambda event: -event[2]):
        children.setdefault(node_of(moment, level + 1), Counter())[kind] += 1
    rows = [Child(child, sum(kinds.values()), dict(kinds)) for child, kinds in children.items()]
    return Contents(node, rows, Log([], len(under), 1, 1))


def event_number(run: Run, given: str, store: Store | None, *, that_lost: bool = False) -> int:
    """A number, or `last`. To list or restore what was lost, that is the last consolidation or loss, if any."""
    if given.isdecimal() and len(given) <= 18:
        return int(given)
    if given != "last":
        raise Usage(f"{given!r} is neither an event's number nor `last`", hint="`memwarden log` lists the events")
    check(run, store)  # or the next command, which records what has happened, would mean another
    chosen = _completed(run, EventFilter(store))
    that_alert = [
        each for kind in ALERTING if that_lost for each in run.history.events.newest(chosen._replace(kind=kind), 1, 0)
    ]
    if not (events := that_alert or run.history.events.newest(chosen, 1, 0)):
        raise NotFound("there is no event yet", hint="a check or a hook records what changes from now on")
    return max(events, key=lambda event: (not event.source or event.unreviewed, event.id)).id
