"""Tell a person why the timer's last run failed. The alert unit runs this.

It exits 1 if a channel failed, and the next timer run then tries again; or if a test reached nobody.

  memwarden alert --test
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.alerts.channels import SENT, UNCONFIRMED, writes_to_the_journal
from memwarden.alerts.delivery import Sent, send_alert, send_test
from memwarden.alerts.watchdog import take_up_environment
from memwarden.base.paths import config_file, tilde
from memwarden.run import Run
from memwarden.terminal.commands import present
from memwarden.terminal.output import say, say_text

LENIENT = True  # a mistake in the config may be the very thing to report


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("unit", nargs="?", metavar="UNIT", help="the unit that failed")
    parser.add_argument("--test", action="store_true", help="send a test through every channel")


def _say(sent: Sent) -> None:
    if not sent.alert:
        say("Nothing to report")
        return
    if not writes_to_the_journal(1):
        say_text(sent.alert.message)
    for channel, attempt in sent.channels.items():
        say(("dim", f"{channel}: {attempt.to_json()}"))
    reached = {channel for channel, attempt in sent.channels.items() if attempt == SENT}
    if sent.alert.kind == "test" and sent.channels.get("desktop") == UNCONFIRMED:
        say("If you saw no notification, allow Script Editor to show them under System Settings > Notifications.")
    elif sent.alert.kind == "test" and reached <= {"journal"}:
        outcome = "An alert would stand only in the journal." if reached else "No alert would reach you."
        say(("warn", outcome), f" To get one by mail or on your phone, set [alert] command in {tilde(config_file())}.")


def main(run: Run, args: Namespace) -> int:
    is_started_by_cron = args.unit and "INVOCATION_ID" not in os.environ
    if is_started_by_cron:
        take_up_environment(run.config)
    sent = send_test(run.config) if args.test else send_alert(run.config, args.unit)
    present(args, sent, _say)
    return int(sent.failed)
