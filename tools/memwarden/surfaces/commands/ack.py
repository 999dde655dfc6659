"""Mark consolidations and losses as reviewed, so that no check lists them again.

memwarden ack 41
memwarden ack
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.words import some
from memwarden.history.events import acknowledge
from memwarden.history.spool import open_history
from memwarden.history.versions import find_store
from memwarden.surfaces.flags import positive, store_flag
from memwarden.surfaces.terminal import say, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("events", nargs="*", type=positive, metavar="EVENT", help="default: all that are unreviewed")
    parser.add_argument("--all", action="store_true", help="the same as naming no event")
    store_flag(parser, "every store")


def run(args: Namespace, config: Config) -> int:
    with open_history(config) as state:
        done = acknowledge(state, args.events, find_store(state, config, args.store).path if args.store else None)
    if args.json:
        say_json({"schema": 1, "acknowledged": done})
    else:
        say(f"Marked as reviewed: {some([str(event) for event in done], 10)}" if done else "No event waits for review")
    return 0
