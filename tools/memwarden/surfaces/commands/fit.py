"""Bring an index under 70% of both limits by moving entries to an overflow note. No line is lost.

Pinned entries stay first, then user and feedback notes, then recent ones.

  memwarden fit --store ~/src/shop --apply
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.fit import fit


def percentage(text: str) -> int:
    number = float(text.removesuffix("%"))
    if not 0.01 <= number <= 100:
        raise ArgumentTypeError(f"{text!r} is not between 1 and 100")
    return round(number * 100 if number < 1 else number)


def flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target", type=percentage, metavar="PERCENT", help="default: 70, or less if [check] warns sooner"
    )
    store_flag(parser)
    plan_flags(parser)


def main(run: Run, args: Namespace) -> int:
    limits, target = run.limits, args.target or run.config.policy.fit_target
    return run_plan(run, args, lambda: fit(run.store(args.store), limits, target))
