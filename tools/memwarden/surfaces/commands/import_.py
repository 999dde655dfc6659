"""Plan to take in what another machine exported. Conflicts are named and left alone.

git fetch origin refs/notes/memwarden:refs/notes/memwarden && memwarden import --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, present
from memwarden.upkeep.gitnotes import import_notes


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    parser.add_argument("--repo", metavar="DIR", help="default: the store's project")
    parser.add_argument("--force", action="store_true", help="in a conflict, take the newest exported version")
    plan_flags(parser)


def run(args: Namespace, config: Config) -> int:
    return present(import_notes(config, args.store, args.repo, args.force, args.mode, args.reason), args)
