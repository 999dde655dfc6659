"""List events, newest first.

memwarden log --file deploy.md --since 3d
memwarden log --toc 2026-03
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.jsonfile import Json
from memwarden.base.times import local
from memwarden.base.words import count
from memwarden.guard import phrases
from memwarden.history import timeline
from memwarden.history.events import KINDS
from memwarden.surfaces.flags import period, period_flags, positive, store_flag
from memwarden.surfaces.terminal import say, say_json


def flags(parser: ArgumentParser) -> None:
    store_flag(parser, "every store")
    parser.add_argument("--file", metavar="NAME", help="events that touched this file")
    parser.add_argument("--kind", choices=KINDS)
    period_flags(parser)
    parser.add_argument("-n", "--limit", type=positive, default=20, metavar="N", help="events on a page (default: 20)")
    parser.add_argument("--page", type=positive, default=1, metavar="N")
    parser.add_argument("--toc", nargs="?", const="", metavar="NODE", help="count by year, month, week and day")


def say_event(event: Json, prefix: str = "") -> None:
    say(
        prefix,
        ("bold", f"{event['id']:>4}"),
        f"  {local(event['time'])}  {phrases.event_label(event)}  ",
        ("warn" if event["unreviewed"] else "", phrases.event_kind(event)),
        f": {phrases.counts(event)}",
        ("warn", "  unreviewed" * event["unreviewed"]),
    )


def run(args: Namespace, config: Config) -> int:
    since, until = period(args)
    chosen = timeline.Filter(args.store, args.file, args.kind, since, until)
    if args.toc is None:
        result = timeline.log(config, chosen, args.limit, args.page)
    else:
        result = timeline.contents(config, chosen, args.toc, args.limit, args.page)
    if args.json:
        say_json(result)
        return 0
    for child in result.get("children", ()):
        say(("bold", f"{child['node']:13}"), ", ".join(count(number, kind) for kind, number in child["kinds"].items()))
    for event in result["events"]:
        say_event(event)
    if not result["total"]:
        say("No events")
    elif result.get("pages", 1) > 1 or args.page > 1:
        say(("dim", f"page {args.page} of {result.get('pages', 1)}; --page N shows another"))
    return 0
