"""Show how much of an index the installed client loads, and how that is known.

memwarden limits --method probe
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from memwarden.base.paths import tilde
from memwarden.base.records import Json
from memwarden.client.limits import Limits, last_asked
from memwarden.report import phrases
from memwarden.report.text import say_limits_changes
from memwarden.run import Run
from memwarden.terminal.commands import present
from memwarden.terminal.output import progress_line, say


class LimitsReport(NamedTuple):
    limits: Limits
    previous: Limits | None

    def to_json(self) -> Json:
        return self.limits.as_reported(self.previous)


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--method", choices=("binary", "probe"), help="ask the client this way only, past the cache")
    parser.add_argument("--strict", action="store_true", help="exit 1 if the limits are unknown")


def _say(report: LimitsReport) -> None:
    limits = report.limits
    say(phrases.limits_phrase(limits))
    if limits.path:
        say(("dim", f"client: {tilde(limits.path)}"))
    if limits.source == "recorded" and limits.reason:
        say(("dim", f"not from the client itself: {limits.reason}"))
    for drift in limits.drift:
        say(("warn", "This client loads indexes in a new way: "), drift)
    say_limits_changes(limits, report.previous)


def main(run: Run, args: Namespace) -> int:
    before = last_asked(run.config)
    with progress_line() as run.progress:
        limits = run.limits_by(args.method)
    present(args, LimitsReport(limits, before if limits.path and limits.differ_from(before) else None), _say)
    return int(args.strict and not limits.known)
