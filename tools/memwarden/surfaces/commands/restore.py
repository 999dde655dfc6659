"""Undo an event, bring back single notes, or return a store to a moment.

memwarden restore 41 deploy.md --apply
memwarden restore --at '2026-03-01 14:30'
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.times import parse_moment
from memwarden.history.restore import restore_event, restore_moment
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", nargs="?", metavar="EVENT")
    parser.add_argument("files", nargs="*", metavar="FILE", help="only these, with their index lines")
    parser.add_argument("--at", metavar="TIME", help="in place of an event: a date, a time, or an age such as 3d")
    parser.add_argument("--force", action="store_true", help="overwrite files that were edited since")
    store_flag(parser)
    plan_flags(parser)


def run(args: Namespace, config: Config) -> int:
    if args.at:
        moment, files = parse_moment(args.at), [*filter(None, [args.event]), *args.files]
        return run_plan(args, config, lambda state: restore_moment(state, config, args.store, moment, files))
    if not (args.event or "").isdecimal() or len(args.event) > 18:
        raise Usage("name an event by its number, or a moment with --at", hint="`memwarden log` lists the events")
    return run_plan(args, config, lambda state: restore_event(state, int(args.event), args.files, args.force))
