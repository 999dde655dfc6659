"""Measure every index, snapshot every store, and report what needs a person.

With paths, measure just those stores or index files and record nothing.

  memwarden check
  memwarden check --client-version latest .claude/agent-memory/reviewer
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.jsonfile import Json
from memwarden.guard.check import check_paths, checked
from memwarden.surfaces.flags import client_flags, store_flag
from memwarden.surfaces.report import say_report
from memwarden.surfaces.terminal import progress_line, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a store or an index file")
    store_flag(parser, "every store")
    client_flags(parser)
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings and unknown limits too")
    parser.add_argument("--timer", action="store_true", help="run as the timer, which keeps its own mark")
    parser.add_argument("--all", action="store_true", help="list every healthy store")


def _present(report: Json, args: Namespace) -> int:
    if args.json:
        say_json(report)
    else:
        say_report(report, args.all or bool(args.paths))
    sys.stdout.flush()  # an event counts as reported only once this has succeeded
    return int(report["status"] == "alert" or (args.strict and report["status"] != "ok"))


def run(args: Namespace, config: Config) -> int:
    if args.paths and (args.store or args.timer):
        raise Usage("paths record nothing, so they go with neither --store nor --timer", hint="drop one or the other")
    with progress_line() as progress:
        if args.paths:
            report = check_paths(config, args.paths, progress)
            progress("")
            return _present(report, args)
        with checked(config, args.store, "by_timer" if args.timer else "by_hand", progress) as report:
            progress("")
            return _present(report, args)
