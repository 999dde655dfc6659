"""Work out why a unit failed, and put that into words."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from itertools import accumulate
from typing import Literal, NamedTuple

from memwarden.alerts.last_run import AlertingParts, LastRun, last_run
from memwarden.base.commands import as_typed
from memwarden.base.config import Config, load_config
from memwarden.base.errors import Error, cause
from memwarden.base.paths import which
from memwarden.base.records import Json, document, fields_of, from_fields
from memwarden.base.text import utf16_length
from memwarden.base.times import iso
from memwarden.base.words import count, printable, shortened, some
from memwarden.report import phrases
from memwarden.report.causes import by_cause
from memwarden.run import Run

_FRESH = 600  # without systemd's word for it, a run this recent is the one that failed
_MOST_LINES = 12
_LONGEST = 2800  # UTF-16 units; a section of a Slack message takes 3,000
_NOT_STARTED = range(200, 246)  # systemd's own exit statuses

Kind = Literal["finding", "failure", "test"]


class Alert(NamedTuple):
    kind: Kind
    time: str
    host: str
    title: str
    message: str
    parts: AlertingParts

    def to_json(self) -> Json:
        return document(fields_of(self, without=("parts",)) | fields_of(self.parts, without=("limits",)))

    @staticmethod
    def from_json(saved: Json) -> Alert:
        return from_fields(Alert, saved | {"parts": AlertingParts.from_json(saved)})


class Ending(NamedTuple):
    """How systemd says that the unit ended. Cron and older systemds say nothing."""

    result: str
    status: str
    invocation: str


def make_alert(kind: Kind, title: str, lines: list[str], parts: AlertingParts | None = None) -> Alert:
    whole = [shortened(printable(as_typed(line)), _LONGEST // 3) for line in lines]
    sizes = accumulate(utf16_length(line) + 1 for line in whole)
    fitting = [line for line, size in zip(whole, sizes) if size <= _LONGEST]
    shown = fitting if len(fitting) == len(whole) <= _MOST_LINES else fitting[: _MOST_LINES - 1]
    more = (
        [f"and {len(whole) - len(shown):,} more; run {as_typed('memwarden check')}"] if len(shown) < len(whole) else []
    )
    message = "\n".join([printable(title), *shown, *more])
    return Alert(kind, iso(time.time()), os.uname().nodename, title, message, parts or AlertingParts([], [], []))


def _finding(parts: AlertingParts) -> Alert:
    lines = []
    for events in by_cause(parts.events):
        event, where = events[0], phrases.subjects(events)
        where = f"removed: {some(event.removed)}" if event.removed and not events[1:] else where
        happening, has_lost = phrases.common_happening(events), any(each.has_lost for each in events)
        named = f" ({where})" if where and has_lost else ""
        step = f"Review: {phrases.review_command(event)}" if has_lost else f"See: memwarden show {event.id} --patch"
        lines.append(f"{phrases.owner(events)} {happening}{named}. {step}")
    for entry in parts.stores:
        size = f" ({phrases.fullness(entry.measure, parts.limits)})" if entry.measure and parts.limits else ""
        lines += [f"{entry.store.label}{size}: {finding.message}. Fix: {finding.remedy}" for finding in entry.findings]
    lines += [f"{finding.message}. Fix: {finding.remedy}" for finding in parts.findings]
    stores = {entry.store.path for entry in parts.stores} | {event.store.path for event in parts.events}
    title = "Claude Code's memory needs attention" + (f" in {count(len(stores), 'store')}" if stores else "")
    if parts.only_inform:
        title = "Claude Code has consolidated its memory, and nothing seems lost"
    return make_alert("finding", title, lines or ["Run memwarden check."], parts)


def _diagnosis(config: Config, try_writing: Callable[[], None]) -> str | None:
    """A guard that cannot write its state cannot say so there. Try what it tried."""
    guard = os.environ.get("MEMWARDEN_GUARD")
    if guard and not os.path.exists(os.path.join(guard, "__main__.py")):
        return f"Its executable is missing: {guard} was moved or deleted. Run memwarden install again."
    try:
        load_config()
        with Run(config, hurried=True).locked() as history:
            history.commit()
            try_writing()
    except Error as error:
        return f"{error.message}. Hint: {error.hint}"
    except OSError as error:
        return f"{config.state_dir} cannot be written: {cause(error)}."
    return None


def _reason_from_systemd(ending: Ending) -> str | None:
    if ending.result == "timeout":
        return "The run timed out and was stopped."
    if ending.result in ("signal", "core-dump", "oom-kill"):
        return f"The run crashed ({ending.result} {ending.status})."
    if ending.status == "203":
        return "Its executable is missing: it was moved or deleted. Run memwarden install again."
    if ending.status.isdecimal() and int(ending.status) in _NOT_STARTED:
        return f"systemd could not start it (status {ending.status}). Run memwarden install again."
    return None


def _is_the_run_that_failed(run: LastRun, ending: Ending, did_fail: bool) -> bool:
    if ending.invocation and run.invocation:
        return ending.invocation == run.invocation
    return not did_fail or abs(time.time() - run.time) < _FRESH


def alert_for(config: Config, unit: str, is_named: bool, try_writing: Callable[[], None]) -> Alert | None:
    """The alert for a failed unit. If the unit was not named and systemd says nothing, there may be none."""
    ending = Ending(
        *(os.environ.get(f"MONITOR_{name}", "") for name in ("SERVICE_RESULT", "EXIT_STATUS", "INVOCATION_ID"))
    )
    did_fail, run = is_named or bool(ending.result), last_run(config, unit)
    if not _is_the_run_that_failed(run, ending, did_fail):
        run = LastRun()
    exited_with_a_finding = ending.result in ("", "exit-code") and ending.status in ("", "1")
    if run.outcome == "finding" and run.report and exited_with_a_finding:
        return _finding(run.report)
    reason = _reason_from_systemd(ending)
    if not reason and run.outcome == "error":
        reason = f"{run.message}." + (f" Hint: {run.hint}" if run.hint else "")
    reason = reason or _diagnosis(config, try_writing)
    if not reason and not did_fail:
        return None
    status = f" with exit status {ending.status}" if ending.status else ""
    reason = reason or f"The run crashed{status} before it could report."
    details = f"journalctl --user -u {unit}" if which("journalctl") or ending.result else "memwarden status"
    return make_alert("failure", "memwarden could not do its job", [reason, f"Details: {details}"])
