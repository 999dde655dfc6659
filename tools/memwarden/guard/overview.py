"""A check's report, with each store's growth for plotting."""

import time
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


def overview(run: Run, only: Store | None = None) -> Overview:
    """Nothing is marked as reported here, so a store is urgent for as long as an event of it is unreviewed."""
    report, now = check(run, only, unreviewed_is_urgent=True), time.time()
    points = growth(run.history, run.limits, DAYS)
    marks: dict[str, list[Mark]] = {}
    recent = EventFilter(only, kind="consolidation", since=now - DAYS * DAY)
    for number, _, moment, path in reversed(run.history.events.outline(recent)):
        marks.setdefault(path, []).append(Mark(number, moment))

    def trend(entry: StoreReport) -> Trend:
        hourly = {moment // HOUR: (moment, fill) for moment, fill in points.get(entry.store.path, ())}
        current = [(now, entry.fill)] if entry.measure else []
        return Trend([*hourly.values(), *current], marks.get(entry.store.path, []))

    return Overview(report, {entry.store.path: trend(entry) for entry in report.stores})
