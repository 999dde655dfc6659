"""A report's facts in words, for the terminal, notifications, hooks and the page alike."""

from __future__ import annotations

from memwarden.base.jsonfile import Json
from memwarden.base.times import ago
from memwarden.memory.stores import label

_SOURCES = {"binary": "read from it", "probe": "probed", "recorded": "recorded", "configured": "configured"}


def store_label(entry: Json) -> str:
    return label(entry["path"], entry["kind"], entry["project"])


def event_label(event: Json) -> str:
    return label(event["store"], event["store_kind"], event["project"])


def amounts(limits: Json) -> str:
    return f"{limits['lines']:,} lines, " + (f"{limits['units']:,} units" if limits["units"] else "of any size")


def limits_phrase(report: Json) -> str:
    limits, version = report["limits"], report["client"]["version"]
    if limits["assumed"]:
        return f"limits unknown, {amounts(limits)} assumed"
    return f"Claude Code{f' {version}' if version else ''} loads {amounts(limits)} ({_SOURCES[limits['source']]})"


def fullness(index: Json, limits: Json) -> str:
    """The value beside the limit that it is closest to."""
    by_size = limits["units"] and index["units"] / limits["units"] > index["lines"] / limits["lines"]
    unit = "units" if by_size else "lines"
    return f"{index[unit]:,}/{limits[unit]:,} {unit}"


def counts(event: Json) -> str:
    parts = [f"{len(event[key]):,} {key}" for key in ("removed", "added", "changed", "renamed") if event[key]]
    if event["before"]["lines"] and event["after"]["lines"] == 0:
        parts.append("the index is empty")
    return ", ".join(parts) or "no file changed"


def happening(event: Json) -> str:
    """`consolidated 3 h ago: 4 removed, 1 added`."""
    verbs = {"consolidation": "consolidated", "loss": "lost memory", "change": "changed", "plan": event["title"]}
    return (
        f"{verbs[event['kind']]} {ago(event['time'])}{', interrupted' if event['interrupted'] else ''}: {counts(event)}"
    )
