"""Print a briefing within a budget, starting with what the client does not load.

memwarden wake --budget 1500
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.client.limits import find_limits
from memwarden.history.access import chosen_store
from memwarden.recall.wake import wake
from memwarden.surfaces.flags import positive, store_flag
from memwarden.surfaces.terminal import say_json, say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--budget", type=positive, default=2000, metavar="N", help="the most characters (default: 2000)"
    )
    store_flag(parser)


def run(args: Namespace, config: Config) -> int:
    briefing = wake(chosen_store(config, args.store), find_limits(config), args.budget)
    if args.json:
        say_json(briefing)
    elif briefing["text"]:
        say_text(briefing["text"])
    return 0
