"""Mark consolidations and losses as reviewed, so that no check lists them again.

memwarden ack 41
memwarden ack
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.words import some
from memwarden.history.access import ack
from memwarden.surfaces.flags import positive, store_flag
from memwarden.surfaces.terminal import say, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", type=positive, metavar="EVENT", help="default: all that are unreviewed")
    parser.add_argument("--all", action="store_true", help="the same as naming no event")
    store_flag(parser, "every store")


def run(args: Namespace, config: Config) -> int:
    result = ack(config, args.events, args.store)
    if args.json:
        say_json(result)
    elif result["acknowledged"]:
        say(f"Marked as reviewed: {some(list(map(str, result['acknowledged'])), 10)}")
    else:
        say("No event waits for review")
    return 0
