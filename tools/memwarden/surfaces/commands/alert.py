"""Tell a person why the timer's last run failed. The alert unit runs this.

It exits 1 if a channel failed; the next timer run then tries again.

  memwarden alert --test
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.guard.alerts import send_alert, send_test
from memwarden.guard.channels import failed
from memwarden.surfaces.terminal import say, say_json, say_text

LENIENT = True  # a mistake in the config may be the very thing to report


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("unit", nargs="?", metavar="UNIT", help="the unit that failed")
    parser.add_argument("--test", action="store_true", help="send a test through every channel")


def run(args: Namespace, config: Config) -> int:
    alert, outcomes = send_test(config) if args.test else send_alert(config, args.unit)
    if args.json:
        say_json({"schema": 1, "alert": alert, "channels": outcomes})
    elif not alert:
        say("Nothing to report")
    else:
        if not os.environ.get("JOURNAL_STREAM"):
            say_text(alert["message"])
        for channel, outcome in outcomes.items():
            say(("dim", f"{channel}: {outcome}"))
    return int(bool(failed(outcomes)))
