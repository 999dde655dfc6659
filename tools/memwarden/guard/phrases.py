"""A report's facts in words, for the terminal, notifications, hooks and the page alike."""

from memwarden.base.jsonfile import Json
from memwarden.base.times import ago
from memwarden.base.words import count
from memwarden.history.events import ALERTING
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


def event_kind(event: Json) -> str:
    return f"{event['title'] or event['kind']}{', interrupted' if event['interrupted'] else ''}"


def event_title(event: Json) -> str:
    return f"{sentence(event_kind(event))} (event {event['id']})"


def percent(index: Json) -> int:
    """Rounded down, so that an index at 89.9% does not seem to have reached 90."""
    return int(round(100 * index["fill"], 3))


def sentence(text: str) -> str:
    """A message with a capital, unless it starts with a name."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].rstrip(":,").isalpha() else text


def verdict(report: Json) -> str:
    stores = {entry["path"] for entry in report["stores"]} | {event["store"] for event in report["unreviewed"]}
    urgent = {entry["path"] for entry in report["stores"] if entry["status"] == "alert"}
    urgent |= {event["store"] for event in report["events"] if event["kind"] in ALERTING}
    warned = sum(entry["status"] == "warn" for entry in report["stores"])
    if urgent:
        return f"{len(urgent)} of {count(len(stores), 'store')} need{'s' * (len(urgent) == 1)} attention"
    if not stores:
        return "No store holds any memory yet"
    if warned:
        return f"{count(len(stores), 'store')}, {warned} with a warning"
    if report["limits"]["assumed"] or report["unreviewed"]:
        return f"{count(len(stores), 'store')} checked"
    return f"{count(len(stores), 'store')} {'is' if len(stores) == 1 else 'are'} fine"


def forecast(entry: Json) -> str:
    return f"full in about {count(entry['full_in_days'], 'day')}" if entry["full_in_days"] else ""
