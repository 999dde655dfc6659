"""What a scheduled run leaves for the alert unit. These are plain files, so that an alert needs no database."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import Error, cause
from memwarden.base.findings import ABOUT_SIZE, RULES, Finding
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.state import private_directory
from memwarden.base.statefiles import TIMER_RUN, WEEKLY_RUN
from memwarden.client.limits import Limits, from_saved
from memwarden.history.records import Event
from memwarden.report.records import StoreReport

GUARD, WEEKLY = "memwarden", "memwarden-weekly"
ONLY_WHEN_DUE = "MEMWARDEN_ONLY_WHEN_DUE"  # where this is set, a scheduled run does nothing until six hours are up


def name_of_trouble(finding: Finding) -> str:
    """Of the findings that alert only once, each is a trouble of its own."""
    own = [finding.file, finding.target] if finding.rule in RULES and RULES[finding.rule].at_first else []
    return " ".join(map(str, [finding.rule, finding.store, *own]))


class AlertingParts(NamedTuple):
    """The parts of a report that alert."""

    stores: list[StoreReport]
    events: list[Event]
    findings: list[Finding]
    limits: Limits | None = None

    @property
    def only_inform(self) -> bool:
        """Whether they are just consolidations that lost nothing."""
        has_trouble = self.findings or any(entry.findings for entry in self.stores)
        return bool(self.events) and not has_trouble and not any(event.has_lost for event in self.events)

    @property
    def troubles(self) -> dict[str, float]:
        """Each trouble by a name that lasts, with a number that grows as it gets worse."""
        found = {f"event {event.id}": float(event.revision) for event in self.events}
        found |= {name_of_trouble(finding): 1 for finding in self.findings}
        for entry in self.stores:
            for finding in entry.findings:
                if finding.rule in ABOUT_SIZE:
                    found[f"size {entry.store.path}"] = entry.fill
                else:
                    found[name_of_trouble(finding)] = 1
        return found

    def to_json(self) -> Json:
        return fields_of(self, without=("limits",)) | (self.limits.as_reported() if self.limits else {})

    @staticmethod
    def from_json(saved: Json) -> AlertingParts:
        return AlertingParts(
            [StoreReport.from_json(entry) for entry in saved["stores"]],
            [Event.from_json(event) for event in saved["events"]],
            [from_fields(Finding, finding) for finding in saved["findings"]],
            from_saved(saved.get("limits", {}) | saved.get("client", {})),
        )


class LastRun(NamedTuple):
    outcome: Literal["ok", "finding", "error", "none"] = "none"  # a finding is a success too: the guard did its job
    time: float = 0
    succeeded: float | None = None
    invocation: str | None = None  # systemd's name for it
    report: AlertingParts | None = None
    message: str | None = None
    hint: str | None = None


def _file(config: Config, unit: str) -> str:
    return (WEEKLY_RUN if unit == WEEKLY else TIMER_RUN).path(config.state_dir)


def last_run(config: Config, unit: str = GUARD) -> LastRun:
    saved = read_json(_file(config, unit))
    try:
        return from_fields(
            LastRun, saved | {"report": saved.get("report") and AlertingParts.from_json(saved["report"])}
        )
    except (KeyError, TypeError):  # it is damaged
        return LastRun()


def _save(config: Config, unit: str, run: LastRun) -> None:
    private_directory(config.state_dir)
    write_json(
        _file(config, unit), fields_of(run._replace(time=time.time(), invocation=os.environ.get("INVOCATION_ID")))
    )


def save_success(config: Config, unit: str, parts: AlertingParts, failing: bool) -> None:
    _save(config, unit, LastRun("finding" if failing else "ok", succeeded=time.time(), report=parts))


@contextmanager
def noting_errors(config: Config, unit: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, Error):
            message, hint = error.message, error.hint
        else:
            message = cause(error) if isinstance(error, OSError) else f"The run crashed with {type(error).__name__}"
            hint = None
        with suppress(OSError, Error):
            _save(
                config, unit, LastRun("error", succeeded=last_run(config, unit).succeeded, message=message, hint=hint)
            )
        raise
