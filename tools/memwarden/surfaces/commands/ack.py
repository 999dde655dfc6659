"""Mark consolidations and losses as reviewed, so that no check lists them again.

memwarden ack 41
memwarden ack
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.words import some
from memwarden.guard import timeline
from memwarden.run import Run
from memwarden.surfaces.flags import positive, store_flag
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", type=positive, metavar="EVENT", help="default: all that are unreviewed")
    parser.add_argument("--all", action="store_true", help="the same as naming no event")
    store_flag(parser, "every store")


def _say(result: timeline.Acknowledged) -> None:
    numbers = list(map(str, result.acknowledged))
    say(f"Marked as reviewed: {some(numbers, 10)}" if numbers else "No event waits for review")


def main(run: Run, args: Namespace) -> int:
    present(run, args, timeline.ack(run, args.events, run.chosen(args.store)), _say)
    return 0
