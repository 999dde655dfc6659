"""Print a briefing within a budget, starting with what the client does not load.

memwarden wake --budget 1500
"""

from argparse import ArgumentParser, Namespace

from memwarden.recall.wake import Briefing, wake
from memwarden.run import Run
from memwarden.terminal.commands import positive, present, store_flag
from memwarden.terminal.output import say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--budget", type=positive, default=2000, metavar="N", help="the most characters (default: 2000)"
    )
    store_flag(parser)


def _say(briefing: Briefing) -> None:
    if briefing.text:
        say_text(briefing.text)


def main(run: Run, args: Namespace) -> int:
    limits = run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        briefing = wake(run.find_and_snapshot(args.store), limits, args.budget)
    present(args, briefing, _say)
    return 0
