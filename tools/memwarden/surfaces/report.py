"""A check's report for a person: the verdict first, each value beside its limit, then the next command."""

from memwarden.base.jsonfile import Json
from memwarden.base.paths import tilde
from memwarden.base.words import count, printable, some
from memwarden.guard import phrases
from memwarden.history.events import ALERTING
from memwarden.surfaces.terminal import Piece, say

_TAGS = {"alert": "ALERT", "warn": "warn", "ok": "ok", "unknown": "?", "review": "review"}
_INDENT = " " * 7
_QUIET_ROWS = 5


def _row(status: str, name: str, width: int, *rest: Piece) -> None:
    say(
        ("warn" if status == "review" else status, f"{_TAGS[status]:7}"),
        ("bold", printable(name).ljust(width)),
        "   ",
        *rest,
    )


def _store(entry: Json, report: Json, width: int) -> None:
    pieces: list[Piece] = [f"{count(entry['notes'], 'note')}, no index" if entry["notes"] else "not measured"]
    if index := entry["index"]:
        filled = min(10, round(10 * index["fill"]))
        pieces = [
            (entry["status"], "█" * filled + "░" * (10 - filled)),
            f" {phrases.percent(index):3}%  {phrases.fullness(index, report['limits'])}",
            " (assumed)" * report["limits"]["assumed"],
            f", {phrases.forecast(entry)}" if entry["full_in_days"] else "",
        ]
    _row(entry["status"], phrases.store_label(entry), width, *pieces)
    for finding in entry["findings"][:10]:
        if finding["rule"] != "index-full":
            say(_INDENT, finding["message"])
        if finding["rule"] != "index-full" or finding["severity"] == "error":
            say(_INDENT, ("dim", "fix: "), finding["remedy"])
    if len(entry["findings"]) > 10:
        say(_INDENT, f"and {len(entry['findings']) - 10:,} more, which --json lists")


def _event(event: Json, status: str, width: int) -> None:
    _row(status, phrases.event_label(event), width, phrases.happening(event))
    if event["removed"]:
        say(_INDENT, f"removed: {some(event['removed'], 5)}")
    steps = {"review": "show", "undo": "restore", "accept": "ack"}
    say(
        "   ",
        *(
            piece
            for label, verb in steps.items()
            for piece in (("dim", f"    {label}: "), f"memwarden {verb} {event['id']}")
        ),
    )


def say_limits_news(report: Json) -> None:
    limits = report["limits"]
    if limits["assumed"]:
        say(("warn", "Size alerts are off: "), f"{limits['reason']}.")
        say("Pass --client PATH or --client-version latest, or set [limits] in the config.")
    if previous := limits.get("previous"):
        say(("warn", "The limits have changed: "), f"they were {phrases.amounts(previous)}.")


def _dream(dream: Json) -> str:
    def word(value: bool | None) -> str:
        return "unset" if value is None else str(value).lower()

    wanted = dream["enabled"] if dream["setting"] is None else dream["setting"]
    state = "on" if wanted and (dream["enabled"] or dream["available"]) else "off"
    flag = f"flag enabled {word(dream['enabled'])}, available {word(dream['available'])}"
    return f"consolidation is {state} (autoDreamEnabled {word(dream['setting'])}; {flag})"


def say_report(report: Json, everything: bool = False) -> None:
    say(("bold", phrases.verdict(report)), f" · {phrases.limits_phrase(report)}")
    say_limits_news(report)
    news = [event for event in report["events"] if event["kind"] in ALERTING]
    waiting = [event for event in report["unreviewed"] if event["id"] not in {new["id"] for new in news}]
    eventful = {event["store"] for event in news}
    loud = [entry for entry in report["stores"] if entry["findings"]]
    quiet = [entry for entry in report["stores"] if not entry["findings"] and entry["path"] not in eventful]
    shown = quiet if everything else quiet[:_QUIET_ROWS]
    names = [*map(phrases.store_label, loud + shown), *map(phrases.event_label, news + waiting)]
    width = min(40, max(map(len, names), default=0))
    if names or report["findings"]:
        say()
    for entry in loud:
        if entry["status"] == "alert":
            _store(entry, report, width)
    for event in news:
        _event(event, "alert", width)
    for event in waiting:
        _event(event, "review", width)
    for finding in report["findings"]:
        status = "alert" if finding["severity"] == "error" else "warn"
        say((status, f"{_TAGS[status]:7}"), finding["message"])
        say(_INDENT, ("dim", "fix: "), finding["remedy"])
    for entry in [entry for entry in loud if entry["status"] != "alert"] + shown:
        _store(entry, report, width)
    asides = [
        f"{len(quiet) - len(shown):,} more, which --all lists" if len(quiet) > len(shown) else "",
        count(report["empty_stores"], "empty store") if report["empty_stores"] else "",
        f"out of sight: {some([tilde(path) for path in report['out_of_sight']])}" if report["out_of_sight"] else "",
        _dream(report["dream"]) if any(value is not None for value in report["dream"].values()) else "",
    ]
    if any(asides):
        say()
        say(("dim", " · ".join(filter(None, asides))))
