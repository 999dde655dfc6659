"""Show how much of an index the installed client loads, and how that is known.

memwarden limits --method probe
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.jsonfile import Json
from memwarden.base.paths import tilde
from memwarden.client.limits import change_between, find_limits, last_read
from memwarden.guard.phrases import limits_phrase
from memwarden.surfaces.report import say_limits_news
from memwarden.surfaces.terminal import progress_line, say, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--method", choices=("binary", "probe"), help="ask the client this way only, past the cache")
    parser.add_argument("--strict", action="store_true", help="exit 1 if the limits are unknown")


def run(args: Namespace, config: Config) -> int:
    before = last_read(config)
    with progress_line() as progress:
        limits = find_limits(config, args.method, progress=progress)
    report: Json = {"schema": 1, **limits.to_json()}
    report["limits"]["previous"] = change_between(before, limits) if limits.path else None
    if args.json:
        say_json(report)
    else:
        say(limits_phrase(report))
        if limits.path:
            say(("dim", f"client: {tilde(limits.path)}"))
        if limits.known and limits.reason:
            say(("dim", f"not from the client itself: {limits.reason}"))
        for drift in limits.drift:
            say(("warn", "This client loads indexes in a new way: "), drift)
        say_limits_news(report)
    return int(args.strict and not limits.known)
