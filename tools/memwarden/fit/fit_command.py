"""Bring an index under 70% of both limits by moving entries to an overflow note. No line is lost.

Its opening stays, with what is pinned, urgent or new. What is finished or old goes first.

  memwarden fit --store ~/src/shop --apply
  memwarden fit --keep Architecture --move 'Release log'
"""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

from memwarden.base.errors import Usage
from memwarden.index.fit import FitFlags, fit, needs_fitting
from memwarden.plans.apply import Outcomes, preview_or_apply_each
from memwarden.plans.preview import plan_flags, run_plan, say_outcome
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say


def percentage(text: str) -> int:
    number = float(text.removesuffix("%"))
    if not 0.01 <= number <= 100:
        raise ArgumentTypeError(f"{text!r} is not between 1 and 100")
    return round(number * 100 if number < 1 else number)


def flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target", type=percentage, metavar="PERCENT", help="default: 70, or less if [check] warns sooner"
    )
    parser.add_argument("--keep", action="append", default=[], metavar="SECTION", help="a heading, or a part of one")
    parser.add_argument("--move", action="append", default=[], metavar="SECTION", help="move it, even if there is room")
    parser.add_argument("--all", action="store_true", help="every store whose index a check reports as full")
    store_flag(parser)
    plan_flags(parser)


def _say_each(result: Outcomes) -> None:
    for outcome in result.plans:
        say(("bold", outcome.plan.store.label))
        say_outcome(outcome)
        say()
    for store, error in result.refused:
        say(("bold", store.label), ("warn", f": {error.message}"), f" ({error.hint})")
    if not result.plans and not result.refused:
        say("No index needs it.")


def main(run: Run, args: Namespace) -> int:
    asked = FitFlags(args.target, args.keep, args.move)
    if not args.all:
        return run_plan(run, args, lambda: fit(run, run.find_and_snapshot(args.store), asked))
    if args.store or args.keep or args.move:
        raise Usage("--all goes with neither --store, --keep nor --move", hint="fit that store by itself")
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        full = [store for store in run.stores() if needs_fitting(run, store, args.target)]
        result = preview_or_apply_each(run, full, lambda store: fit(run, store, asked), args.mode, args.reason)
    present(args, result, _say_each)
    return int(bool(result.refused))
