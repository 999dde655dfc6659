"""List events, newest first.

memwarden log --file deploy.md --since 3d
memwarden log --toc 2026-03
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.times import local
from memwarden.base.words import count
from memwarden.guard import phrases, timeline
from memwarden.history.records import KINDS, Event, EventFilter
from memwarden.run import Run
from memwarden.surfaces.flags import period, period_flags, positive, store_flag
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say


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


def _say_log(log: timeline.Log) -> None:
    for event in log.events:
        say_event(event)
    if not log.total:
        say("No events")
    elif log.pages > 1 or log.page > 1:
        say(("dim", f"page {log.page} of {log.pages}; --page N shows another"))


def _say_contents(contents: timeline.Contents) -> None:
    for child in contents.children:
        say(("bold", f"{child.node:13}"), ", ".join(count(number, kind) for kind, number in child.kinds.items()))
    _say_log(contents.log)


def main(run: Run, args: Namespace) -> int:
    chosen = EventFilter(run.chosen(args.store), args.file, args.kind, *period(args))
    if args.toc is None:
        log = timeline.log(run, chosen, args.limit, args.page)
        run.history.events.mark_shown(log.events)
        present(run, args, log, _say_log)
    else:
        present(run, args, timeline.contents(run, chosen, args.toc, args.limit, args.page), _say_contents)
    return 0
