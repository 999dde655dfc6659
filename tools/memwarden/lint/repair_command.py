"""Plan the safe fixes for what `lint` finds.

memwarden repair --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.lint.repair import repair
from memwarden.plans.preview import plan_flags, run_plan
from memwarden.run import Run
from memwarden.terminal.commands import store_flag


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    plan_flags(parser)


def main(run: Run, args: Namespace) -> int:
    return run_plan(run, args, lambda: repair(run, run.find_and_snapshot(args.store)))
