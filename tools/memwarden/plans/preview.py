"""What all commands that make a plan have in common: preview it, --apply it or --propose it."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable

from memwarden.base.words import count, numbered
from memwarden.history.plans import Plan
from memwarden.plans.apply import Outcome, preview_or_apply
from memwarden.plans.summary import summary_of
from memwarden.run import Run
from memwarden.terminal.commands import present
from memwarden.terminal.diff import say_patch
from memwarden.terminal.output import say

_LONG_LINES, _LONG_CHARACTERS = 80, 8000  # a diff with more of either is shortened
_FILES, _START, _WIDTH = 3, 12, 160  # what is left of it then: so many files, lines of each, and characters of a line
_TO_SEE_ALL = "To read all of it, add --propose and show that proposal, or add --json."


def plan_flags(parser: ArgumentParser, *, writes_at_once: bool = False) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--apply", dest="mode", action="store_const", const="apply", help="do it")
    group.add_argument("--propose", dest="mode", action="store_const", const="propose", help="queue it for review")
    if writes_at_once:
        group.add_argument("--dry-run", dest="mode", action="store_const", const="preview", help="only preview it")
    parser.add_argument("--reason", help="why it is proposed")
    parser.set_defaults(mode="add" if writes_at_once else "preview")


def _say_summary(plan: Plan) -> None:
    for remark in plan.remarks:
        say(remark)
    for conflict in plan.conflicts:
        say(("warn", conflict))
    for row in summary_of(plan):
        say("  ", row)
    if plan.unlinks:
        say(("warn", f"Nothing will lead to {count(len(plan.unlinks), 'note')}: "), ", ".join(plan.unlinks))


def _say_drops(plan: Plan) -> None:
    """A file that goes whole is in the summary, and is not quoted here too."""
    whole_files = {step.name for step in plan.steps if not step.new}
    for is_reworded, outcome in ((False, "will be in no file"), (True, "will change, but lose no word")):
        if drops := [drop for drop in plan.drops if drop.reworded == is_reworded]:
            say(("warn", f"{count(len(drops), 'line')} {outcome}:"))
        for file, lines in Counter(drop.file for drop in drops if drop.file in whole_files).items():
            say(("dim", f"  {file}  "), f"{count(lines, 'line')}, as the diff shows")
        for drop in (drop for drop in drops if drop.file not in whole_files):
            say(("dim", f"  {drop.file}:{drop.line}  "), ("quoted", drop.text.strip()))


def _say_patches(plan: Plan, whole: bool) -> None:
    """A long diff would scroll the summary away, so only its start is shown."""
    patches = [step.patch for step in plan.steps]
    lines = sum(patch.count("\n") for patch in patches)
    if whole or (lines <= _LONG_LINES and sum(map(len, patches)) <= _LONG_CHARACTERS):
        for patch in patches:
            say()
            say_patch(patch)
        return
    for patch in patches[:_FILES]:
        start = patch.split("\n")[:-1][:_START]
        lines -= len(start)
        say()
        say_patch("".join(f"{line[:_WIDTH]}…\n" if line[_WIDTH:] else f"{line}\n" for line in start))
    say(("dim", f"The diff is shortened{f', by {lines:,} lines' if lines > 1 else ''}. {_TO_SEE_ALL}"))


def say_outcome(outcome: Outcome, how: str = "Add --apply to do it.", *, whole: bool = False) -> None:
    plan, event, proposal, closed, others = outcome
    if others:
        for each in (outcome._replace(others=()), *others):
            say(("dim", f"In {each.plan.store.label}:"))
            say_outcome(each, how)
        return
    _say_summary(plan)
    if plan.steps and not event and not proposal:
        _say_drops(plan)
        _say_patches(plan, whole)
        say()
    if event:
        say(("bold", f"Applied as event {event}."), f" Undo: memwarden restore {event}")
    elif proposal:
        say(("bold", f"Queued as proposal {proposal}."), f" Review: memwarden proposals show {proposal}")
    elif plan.steps:
        say(("bold", f"This would change {count(len(plan.steps), 'file')}."), f" {how}")
    elif plan.lets_go:
        say(("bold", "This would change no file."), f" {how}")
    else:
        say("Nothing to change.")
    if closed:
        say(f"No more review is needed of {numbered('event', closed)}.")


def present_outcome(args: Namespace, outcome: Outcome) -> int:
    was_found_by_name = (named := getattr(args, "store", None)) and not os.path.exists(os.path.expanduser(named))

    def say_with_the_store(outcome: Outcome) -> None:
        say(("dim", f"In {outcome.plan.store.label}:"))
        say_outcome(outcome)

    present(args, outcome, say_with_the_store if was_found_by_name else say_outcome)
    return int(any(each.plan.conflicts for each in (outcome, *outcome.others)))


def run_plan(run: Run, args: Namespace, build: Callable[[], Plan]) -> int:
    """Call `build` with the lock held, do with its plan as the flags say, and print the outcome."""
    run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        outcome = preview_or_apply(run, build, args.mode, args.reason)
    return present_outcome(args, outcome)
