"""Bring back what an event lost, undo it, or return a store to a moment.

memwarden restore 41 --lost --apply
memwarden restore 41 deploy.md --apply
memwarden restore --at '2026-03-01 14:30'
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.times import parse_moment
from memwarden.events.event import refuse_stale_numbers
from memwarden.events.log import event_number
from memwarden.history.plans import Plan
from memwarden.plans.preview import plan_flags, present_outcome, run_plan
from memwarden.report.phrases import happening
from memwarden.restore.event import destination, restore_event
from memwarden.restore.lost import restore_lost
from memwarden.restore.moment import restore_moment
from memwarden.restore.whole_review import plans_of_its_review, undo_review
from memwarden.run import Run
from memwarden.terminal.commands import store_flag


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", nargs="?", metavar="EVENT", help="its number, or last")
    parser.add_argument("files", nargs="*", metavar="FILE", help="only these; with --lost, numbers too")
    parser.add_argument("--lost", action="store_true", help="bring back only the lost statements")
    parser.add_argument("--at", metavar="TIME", help="in place of an event: a date, a time, or an age such as 3d")
    parser.add_argument("--force", action="store_true", help="undo later work too")
    store_flag(parser)
    plan_flags(parser)


def _of_event(run: Run, args: Namespace) -> Plan:
    if not args.event:
        raise Usage("name an event by its number, or a moment with --at", hint="`memwarden log` lists the events")
    named = run.find_and_snapshot_if_named(args.store)
    event = run.history.events.get(event_number(run, args.event, named, that_lost=args.lost))
    usual = destination(run, event)
    store = named or usual
    if store.path not in (usual.path, os.path.realpath(event.store.path)):
        message = f"event {event.id} belongs to {event.store.label}, not to {store.label}"
        raise Usage(message, hint="drop --store, or see that store's events with `memwarden log --store`")
    if args.lost and any(map(str.isdecimal, args.files)):
        refuse_stale_numbers(run, event)
    plan = (
        restore_lost(run, event, store, args.files)
        if args.lost
        else restore_event(run, event, store, args.files, args.force)
    )
    which = f"The last is event {event.id}, in {event.store.label}: {happening(event)}."
    return plan._replace(remarks=[which, *plan.remarks]) if args.event == "last" else plan


def main(run: Run, args: Namespace) -> int:
    if args.event and not (args.at or args.lost or args.files) and args.mode != "propose":
        run.find_limits()  # may run the client, so do it before locking
        with run.locked() as history:
            event = history.events.get(event_number(run, args.event, run.find_and_snapshot_if_named(args.store)))
            plans = plans_of_its_review(run, event)
            outcome = undo_review(run, plans, args.mode, args.force) if plans[1:] else None
        if outcome:
            return present_outcome(args, outcome)
    if not args.at:
        return run_plan(run, args, lambda: _of_event(run, args))
    if args.lost:
        raise Usage("--lost needs an event, not a moment", hint="`memwarden log` lists the events")
    moment, files = parse_moment(args.at), [*filter(None, [args.event]), *args.files]
    return run_plan(run, args, lambda: restore_moment(run, run.find_and_snapshot(args.store), moment, files))
