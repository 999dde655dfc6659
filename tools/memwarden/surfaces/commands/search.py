"""Search notes and inline index text by their words.

memwarden search 'retry backoff' --type feedback --since 30d
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.paths import tilde
from memwarden.base.times import ago
from memwarden.guard.phrases import event_label
from memwarden.memory.notes import TYPES
from memwarden.recall.search import Query, search
from memwarden.surfaces.flags import period, period_flags, positive, store_flag
from memwarden.surfaces.terminal import complain, say, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="any text; put -- before one that starts with a dash")
    parser.add_argument("-n", "--limit", type=positive, default=10, metavar="N", help="default: 10")
    store_flag(parser)
    parser.add_argument("--all", action="store_true", help="search every store")
    parser.add_argument("--type", choices=TYPES)
    parser.add_argument("--tag", action="append", default=[])
    period_flags(parser)
    parser.add_argument("--history", action="store_true", help="include removed notes")


def run(args: Namespace, config: Config) -> int:
    since, until = period(args)
    query = Query(" ".join(args.query), args.limit, args.type, args.tag, since, until, args.history)
    found = search(config, query, args.store, args.all)
    for store in found["skipped"]:
        complain(f"{tilde(store)} cannot be searched", "run `memwarden check`")
    if args.json:
        say_json(found)
        return 0
    for result in found["results"]:
        facts = [event_label(result) if args.all else None, result["type"], ago(result["modified"])]
        say(
            ("bold", f"{result['file']}:{result['line']}"),
            ("dim", f"  {' · '.join(filter(None, facts))}"),
            ("warn", "  removed" * result["removed"]),
        )
        say("    ", result["snippet"] or result["description"])
    if not found["results"]:
        say("Nothing found")
    return 0
