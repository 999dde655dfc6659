"""A check's report, with each store's growth for plotting."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from memwarden.base.records import Json, fields_of
from memwarden.base.times import DAY, HOUR
from memwarden.guard.check import check
from memwarden.guard.growth import Point, growth
from memwarden.guard.reports import Report, StoreReport
from memwarden.history.records import EventFilter
from memwarden.memory.stores import Store
from memwarden.run import Run

DAYS = 90


class Mark(NamedTuple):
    id: int
    time: float


class Trend(NamedTuple):
    growth: list[Point]
    consolidations: list[Mark]


class Overview(NamedTuple):
    report: Report
    trends: dict[str, Trend]  # by store

    def entry_json(self, entry: StoreReport) -> Json:
        return entry.to_json() | fields_of(self.trends[entry.store.path])

    def to_json(self) -> Json:
        return self.report._replace(stores=[]).to_json() | {
            "status": self.report.status,
            "stores": list(map(self.entry_json, self.report.stores)),
        }


def _thinned(points: list[Point]) -> Iterator[Point]:
    """Of each hour, the highest and the last."""
    for _, group in groupby(points, lambda point: point[0] // HOUR):
        hour = list(group)
        yield from dict.fromkeys([max(reversed(hour), key=lambda point: point[1]), hour[-1]])


def overview(run: Run, only: Store | None = None) -> Overview:
    """Nothing is marked as reported here, so a store is urgent for as long as an event of it is unreviewed."""
    report, now = check(run, only, unreviewed_is_urgent=True), time.time()
    points = growth(run.history, run.limits, DAYS)
    start = now - DAYS * DAY
    carried_in = {path: [(start, run.limits.fill(*size))] for path, _, *size in run.history.sizes.before(start)}
    marks: dict[str, list[Mark]] = {}
    recent = EventFilter(only, kind="consolidation", since=start)
    for number, _, moment, path in reversed(run.history.events.outline(recent)):
        marks.setdefault(path, []).append(Mark(number, moment))

    def trend(entry: StoreReport) -> Trend:
        past = [*carried_in.get(entry.store.path, ()), *_thinned(points.get(entry.store.path, []))]
        current = [(now, entry.fill)] if entry.measure else []
        return Trend([*past, *current], marks.get(entry.store.path, []))

    return Overview(report, {entry.store.path: trend(entry) for entry in report.stores})
