"""Decide what waits: what was lost or replaced, and then the rules that are new or changed.

In a terminal it asks about each change, and then applies your answers. Elsewhere it prints a summary.

  memwarden review
  memwarden review 41
  memwarden review --since 7d
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from functools import partial

from memwarden.base.errors import Usage
from memwarden.base.sync_state import load_sync_state
from memwarden.base.times import local, parse_moment
from memwarden.base.words import count, numbered
from memwarden.check.check import check
from memwarden.events.log import event_number
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.report.news import remarks_on, what_happened
from memwarden.restore.event import destination
from memwarden.restore.lost import what_waits
from memwarden.review.decisions import Answers, plan_of
from memwarden.review.news import learned_since
from memwarden.review.questions import ask_about_losses, ask_about_news
from memwarden.review.review import Review, review, stores_in, waiting_news
from memwarden.review.sitting import Sitting
from memwarden.review.summary import say_news, say_summary
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say

_LINES_OF_A_NOTE = 8


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("event", nargs="?", metavar="EVENT", help="its number, or last; default: all that wait")
    parser.add_argument("--since", metavar="WHEN", help="only show what memory has gained, lost and changed since then")
    store_flag(parser, "every store")


def _apply(sitting: Sitting, answers: Sequence[Answers]) -> None:
    run, by_store = sitting.run, dict[Store, list[Answers]]()
    with run.locked():
        for each in answers:
            by_store.setdefault(destination(run, each.event), []).append(each)
    for store, its in by_store.items():
        sitting.apply(store, partial(plan_of, run, store, its))


def _say_what_waits(run: Run, answers: Sequence[Answers]) -> None:
    with run.locked() as history:
        waiting = history.pending.unreviewed()
    if closed := [each.event.id for each in answers if each.event.unreviewed and each.event.id not in waiting]:
        say(("ok", f"Closed: {numbered('event', closed)}."))
    if waiting:
        say(("warn", f"Still waiting: {numbered('event', waiting)}."), " Go on with: memwarden review")


def _ask(run: Run, found: Review, store: Store | None, with_news: bool) -> int:
    """No lock is held while a person reads, so the timer and the hooks go on."""
    sitting = Sitting(run)
    asked = ask_about_losses(sitting, found.causes)
    _apply(sitting, asked.answers)
    for remark in what_waits([each for passage in asked.passed_over for _, each in passage.lost], "memwarden review"):
        say(("warn", remark))
    if with_news and not asked.has_stopped:
        with run.locked():  # the answers so far may have settled some
            names = {(each.store.path, each.file) for each in found.news}
            news = [each for each in waiting_news(run, store) if (each.store.path, each.file) in names]
        if news:
            say(("bold", f"News: {phrases.news(len(news))}"))
            say_news(news)
            say()
            ask_about_news(sitting, news)
    _say_what_waits(run, asked.answers)
    sitting.say_how_to_undo()
    return int(sitting.has_failed)


def _say_net_diff(moment: float, found: Review) -> None:
    if not found.news:
        say(f"Memory says what it said on {local(moment)}.")
        return
    say(("bold", f"Since {local(moment)}, {count(len(found.news), 'note')} changed"), ", the most important first")
    for note in found.news:
        remarks = "".join(f"; {each}" for each in remarks_on(note, quoted=None))
        say()
        say(("bold", f"{note.store.label}, {note.file}"), ("dim", f"  {what_happened(note)}{remarks}"))
        sides = (("removed", "-", note.old), ("added", "+", note.new))
        for style, sign, lines in ((style, sign, text.split("\n")) for style, sign, text in sides if text):
            for line in lines[:_LINES_OF_A_NOTE]:
                say((style, f"  {sign} {line}"))
            if more := lines[_LINES_OF_A_NOTE:]:
                say(("dim", f"  {sign} and {count(len(more), 'more line')}, which --json has"))


def _since(run: Run, args: Namespace) -> int:
    if args.event:
        raise Usage("--since takes no event", hint="give one or the other")
    moment = parse_moment(args.since)
    with run.locked():
        store = run.find_and_snapshot_if_named(args.store)
        check(run)
        found = Review([], learned_since(run, stores_in(run, store), moment))
    present(args, found, partial(_say_net_diff, moment))
    return 0


def main(run: Run, args: Namespace) -> int:
    run.find_limits()  # may run the client, so do it before locking
    if args.since:
        return _since(run, args)
    with run.locked():
        store = run.find_and_snapshot_if_named(args.store)
        found = review(run, event_number(run, args.event, store, that_lost=True) if args.event else None, store)
    warning = load_sync_state(run.config.copy_of or run.config.state_dir).warning
    if found.causes and not args.json and warning:
        say(("warn", warning))
    can_ask = sys.stdin.isatty() and sys.stdout.isatty() and not run.config.copy_of
    if args.json or not (found.causes or found.news) or not can_ask:
        present(args, found, say_summary)
        return 0
    return _ask(run, found, store, with_news=bool(found.news))
