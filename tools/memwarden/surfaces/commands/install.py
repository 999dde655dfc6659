"""Run the guard every 6 hours from a systemd user timer. Run it again to upgrade.

memwarden install --hooks --dry-run
memwarden install --on-failure notify@%N.service
"""

import os
import re
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.records import document
from memwarden.run import Run
from memwarden.surfaces.terminal import say_json, say_text
from memwarden.unattended.installing import Request, install
from memwarden.unattended.units import Choices


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show what would be written, and change nothing")
    parser.add_argument("--on-failure", metavar="UNIT", help="start this unit in place of memwarden's alert unit")
    parser.add_argument(
        "--metrics-file", metavar="FILE", type=os.path.abspath, help="have the timer write metrics there"
    )
    parser.add_argument("--hooks", action="store_true", help="also add hooks to Claude Code's user settings")
    parser.add_argument("--recall", action="store_true", help="with --hooks: add relevant notes to each prompt")


def _unit_name(given: str) -> str:
    if not re.fullmatch(r"[\w:.@%\\-]+", given, re.ASCII):
        raise Usage(f"{given!r} is not a unit's name", hint="write it like notify@%N.service")
    return given if given.endswith((".service", ".target")) else f"{given}.service"


def main(run: Run, args: Namespace) -> int:
    if args.recall and not args.hooks:
        raise Usage("recall works through the hooks", hint="use --hooks --recall")
    choices = Choices(args.on_failure and _unit_name(args.on_failure), args.metrics_file)
    steps = install(run, Request(choices, args.hooks, args.recall, args.dry_run))
    if args.json:
        say_json(document({"done": list(steps)}))
    else:
        for step in steps:
            say_text(step)
    return 0
