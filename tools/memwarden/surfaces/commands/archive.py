"""Move notes' pointers from the index to an archive list. User and feedback notes do not age.

memwarden archive --older-than 180d --apply
memwarden archive --undo deploy.md --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.state import State
from memwarden.base.times import parse_span
from memwarden.client.limits import find_limits
from memwarden.history.plans import Plan
from memwarden.history.versions import find_store
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.archive import archive, unarchive


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("notes", nargs="*", metavar="NOTE")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--older-than", metavar="AGE", help="project and reference notes unchanged for this long")
    which.add_argument("--undo", action="store_true", help="bring the named notes back into the index")
    store_flag(parser)
    plan_flags(parser)


def run(args: Namespace, config: Config) -> int:
    if not args.notes and not args.older_than:
        raise Usage("nothing is chosen", hint="name notes, or give --older-than 180d")
    limits, age = find_limits(config), parse_span(args.older_than) if args.older_than else None

    def build(state: State) -> Plan:
        store = find_store(state, config, args.store)
        return unarchive(store, limits, args.notes) if args.undo else archive(store, limits, args.notes, age)

    return run_plan(args, config, build)
