"""Plan the safe fixes for what `lint` finds.

memwarden repair --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.client.limits import find_limits
from memwarden.history.versions import find_store
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.repair import repair


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    plan_flags(parser)


def run(args: Namespace, config: Config) -> int:
    limits = find_limits(config)
    return run_plan(args, config, lambda state: repair(state, config, find_store(state, config, args.store), limits))
