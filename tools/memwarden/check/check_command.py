"""Measure every index, snapshot every store, and report what needs a person.

With paths, measure just the stores at or below them, and record nothing.

  memwarden check
  memwarden check --client-version latest .claude/agent-memory/reviewer
  memwarden check . --base origin/main
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from functools import partial

from memwarden.base.errors import Usage
from memwarden.check.by_hand import Options, by_hand, show
from memwarden.check.check import check_paths
from memwarden.report.records import Report
from memwarden.run import Run
from memwarden.terminal.commands import format_flag, store_flag
from memwarden.terminal.output import complain, progress_line


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a store, an index file, or a folder to search")
    store_flag(parser, "every store")
    parser.add_argument("--base", metavar="REF", help="with paths: also judge them against the merge base with REF")
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings and unknown limits too")
    parser.add_argument("--timer", action="store_true", help="run as the timer, which keeps its own mark")
    parser.add_argument("--metrics-file", metavar="FILE", help="with --timer, write metrics there")
    parser.add_argument("--all", action="store_true", help="list every healthy store")
    format_flag(parser)


def _as_timer(run: Run, options: Options, metrics_file: str | None) -> bool:
    from memwarden.check.timer import scheduled_check  # a check by hand needs none of this

    result = scheduled_check(run, options.store, metrics_file, partial(show, run, options))
    if result.alert_is_due and not result.has_finding:
        complain("an earlier alert has not been delivered yet", "try the channels with `memwarden alert --test`")
    return result.alert_is_due


def _against(run: Run, paths: list[str], ref: str) -> Report:
    from memwarden.check.base import findings_against

    found = findings_against(run, paths, ref)
    were_deleted = [path for path in paths if found and not os.path.exists(path)]
    return check_paths(run, [path for path in paths if path not in were_deleted]).with_findings(found)


def main(run: Run, args: Namespace) -> int:
    if args.paths and (args.store or args.timer):
        raise Usage("paths record nothing, so they go with neither --store nor --timer", hint="drop one or the other")
    if args.base is not None and not (args.paths and args.base):
        raise Usage("--base needs a path and a commit", hint="for example: memwarden check . --base origin/main")
    options = Options(args.store, "json" if args.json else args.format, args.strict, args.all or bool(args.paths))
    if args.timer:
        return int(_as_timer(run, options, args.metrics_file))
    if args.metrics_file:
        raise Usage("--metrics-file goes with --timer", hint="by hand, use `memwarden metrics --output FILE`")
    if not args.paths:
        return by_hand(run, options)
    with progress_line() as run.progress:
        return int(
            show(run, options, _against(run, args.paths, args.base) if args.base else check_paths(run, args.paths))
        )
