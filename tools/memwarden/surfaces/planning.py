"""What all commands that make a plan have in common: preview it, --apply it or --propose it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from memwarden.base.words import count
from memwarden.history.plans import Plan
from memwarden.run import Run
from memwarden.surfaces.presenting import present
from memwarden.surfaces.terminal import say
from memwarden.upkeep.performing import Outcome, perform

_STYLES = {"+": "added", "-": "removed", "@": "dim"}


def plan_flags(parser: ArgumentParser, *, writes_at_once: bool = False) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--apply", dest="mode", action="store_const", const="apply", help="do it")
    group.add_argument("--propose", dest="mode", action="store_const", const="propose", help="queue it for review")
    if writes_at_once:
        group.add_argument("--dry-run", dest="mode", action="store_const", const="preview", help="only preview it")
    parser.add_argument("--reason", help="why it is proposed")
    parser.set_defaults(mode="add" if writes_at_once else "preview")


def say_patch(patch: str) -> None:
    for at, line in enumerate(patch.replace("\r\n", "\n").split("\n")[:-1]):
        say(("bold" if at < 2 else _STYLES.get(line[:1], ""), line))


def say_outcome(outcome: Outcome, how: str = "Add --apply to do it.") -> None:
    plan, event, proposal = outcome
    for step in plan.steps:
        if event or proposal:
            say(("dim", f"{step.action:7}"), step.name)
        else:
            say_patch(step.patch)
            say()
    for remark in plan.remarks:
        say(remark)
    for conflict in plan.conflicts:
        say(("warn", conflict))
    if event:
        say(("bold", f"Applied as event {event}."), f" Undo: memwarden restore {event}")
    elif proposal:
        say(("bold", f"Queued as proposal {proposal}."), f" Review: memwarden proposals show {proposal}")
    elif plan.steps:
        say(("bold", f"This would change {count(len(plan.steps), 'file')}."), f" {how}")
    else:
        say("Nothing to change.")


def present_outcome(run: Run, args: Namespace, outcome: Outcome) -> int:
    present(run, args, outcome, say_outcome)
    return int(bool(outcome.plan.conflicts))


def run_plan(run: Run, args: Namespace, build: Callable[[], Plan]) -> int:
    return present_outcome(run, args, perform(run, build, args.mode, args.reason))
