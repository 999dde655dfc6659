"""Remove a note for good, from its store and from all history. This alone cannot be undone.

memwarden purge token.md
memwarden purge token.md --expected-hash HASH --reason 'leaked key' --apply
"""

from argparse import ArgumentParser, Namespace

from memwarden.admin.purge import purge
from memwarden.base.config import Config
from memwarden.base.words import count, some
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.terminal import say, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--expected-hash", metavar="H", help="the file's SHA-256, which the preview prints")
    parser.add_argument("--reason", metavar="R", help="kept in the log, so do not quote the secret")
    parser.add_argument("--apply", action="store_true", help="do it")
    store_flag(parser)


def run(args: Namespace, config: Config) -> int:
    result = purge(config, args.store, args.file, args.expected_hash, args.reason, args.apply)
    if args.json:
        say_json(result)
        return 0
    verb = "Removed" if args.apply else "Would remove"
    say(
        ("bold", f"{verb} {some(result['names'])} for good: "),
        count(result["versions"], "version"),
        ", the index lines, and this store's proposals.",
    )
    for place in result["not_reached"]:
        say(("warn", "not reached: "), place)
    if not args.apply:
        say(f"To do it, add: --expected-hash {result['hash']} --reason WHY --apply")
    return 0
