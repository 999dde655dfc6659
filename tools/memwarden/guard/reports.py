"""What a check found, put together as the report that `--json` prints."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import Json
from memwarden.base.times import iso
from memwarden.client.limits import Limits
from memwarden.guard import findings as found
from memwarden.history import events
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store, Survey

URGENCY = ("ok", "unknown", "warn", "alert")
_STATUS = {"error": "alert", "warning": "warn", "info": "ok"}


class Examined(NamedTuple):
    store: Store
    notes: int
    measure: Measure | None
    findings: list[Finding]


def entry_of(examined: Examined, limits: Limits, config: Config) -> Json:
    store, notes, index, findings = examined
    if index:
        findings = [*found.size_findings(store, index, limits, config), *found.shape_findings(store, index), *findings]
    return {
        "path": store.path,
        "kind": store.kind,
        "project": store.project,
        "status": _worst("ok" if limits.known else "unknown", findings),
        "notes": notes,
        "index": index and index._asdict() | {"fill": round(limits.fill(index.lines, index.units), 6)},
        "full_in_days": None,
        "findings": [finding._asdict() for finding in findings],
    }


def _worst(status: str, findings: Iterable[Finding]) -> str:
    return max([status, *(_STATUS[finding.severity] for finding in findings)], key=URGENCY.index)


def report_of(limits: Limits, around: Survey, config: Config, entries: list[Json], news: list[Json]) -> Json:
    problems = [*config.problems, *around.settings.problems]
    for drift in limits.drift:
        message = f"this client loads indexes in a new way: {drift}"
        problems.append(Finding("loader-drift", "warning", message, "upgrade memwarden; its measures may be off"))
    alerted = {event["store"] for event in news if event["kind"] in events.ALERTING}
    for entry in entries:
        entry["status"] = "alert" if entry["path"] in alerted else entry["status"]
    entries.sort(key=lambda e: (-URGENCY.index(e["status"]), -(e["index"] or {}).get("fill", 0), e["path"]))
    statuses = ["alert" if alerted else "ok", "ok" if limits.known else "unknown", *(e["status"] for e in entries[:1])]
    return {
        "schema": 1,
        "status": _worst(max(statuses, key=URGENCY.index), problems),
        "time": iso(time.time()),
        **limits.to_json(),
        "dream": around.dream,
        "stores": entries,
        "empty_stores": 0,
        "out_of_sight": [],
        "events": news,
        "unreviewed": [],
        "findings": [problem._asdict() for problem in problems],
    }


def add_finding(report: Json, finding: Finding) -> None:
    report["findings"].append(finding._asdict())
    report["status"] = _worst(report["status"], [finding])
