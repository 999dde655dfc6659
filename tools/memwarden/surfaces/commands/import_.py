"""Plan to take in what another machine exported. Changes on both sides are merged; conflicts are named.

git fetch origin refs/notes/memwarden:refs/notes/memwarden && memwarden import --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.importing import plan_import


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    parser.add_argument("--repo", metavar="DIR", help="default: the store's project")
    parser.add_argument("--force", action="store_true", help="in a conflict, take the newest exported version")
    plan_flags(parser)


def main(run: Run, args: Namespace) -> int:
    return run_plan(run, args, lambda: plan_import(run, run.store(args.store), args.repo, args.force))
