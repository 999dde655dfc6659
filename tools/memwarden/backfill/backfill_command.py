"""Find what was lost before memwarden was installed, in the client's transcripts.

It adds the past versions of your notes to history, and writes nothing in a store.

  memwarden backfill
  memwarden backfill --apply && memwarden review
"""

from argparse import ArgumentParser, Namespace

from memwarden.backfill.backfill import Backfill, Backfilled, backfill
from memwarden.base.paths import tilde
from memwarden.base.words import count, shortened, some
from memwarden.run import Run
from memwarden.terminal.commands import present
from memwarden.terminal.output import progress_line, say

_SHOWN = 10  # statements of each store


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="add them to history")


def _say_store(each: Backfilled) -> None:
    doubtful = f", {each.inexact:,} of them partial or uncertain" if each.inexact else ""
    say()
    say(("bold", each.store.label), f"   {count(each.versions, 'past version')}{doubtful}")
    if each.gone:
        say("  ", ("warn", "no longer in the store: "), some(each.gone, 20))
    if each.unreachable:
        say("  ", ("warn", "nothing leads any more to: "), some(each.unreachable, 20))
    if each.lost:
        say("  ", ("warn", f"{count(len(each.lost), 'statement')} that it no longer makes:"))
    for file, line, text in each.lost[:_SHOWN]:
        say(("dim", f"    {file}:{line}  "), ("quoted", shortened(text, 200)))
    if len(each.lost) > _SHOWN:
        say(f"    and {len(each.lost) - _SHOWN:,} more, which --json lists")
    for loss in each.losses:
        say(("dim", "  review: "), f"memwarden review {loss}")


def _say(result: Backfill) -> None:
    skipped = f"; skipped {count(result.skipped_lines, 'torn or oversized line')}" if result.skipped_lines else ""
    say(f"Read {result.bytes_read / 1e6:,.1f} MB that is new in {count(result.transcripts, 'transcript')}{skipped}.")
    for what in result.unreadable:
        say(("warn", "Not read: "), what)
    for store in result.named:
        say(f"{tilde(store.path)} is the store of {store.label}.")
    for each in result.stores:
        _say_store(each)
    say()
    versions = count(sum(each.versions for each in result.stores), "version")
    if not result.stores:
        say("They show no version that history lacks.")
    elif result.applied:
        say(("bold", f"Added {versions} to history."), " No store was changed.")
    else:
        say(("bold", f"This would add {versions} to history."), " Add --apply to do it; no store is changed.")


def main(run: Run, args: Namespace) -> int:
    with progress_line() as run.progress:
        result = backfill(run, args.apply)
    present(args, result, _say)
    return 0
