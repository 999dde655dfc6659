"""Bring an index under 70% of both limits by moving entries to an overflow note. No line is lost.

Pinned entries stay first, then user and feedback notes, then recent ones.

  memwarden fit --store ~/src/shop --apply
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from memwarden.base.config import Config
from memwarden.client.limits import find_limits
from memwarden.history.versions import find_store
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.fit import fit


def percentage(text: str) -> int:
    number = float(text.removesuffix("%"))
    if not 0.01 <= number <= 100:
        raise ArgumentTypeError(f"{text!r} is not between 1 and 100")
    return round(number * 100 if number < 1 else number)


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--target", type=percentage, default=70, metavar="PERCENT", help="default: 70")
    store_flag(parser)
    plan_flags(parser)


def run(args: Namespace, config: Config) -> int:
    limits = find_limits(config)
    return run_plan(args, config, lambda state: fit(find_store(state, config, args.store), limits, args.target))
