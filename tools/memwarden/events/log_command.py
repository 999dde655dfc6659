"""List events, newest first.

The small changes of one session are folded into one row; --kind change lists each.

memwarden log --file deploy.md --since 3d
memwarden log --toc 2026-03
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import groupby

from memwarden.base.times import local, parse_period
from memwarden.base.words import count, some
from memwarden.events.log import Contents, Log, contents, log
from memwarden.history.records import KINDS, Event, EventFilter
from memwarden.report import phrases
from memwarden.run import Run
from memwarden.terminal.commands import period_flags, positive, present, store_flag
from memwarden.terminal.output import say

_INDENT = " " * 6


def flags(parser: ArgumentParser) -> None:
    store_flag(parser, "every store")
    parser.add_argument("--file", metavar="NAME", help="events that touched this file")
    parser.add_argument("--kind", choices=KINDS)
    period_flags(parser)
    parser.add_argument("-n", "--limit", type=positive, default=20, metavar="N", help="events on a page (default: 20)")
    parser.add_argument("--page", type=positive, default=1, metavar="N")
    parser.add_argument("--toc", nargs="?", const="", metavar="NODE", help="count by year, month, week and day")


def say_event(event: Event, prefix: str = "") -> None:
    say(
        prefix,
        ("bold", f"{event.id:>4}"),
        f"  {local(event.time)}  {event.store.label}  ",
        ("warn" if event.unreviewed else "", phrases.event_kind(event)),
        f": {phrases.counts(event)}",
        ("warn", "  unreviewed" if event.unreviewed else ""),
    )


def _runs(events: list[Event]) -> Iterator[list[Event]]:
    """A session's changes that follow each other in one store go together, unless one removes a file."""

    def run_of(event: Event) -> object:
        is_small = event.kind == "change" and event.session and not event.removed
        return (event.store, event.session, event.source) if is_small else event.id

    return (list(run) for _, run in groupby(events, run_of))


def _say_run(events: list[Event]) -> None:
    last, numbers = events[0], some([str(event.id) for event in events[::-1]], 20)
    added = dict.fromkeys(name for event in events for name in event.added)
    changed = dict.fromkeys(name for event in events for name in event.changed if name not in added)
    renamed = {old: new for event in events for old, new in event.renamed.items()}
    what = f"{len(events)} changes by one session: events {numbers}"
    say(("bold", f"{last.id:>4}"), f"  {local(last.time)}  {last.store.label}  {what}")
    say(("dim", _INDENT + phrases.files(last._replace(added=list(added), changed=list(changed), renamed=renamed))))


def _say_log(log: Log, folded: bool = False) -> None:
    for first, *others in _runs(log.events) if folded else ([event] for event in log.events):
        if others:
            _say_run([first, *others])
            continue
        say_event(first)
        if names := phrases.files(first):
            say(("dim", _INDENT + names))
    if not log.total:
        say("No events")
    elif log.pages > 1 or log.page > 1:
        say(("dim", f"page {log.page} of {log.pages}; --page N shows another"))


def _say_contents(contents: Contents) -> None:
    for child in contents.children:
        say(("bold", f"{child.node:13}"), ", ".join(count(number, kind) for kind, number in child.kinds.items()))
    _say_log(contents.log)


def main(run: Run, args: Namespace) -> int:
    period = parse_period(args.since, args.until)
    with run.locked():
        chosen = EventFilter(run.find_and_snapshot_if_named(args.store), args.file, args.kind, *period)
        result: Log | Contents
        if args.toc is None:
            result = log(run, chosen, args.limit, args.page)
        else:
            result = contents(run, chosen, args.toc, args.limit, args.page)
    if isinstance(result, Contents):
        present(args, result, _say_contents)
    else:
        folded = not args.kind and not args.file
        present(args, result, lambda log: _say_log(log, folded))
    return 0
