"""A check's report for a person: the verdict first, each value beside its limit, then the next command."""

from __future__ import annotations

from typing import TYPE_CHECKING

from memwarden.base.findings import INDEX_FULL
from memwarden.base.paths import tilde
from memwarden.base.words import count, printable, some
from memwarden.client.limits import Limits
from memwarden.client.settings import Dream
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.report.records import Report, StoreReport
from memwarden.terminal.output import Piece, say

if TYPE_CHECKING:
    from memwarden.history.records import Event

_TAGS = {"alert": "ALERT", "warn": "warn", "ok": "ok", "unknown": "?", "review": "review", "info": "info"}
_INDENT = " " * 7
_QUIET_ROWS = 5
_MOST_FINDINGS = 10


def _row(status: str, name: str, width: int, *rest: Piece) -> None:
    tag = ("warn" if status == "review" else status, f"{_TAGS[status]:7}")
    say(tag, ("bold", printable(name).ljust(width)), "   ", *rest)


def _gauge(entry: StoreReport, limits: Limits) -> list[Piece]:
    if entry.merged_into:
        return [("dim", f"not in use: merged into {tilde(entry.merged_into)}")]
    if entry.recalled_by_file:
        return [f"{count(entry.notes, 'note')}, which the client recalls one by one"]
    if not entry.measure:
        return [f"{count(entry.notes, 'note')}, no index" if entry.notes else "not measured"]
    filled = min(10, round(10 * entry.fill))
    return [
        (entry.status, "█" * filled + "░" * (10 - filled)),
        f" {phrases.percent(entry):3}%  {phrases.fullness(entry.measure, limits)}",
        "" if limits.known else " (assumed)",
        f", {phrases.forecast(entry)}" if entry.full_in_days else "",
    ]


def _store(entry: StoreReport, limits: Limits, width: int) -> None:
    _row(entry.status, entry.store.label, width, *_gauge(entry, limits))
    for finding in entry.findings[:_MOST_FINDINGS]:
        is_in_the_gauge = finding.rule == INDEX_FULL.name
        if not is_in_the_gauge:
            say(_INDENT, finding.message)
        if not is_in_the_gauge or finding.severity == "error":
            say(_INDENT, ("dim", "fix: "), finding.remedy)
    if len(entry.findings) > _MOST_FINDINGS:
        say(_INDENT, f"and {len(entry.findings) - _MOST_FINDINGS:,} more, which --json lists")


def _cause(events: list[Event], status: str, width: int, gone: list[Store]) -> None:
    event = events[0]
    if not any(each.unreviewed for each in events):
        _row("info", phrases.owner(events), width, phrases.common_happening(events))
        say(_INDENT, ("dim", "nothing needs you; to see what changed: "), f"memwarden show {event.id} --patch")
        return
    _row(status, phrases.owner(events), width, phrases.common_happening(events))
    if emptied := [each.store.label for each in events if each.store in gone]:
        say(
            _INDENT,
            f"gone, with no file left: {some(emptied)}"
            if events[1:]
            else "the store is gone: none of its files is left",
        )
    if events[1:]:
        say(_INDENT, phrases.subjects(events, 5))
    elif event.removed:
        say(_INDENT, f"removed: {some(event.removed, 5)}")
    undo = {} if events[1:] else {"undo": f"memwarden restore {event.id}"}
    steps = {"review": phrases.review_command(event), **undo, "accept": f"memwarden ack {event.id}"}
    pieces: list[Piece] = []
    for label, command in steps.items():
        pieces += [("dim", f"    {label}: "), command]
    say("   ", *pieces)


def say_limits_changes(limits: Limits, previous: Limits | None) -> None:
    if not limits.known:
        say(("warn", f"{phrases.sentence(phrases.without_limits(limits))}: "), f"{limits.reason}.")
        say(f"{phrases.sentence(phrases.HOW_TO_GIVE_LIMITS)}.")
    if limits.source == "last-known":
        say(("warn", "The client no longer gives its limits: "), f"{limits.reason}.")
    if previous:
        say(("warn", "The limits have changed: "), f"they were {phrases.amounts(previous)}.")


def _about_consolidation(dream: Dream) -> str:
    if dream.is_on:
        return (
            "Claude Code rewrites memory by itself here. To stop that, set autoDreamEnabled to false in its settings."
        )
    return "You have set autoDreamEnabled, but Claude Code does not offer consolidation here." if dream.setting else ""


def _say_asides(report: Report, unlisted: int, everything: bool) -> None:
    amounts = [
        f"{unlisted:,} more, which --all lists" if unlisted else "",
        count(report.empty_stores, "empty store") if report.empty_stores else "",
    ]
    has_consolidated = report.dream.is_on and any(event.kind == "consolidation" for event in report.urgent)
    consolidation = _about_consolidation(report.dream) if has_consolidated or everything else ""
    for aside in filter(None, [" · ".join(filter(None, amounts)), consolidation]):
        say()
        say(("dim", aside))


def _causes(events: list[Event]) -> list[list[Event]]:
    if not events:
        return []
    from memwarden.report.causes import by_cause  # a healthy check needs none

    return by_cause(events)


def say_report(report: Report, everything: bool = False) -> None:
    say(("bold", phrases.verdict(report)), f" · {phrases.limits_phrase(report.limits)}")
    say_limits_changes(report.limits, report.previous_limits)
    urgent, gone = {event.id for event in report.urgent}, report.gone
    waiting = [event for event in report.unreviewed if event.id not in urgent]
    with_events = {event.store.path for event in (*report.urgent, *waiting)}
    causes = _causes([*report.urgent, *waiting])
    loud = [entry for entry in report.stores if entry.findings]
    quiet = [entry for entry in report.stores if not entry.findings and entry.store.path not in with_events]
    shown = quiet if everything else quiet[:_QUIET_ROWS]
    names = [each.store.label for each in (*loud, *shown)] + list(map(phrases.owner, causes))
    width = min(40, max(map(len, names), default=0))
    if names or report.findings:
        say()
    for entry in loud:
        if entry.status == "alert":
            _store(entry, report.limits, width)
    for events in sorted(causes, key=lambda events: urgent.isdisjoint(event.id for event in events)):
        _cause(events, "alert" if any(event.id in urgent for event in events) else "review", width, gone)
    for finding in report.findings:
        status = {"error": "alert", "warning": "warn", "info": "info"}[finding.severity]
        where = f"{tilde(finding.store)}: " if finding.store and finding.line else ""
        say((status, f"{_TAGS[status]:7}"), where, finding.message)
        say(_INDENT, ("dim", "fix: "), finding.remedy)
    for entry in [entry for entry in loud if entry.status != "alert"] + shown:
        _store(entry, report.limits, width)
    if report.news:
        say()
        say(f"{phrases.news(report.news)}: memwarden review")
    if waits := len(report.proposals):
        say()
        say(f"{count(waits, 'proposal')} {'waits' if waits == 1 else 'wait'} for review: memwarden proposals")
    _say_asides(report, len(quiet) - len(shown), everything)
