"""Move notes' pointers from the index to an archive list. User and feedback notes do not age.

memwarden archive --older-than 180d --apply
memwarden archive --undo deploy.md --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.times import parse_duration
from memwarden.fit.archive import archive, unarchive
from memwarden.plans.preview import plan_flags, run_plan
from memwarden.run import Run
from memwarden.terminal.commands import store_flag


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("notes", nargs="*", metavar="NOTE")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--older-than", metavar="AGE", help="project and reference notes unchanged for this long")
    which.add_argument("--undo", action="store_true", help="bring the named notes back into the index")
    store_flag(parser)
    plan_flags(parser)


def main(run: Run, args: Namespace) -> int:
    if not args.notes and not args.older_than:
        raise Usage("nothing is chosen", hint="name notes, or give --older-than 180d")
    if args.undo:
        return run_plan(run, args, lambda: unarchive(run, run.find_and_snapshot(args.store), args.notes))
    age = parse_duration(args.older_than) if args.older_than else None
    return run_plan(run, args, lambda: archive(run, run.find_and_snapshot(args.store), args.notes, age))
