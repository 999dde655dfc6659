"""Decide what waits: bring back what was lost, or let it go.

In a terminal it asks about each passage, and then applies your answers. Elsewhere it prints a summary.

  memwarden review
  memwarden review 41
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial

from memwarden.base.errors import Error
from memwarden.base.sync_state import load_sync_state
from memwarden.base.words import numbered, some
from memwarden.events.log import event_number
from memwarden.memory.stores import Store
from memwarden.plans.apply import preview_or_apply
from memwarden.restore.event import destination
from memwarden.review.decisions import Answers, plan_of
from memwarden.review.questions import ask_about
from memwarden.review.review import review
from memwarden.review.summary import say_summary
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import Piece, complain, say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", nargs="?", metavar="EVENT", help="its number, or last; default: all that wait")
    store_flag(parser, "every store")


def _apply_in(run: Run, store: Store, answers: Sequence[Answers]) -> bool:
    """Returns whether all went well. One bad store stops no other."""
    try:
        with run.locked():
            plan, event, _, _ = preview_or_apply(run, partial(plan_of, run, store, answers), "apply")
    except Error as error:
        complain(f"{store.label}: {error.message}", error.hint)
        return False
    lines: list[Piece] = [*plan.remarks, *(("warn", conflict) for conflict in plan.conflicts)]
    if event:
        lines.append(f"Written: {some([step.name for step in plan.steps], 10)}. Undo: memwarden restore {event}")
    if lines:
        say(("bold", store.label))
    for line in lines:
        say("  ", line)
    return not plan.conflicts


def _apply(run: Run, answers: Sequence[Answers]) -> int:
    by_store: dict[Store, list[Answers]] = {}
    with run.locked():
        for each in answers:
            by_store.setdefault(destination(run, each.event), []).append(each)
    went_well = [_apply_in(run, store, its) for store, its in by_store.items()]
    with run.locked() as history:
        waiting = history.pending.unreviewed()
    if closed := [each.event.id for each in answers if each.event.unreviewed and each.event.id not in waiting]:
        say(("ok", f"Closed: {numbered('event', closed)}."))
    if waiting:
        say(("warn", f"Still waiting: {numbered('event', waiting)}."), " Go on with: memwarden review")
    return int(not all(went_well))


def main(run: Run, args: Namespace) -> int:
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        store = run.find_and_snapshot_if_named(args.store)
        found = review(run, event_number(run, args.event, store, that_lost=True) if args.event else None, store)
    warning = load_sync_state(run.config.copy_of or run.config.state_dir).warning
    if found.causes and not args.json and warning:
        say(("warn", warning))
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not run.config.copy_of
    if args.json or not found.causes or not can_ask:
        present(args, found, say_summary)
        return 0
    answers = ask_about(found)  # with no lock, so the timer and the hooks go on while a person reads
    return _apply(run, answers)
