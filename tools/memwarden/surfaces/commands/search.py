"""Search notes and inline index text by their words.

memwarden search 'retry backoff' --type feedback --since 30d
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.paths import tilde
from memwarden.base.times import ago
from memwarden.memory.notes import TYPES
from memwarden.recall.search import Found, Query, search
from memwarden.run import Run
from memwarden.surfaces.flags import period, period_flags, positive, store_flag
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import complain, say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="any text; put -- before one that starts with a dash")
    parser.add_argument("-n", "--limit", type=positive, default=10, metavar="N", help="default: 10")
    store_flag(parser)
    parser.add_argument("--all", action="store_true", help="search every store")
    parser.add_argument("--type", choices=TYPES)
    parser.add_argument("--tag", action="append", default=[])
    period_flags(parser)
    parser.add_argument("--history", action="store_true", help="include removed notes, and text that has left a file")


def _say(found: Found, with_stores: bool) -> None:
    for result in found.results:
        facts = [result.store.label if with_stores else None, result.type, ago(result.modified)]
        say(
            ("bold", f"{result.file}:{result.line}"),
            ("dim", f"  {' · '.join(filter(None, facts))}"),
            ("warn", "  removed" if result.removed else ""),
        )
        say("    ", result.snippet or result.description)
    if not found.results:
        say("Nothing found")


def main(run: Run, args: Namespace) -> int:
    query = Query(" ".join(args.query), args.limit, args.type, args.tag, *period(args), history=args.history)
    found = search(run, query, None if args.all else run.store(args.store))
    for store in found.skipped:
        complain(f"{tilde(store)} cannot be searched", "run `memwarden check`")
    present(run, args, found, lambda found: _say(found, args.all))
    return 0
