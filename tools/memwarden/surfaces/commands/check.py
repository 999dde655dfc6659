"""Measure every index, snapshot every store, and report what needs a person.

With paths, measure just the stores at or below them, and record nothing.

  memwarden check
  memwarden check --client-version latest .claude/agent-memory/reviewer
"""

import os
import sys
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.statefiles import CHECKED
from memwarden.guard.check import check_paths, reporting
from memwarden.guard.phrases import BACKFILL, verdict
from memwarden.guard.reports import Report
from memwarden.run import Run
from memwarden.surfaces.flags import format_flag, store_flag
from memwarden.surfaces.presenting import present
from memwarden.surfaces.report import say_report
from memwarden.surfaces.terminal import complain, progress_line, say
from memwarden.unattended.silence import silences


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a store, an index file, or a folder to search")
    store_flag(parser, "every store")
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings and unknown limits too")
    parser.add_argument("--timer", action="store_true", help="run as the timer, which keeps its own mark")
    parser.add_argument("--metrics-file", metavar="FILE", help="with --timer, write metrics there")
    parser.add_argument("--all", action="store_true", help="list every healthy store")
    format_flag(parser)


def _say(report: Report, args: Namespace) -> None:
    if args.format == "github":
        from memwarden.surfaces.annotations import say_annotations

        say_annotations([*report.findings, *(finding for entry in report.stores for finding in entry.findings)])
        say(verdict(report))
    else:
        say_report(report, args.all or bool(args.paths))


def _show(run: Run, args: Namespace, report: Report) -> bool:
    """Print the report, and say whether it is a finding."""
    run.progress("")
    present(run, args, report, lambda report: _say(report, args))
    sys.stdout.flush()  # an event counts as reported only once this has succeeded
    return report.status == "alert" or (args.strict and report.status != "ok")


def _as_timer(run: Run, args: Namespace) -> bool:
    from memwarden.unattended.scheduled import scheduled_check  # a check by hand needs none of this

    result = scheduled_check(run, args.store, args.metrics_file, lambda report: _show(run, args, report))
    if result.alert_is_due and not result.has_finding:
        complain("an earlier alert has not been delivered yet", "try the channels with `memwarden alert --test`")
    return result.alert_is_due


def main(run: Run, args: Namespace) -> int:
    if args.paths and (args.store or args.timer):
        raise Usage("paths record nothing, so they go with neither --store nor --timer", hint="drop one or the other")
    if args.timer:
        return int(_as_timer(run, args))
    if args.metrics_file:
        raise Usage("--metrics-file goes with --timer", hint="by hand, use `memwarden metrics --output FILE`")
    with progress_line() as run.progress:
        if args.paths:
            return int(_show(run, args, check_paths(run, args.paths)))
        is_the_first = not os.path.exists(CHECKED.path(run.config.state_dir)) and not args.store
        with reporting(run, args.store, "by_hand") as report:
            has_finding = _show(run, args, report.with_findings(silences(run.config, run.settings)))
    if is_the_first and not report.unreviewed and not args.json and args.format == "text":
        say()
        say(("dim", BACKFILL))
    return int(has_finding)
