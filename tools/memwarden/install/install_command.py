"""Run the guard every 6 hours from a systemd user timer. Run it again to upgrade; it keeps what you chose before.

memwarden install --hooks --protect --dry-run
memwarden install --on-failure notify@%N.service
"""

import os
import re
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace

from memwarden.base.errors import Usage
from memwarden.base.records import document
from memwarden.client.plugin import FLAGS
from memwarden.install.install import Request, follow_the_plugin, install
from memwarden.run import Run
from memwarden.terminal.output import say, say_json

_SWITCHES = {
    "--hooks": "also add hooks to Claude Code's user settings",
    "--recall": "have the hooks add relevant notes to each prompt",
    "--protect": "have the hooks defend pins, audit consolidations and fit the index",
    "--ask": "have Claude Code ask you before each write to memory",
    "--fit-tracked": "with --protect: fit a store that git tracks too",
}


def _unit_name(given: str) -> str:
    if not re.fullmatch(r"[\w:.@%\\-]+", given, re.ASCII):
        raise Usage(f"{given!r} is not a unit's name", hint="write it like notify@%N.service")
    return given if given.endswith((".service", ".target")) else f"{given}.service"


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show what would be written, and change nothing")
    for flag, meaning in _SWITCHES.items():
        parser.add_argument(flag, action=BooleanOptionalAction, help=meaning)
    parser.add_argument("--on-failure", metavar="UNIT", type=_unit_name, help="start this in place of our alert unit")
    parser.add_argument(
        "--metrics-file", metavar="FILE", type=os.path.abspath, help="have the timer write metrics there"
    )
    for name in ("on-failure", "metrics-file"):
        parser.add_argument(f"--no-{name}", dest=name.replace("-", "_"), action="store_const", const="", help="drop it")
    parser.add_argument("--no-client", action="store_true", help="drop an earlier --client or --client-version")
    parser.add_argument("--follow-plugin", action="store_true", help=SUPPRESS)  # a hook passes it after an update


def main(run: Run, args: Namespace) -> int:
    if args.follow_plugin:
        follow_the_plugin()
        return 0
    switches = {name: chosen for name in FLAGS if (chosen := getattr(args, name)) is not None}
    steps = install(
        run, Request(args.hooks, switches, args.on_failure, args.metrics_file, args.no_client, args.dry_run)
    )
    if args.json:
        say_json(document({"done": list(steps)}))
    else:
        for step in steps:
            for line in step.removesuffix("\n").split("\n"):
                say(line)
    return 0
