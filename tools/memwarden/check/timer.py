"""The run that the timer makes every six hours."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from memwarden.alerts.delivery import hand_over
from memwarden.alerts.last_run import GUARD, noting_errors
from memwarden.base import findings
from memwarden.base.errors import Unusable
from memwarden.check.check import reporting
from memwarden.history.open import backup_is_due
from memwarden.report.records import Report
from memwarden.run import Run


class Scheduled(NamedTuple):
    has_finding: bool
    alert_is_due: bool  # for that finding, or because an earlier alert is still undelivered


def _with_metrics(run: Run, report: Report, file: str) -> Report:
    from memwarden.check.metrics import write_metrics

    try:
        write_metrics(report, run.config, file, succeeded=time.time())
    except Unusable as error:  # this must not take the place of the report's own alert
        return report.with_findings([findings.METRICS_UNWRITTEN.found(error.message, remedy=error.hint)])
    return report


def scheduled_check(run: Run, store: str | None, metrics_file: str | None, show: Callable[[Report], bool]) -> Scheduled:
    """Check, `show` the report, and leave it for the alert unit. `show` says whether the report is a finding."""
    with noting_errors(run.config, GUARD), reporting(run, store, "by_timer") as report:
        if file := metrics_file or run.config.metrics_file:
            report = _with_metrics(run, report, file)
        has_finding = show(report)
        alert_is_due = hand_over(run.config, report, has_finding)
    if backup_is_due(run.config.state_dir):
        from memwarden.check.backup import back_up_or_warn  # an unchanged check does not need it

        back_up_or_warn(run)
    return Scheduled(has_finding, alert_is_due)
