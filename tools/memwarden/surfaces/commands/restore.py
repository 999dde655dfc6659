"""Undo an event, bring back single notes, or return a store to a moment.

memwarden restore 41 deploy.md --apply
memwarden restore --at '2026-03-01 14:30'
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.times import parse_moment
from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import plan_flags, run_plan
from memwarden.upkeep.restore import restore_event, restore_moment


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", nargs="?", metavar="EVENT")
    parser.add_argument("files", nargs="*", metavar="FILE", help="only these, with their index lines")
    parser.add_argument("--at", metavar="TIME", help="in place of an event: a date, a time, or an age such as 3d")
    parser.add_argument("--force", action="store_true", help="overwrite files that were edited since")
    store_flag(parser)
    plan_flags(parser)


def _event(run: Run, args: Namespace) -> int:
    if not (args.event or "").isdecimal() or len(args.event) > 18:
        raise Usage("name an event by its number, or a moment with --at", hint="`memwarden log` lists the events")
    event, named = run.history.events.get(int(args.event)), run.chosen(args.store)
    if named and named.path != os.path.realpath(event.store.path):
        message = f"event {event.id} belongs to {event.store.label}, not to {named.label}"
        raise Usage(message, hint="drop --store, or see that store's events with `memwarden log --store`")
    return event.id


def main(run: Run, args: Namespace) -> int:
    if args.at:
        moment, files = parse_moment(args.at), [*filter(None, [args.event]), *args.files]
        return run_plan(run, args, lambda: restore_moment(run.history, run.store(args.store), moment, files))
    return run_plan(run, args, lambda: restore_event(run.history, _event(run, args), args.files, args.force))
