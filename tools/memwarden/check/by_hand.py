"""A check at the terminal: run it, print its report, and say whether that is a finding."""

import os
import sys
from typing import NamedTuple, Optional

from memwarden.alerts.watchdog import not_running
from memwarden.base.records import document
from memwarden.base.statefiles import CHECKED
from memwarden.check.check import reporting
from memwarden.history.open import backup_is_due
from memwarden.report.phrases import BACKFILL, verdict
from memwarden.report.records import Report
from memwarden.report.text import say_report
from memwarden.run import Run
from memwarden.terminal.output import progress_line, say, say_json


class Options(NamedTuple):
    store: Optional[str] = None
    format: str = "text"  # or json, or github
    strict: bool = False
    lists_all: bool = False


def show(run: Run, options: Options, report: Report) -> bool:
    run.progress("")
    if options.format == "json":
        say_json(document(report))
    elif options.format == "github":
        from memwarden.report.github import say_annotations

        say_annotations(report.all_findings)
        say(verdict(report))
    else:
        say_report(report, options.lists_all)
    sys.stdout.flush()  # an event counts as reported only once this has succeeded
    return report.status == "alert" or (options.strict and report.status != "ok")


def by_hand(run: Run, options: Options) -> int:
    is_the_first = not os.path.exists(CHECKED.path(run.config.state_dir)) and not options.store
    with progress_line() as run.progress, reporting(run, options.store, "by_hand") as report:
        has_finding = show(run, options, report.with_findings(not_running(run.config)))
    if is_the_first and not report.unreviewed and options.format == "text":
        say()
        say(("dim", BACKFILL))
    if backup_is_due(run.config.state_dir):
        from memwarden.check.backup import back_up_or_warn  # an unchanged check does not need it

        back_up_or_warn(run)
    return int(has_finding)
