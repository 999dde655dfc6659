"""Import what another machine exported, from an archive or from git notes. Conflicts are named.

memwarden import --archive memory.zip --map ~/src=~/work --apply
git fetch origin refs/notes/memwarden:refs/notes/memwarden && memwarden import --apply
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.paths import tilde
from memwarden.base.words import count, some
from memwarden.plans.preview import plan_flags, run_plan
from memwarden.run import Run
from memwarden.sync.git_import import plan_import
from memwarden.sync.zip_import import Arrival, Unpacked, unpack
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--archive", metavar="FILE", help="one that `export --archive` wrote")
    parser.add_argument("--map", action="append", default=[], metavar="OLD=NEW", help="what was under OLD is under NEW")
    store_flag(parser)
    parser.add_argument("--repo", metavar="DIR", help="default: the store's project")
    parser.add_argument("--force", action="store_true", help="in a conflict, take the newest exported version")
    plan_flags(parser)


def _say_arrival(arrival: Arrival) -> None:
    plan, event = arrival.outcome.plan, arrival.outcome.event
    say(("bold", plan.store.label), ("dim", f"   from {arrival.old.project or arrival.old.path}"))
    say(("dim", f"  into {tilde(plan.store.path)}"))
    if plan.store.project and not os.path.isdir(plan.store.project):
        say(
            "  ",
            (
                "warn",
                "That project is not on this machine, so no session loads this yet. If it is elsewhere, use --map.",
            ),
        )
    for verb, action in (("adds", "add"), ("adds entries to", "change")):
        if names := [step.name for step in plan.steps if step.action == action]:
            say(f"  {verb} {count(len(names), 'file')}: {some(names, 6)}")
    if arrival.events:
        say(f"  adds {count(arrival.events, 'event')} to history")
    for remark in plan.remarks:
        say("  ", remark)
    for conflict in plan.conflicts:
        say("  ", ("warn", conflict))
    if event:
        say(("dim", "  undo: "), f"memwarden restore {event}")


def _say(result: Unpacked) -> None:
    changing = [each for each in result.plans if each.events or each.outcome.plan.steps]
    for arrival in result.plans:
        if arrival in changing or arrival.outcome.plan.conflicts:
            _say_arrival(arrival)
    for _, error in result.refused:
        say(("warn", error.message), f": {error.hint}")
    for old in result.unused_maps:
        say(("warn", f"No project that the archive names is under {old}."))
    stores = count(len(changing), "store")
    done = f"Brought in {stores}." if result.applied else f"This would bring in {stores}. Add --apply to do it."
    say(("bold", done if changing else "Nothing to change."))


def main(run: Run, args: Namespace) -> int:
    if args.archive is None:
        if args.map:
            raise Usage("--map goes with --archive", hint="for git notes, name the store with --store")
        return run_plan(run, args, lambda: plan_import(run, run.find_and_snapshot(args.store), args.repo, args.force))
    if args.store or args.repo or args.force or args.mode == "propose":
        raise Usage("an archive is brought in whole, and overwrites nothing", hint="it takes only --map and --apply")
    result = unpack(run, args.archive, args.map, args.mode == "apply")
    present(args, result, _say)
    return int(bool(result.refused) or any(each.outcome.plan.conflicts for each in result.plans))
