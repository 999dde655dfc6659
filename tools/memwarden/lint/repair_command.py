"""Plan the safe fixes for what `lint` finds.

memwarden repair --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.repair import repair


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    plan_flags(parser)


def main(run: Run, args: Namespace) -> int:
    return run_plan(run, args, lambda: repair(run, run.store(args.store)))
