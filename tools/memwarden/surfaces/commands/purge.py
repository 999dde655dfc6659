"""Remove a note for good, from its store and from all history. This alone cannot be undone.

memwarden purge token.md
memwarden purge token.md --expected-hash HASH --reason 'leaked key' --apply
"""

import os
from argparse import ArgumentParser, Namespace
from itertools import groupby

from memwarden.admin.purge import Purged, purge
from memwarden.base.words import count, some
from memwarden.run import Run
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.planning import say_patch
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--expected-hash", metavar="H", help="the file's SHA-256, which the preview prints")
    parser.add_argument("--reason", metavar="R", help="kept in the log, so do not quote the secret")
    parser.add_argument("--apply", action="store_true", help="do it")
    parser.add_argument("-p", "--patch", action="store_true", help="also show the text that goes")
    store_flag(parser)


def _say(result: Purged) -> None:
    if result.patch:
        say_patch(result.patch)
        say()
    verb = "Removed" if result.applied else "Would remove"
    say(
        ("bold", f"{verb} {some(result.names)} for good: "),
        count(result.versions, "version"),
        ", and this store's proposals.",
    )
    for file, lines in groupby(result.lines, lambda line: line.file):
        numbers = [str(line.line) for line in lines]
        say(f"{verb} from {file} and all its versions: {'line' if len(numbers) == 1 else 'lines'} {', '.join(numbers)}")
    for place in result.not_reached:
        say(("warn", "not reached: "), place)
    if not result.applied:
        say(f"To see the text, add --patch. To do it, add: --expected-hash {result.hash} --reason WHY --apply")


def main(run: Run, args: Namespace) -> int:
    store = run.store(args.store or (os.path.dirname(args.file) if os.path.isabs(args.file) else None))
    result = purge(run, store, args.file, args.expected_hash, args.reason, apply=args.apply, with_patch=args.patch)
    present(run, args, result, _say)
    return 0
