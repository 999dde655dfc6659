"""A check's report, with each store's growth for plotting."""

import time

from memwarden.base.config import Config
from memwarden.base.jsonfile import Json
from memwarden.base.times import DAY
from memwarden.client.limits import find_limits
from memwarden.guard.check import examine_all
from memwarden.guard.reports import URGENCY
from memwarden.history.access import open_history
from memwarden.history.growth import growth

DAYS = 90


def overview(config: Config, store: str | None = None) -> Json:
    """Nothing is marked as reported here, so a store is urgent for as long as an event of it is unreviewed."""
    limits, now = find_limits(config), time.time()
    with open_history(config) as state:
        report = examine_all(state, config, limits, store)
        points = growth(state, limits, DAYS)
        query = "SELECT path, events.id, time FROM events JOIN stores ON stores.id = store"
        query += " WHERE events.kind = ? AND time > ?"
        marks: dict[str, list[Json]] = {}
        for path, event, moment in state.rows(query, "consolidation", now - DAYS * DAY):
            marks.setdefault(path, []).append({"id": event, "time": moment})
    waiting = {event["store"] for event in report["unreviewed"]}
    for entry in report["stores"]:
        hourly = {moment // 3600: (moment, fill) for moment, fill in points.get(entry["path"], ())}
        entry["growth"] = [*hourly.values(), *([(now, entry["index"]["fill"])] if entry["index"] else [])]
        entry["consolidations"] = marks.get(entry["path"], [])
        entry["status"] = "alert" if entry["path"] in waiting else entry["status"]
    report["stores"].sort(key=lambda entry: -URGENCY.index(entry["status"]))
    return report
