"""Measure every index, snapshot every store, and report what needs a person.

With paths, measure just those stores or index files and record nothing.

  memwarden check
  memwarden check --client-version latest .claude/agent-memory/reviewer
"""

import sys
import time
from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.errors import Unusable, Usage
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import Json
from memwarden.guard import runs
from memwarden.guard.check import check_paths, checked
from memwarden.guard.reports import add_finding
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.report import say_report
from memwarden.surfaces.terminal import complain, progress_line, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a store or an index file")
    store_flag(parser, "every store")
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings and unknown limits too")
    parser.add_argument("--timer", action="store_true", help="run as the timer, which keeps its own mark")
    parser.add_argument("--metrics-file", metavar="FILE", help="with --timer, write metrics there")
    parser.add_argument("--all", action="store_true", help="list every healthy store")


def _present(report: Json, args: Namespace) -> int:
    if args.json:
        say_json(report)
    else:
        say_report(report, args.all or bool(args.paths))
    sys.stdout.flush()  # an event counts as reported only once this has succeeded
    return int(report["status"] == "alert" or (args.strict and report["status"] != "ok"))


def _as_timer(args: Namespace, config: Config) -> int:
    with runs.noting_errors(config, runs.GUARD), checked(config, args.store, "by_timer") as report:
        if file := args.metrics_file or config.metrics_file:
            from memwarden.guard.metrics import write_metrics

            try:
                write_metrics(report, config, file, succeeded=time.time())
            except Unusable as error:  # this must not take the place of the report's own alert
                add_finding(report, Finding("metrics-unwritten", "error", error.message, error.hint))
        status = _present(report, args)
        if runs.hand_over(config, report, bool(status)) and not status:
            complain("an earlier alert has not been delivered yet", "try the channels with `memwarden alert --test`")
            return 1
        return status


def run(args: Namespace, config: Config) -> int:
    if args.paths and (args.store or args.timer):
        raise Usage("paths record nothing, so they go with neither --store nor --timer", hint="drop one or the other")
    if args.timer:
        return _as_timer(args, config)
    if args.metrics_file:
        raise Usage("--metrics-file goes with --timer", hint="by hand, use `memwarden metrics --output FILE`")
    with progress_line() as progress:
        if args.paths:
            report = check_paths(config, args.paths, progress)
            progress("")
            return _present(report, args)
        with checked(config, args.store, "by_hand", progress) as report:
            progress("")
            if silent := runs.silent_timer(config):
                add_finding(report, silent)
            return _present(report, args)
