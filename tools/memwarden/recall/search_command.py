"""Search notes and inline index text by their words.

memwarden search 'retry backoff' --type feedback --since 30d
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from memwarden.base.files import names_in
from memwarden.base.paths import tilde
from memwarden.base.times import ago, parse_period
from memwarden.memory.notes import TYPES
from memwarden.memory.stores import Store
from memwarden.recall.search import Found, Query, search
from memwarden.run import Run
from memwarden.terminal.commands import period_flags, positive, present, store_flag
from memwarden.terminal.output import complain, say

_HOW = {"similar": "by a similar word", "date": "by its date"}


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="+", metavar="QUERY", help="any text; put -- before one that starts with a dash")
    parser.add_argument("-n", "--limit", type=positive, default=10, metavar="N", help="default: 10")
    store_flag(parser)
    parser.add_argument("--all", action="store_true", help="search every store")
    parser.add_argument("--type", choices=TYPES)
    parser.add_argument("--tag", action="append", default=[])
    period_flags(parser)
    parser.add_argument("--history", action="store_true", help="include removed notes, and text that has left a file")


def _say(found: Found, only: Store | None) -> None:
    for result in found.results:
        facts = [None if only else result.store.label, result.type, ago(result.modified), _HOW.get(result.matched)]
        say(
            ("bold", f"{result.file}:{result.line}"),
            ("dim", f"  {' · '.join(filter(None, facts))}"),
            ("warn", "  removed" if result.removed else ""),
            ("dim", f", and now in {result.now_in}" if result.now_in else ""),
            ("warn", "" if result.exact else ", partial or uncertain"),
        )
        say(
            "    ",
            ("dim", f"{result.entry.file}:{result.entry.line}  " if result.entry else ""),
            ("quoted", result.snippet or result.description),
        )
    if found.total > len(found.results):
        say(("dim", f"The best {len(found.results):,} of {found.total:,}; -n shows more."))
    elif only and not found.results:
        why = f"Nothing found in {only.label}" if names_in(only.path) else f"Nothing found: {only.label} has no memory"
        say(f"{why}. Add --all to search every store.")
    elif not found.results:
        say("Nothing found")


def main(run: Run, args: Namespace) -> int:
    query = Query(
        " ".join(args.query),
        args.limit,
        args.type,
        args.tag,
        *parse_period(args.since, args.until),
        history=args.history,
    )
    with run.locked():
        only = None if args.all else run.find_and_snapshot(args.store)
        found = search(run, query, only)
    for store in found.skipped:
        complain(f"{tilde(store)} cannot be searched", "run `memwarden check`")
    present(args, found, lambda found: _say(found, only))
    return 0
