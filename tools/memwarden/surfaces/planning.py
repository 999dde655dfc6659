"""What all commands that make a plan have in common: preview it, --apply it or --propose it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from memwarden.base.config import Config
from memwarden.base.jsonfile import Json
from memwarden.base.state import State
from memwarden.base.words import count
from memwarden.history.executor import perform
from memwarden.history.plans import Plan
from memwarden.surfaces.terminal import say, say_json


def plan_flags(parser: ArgumentParser, default: str = "preview") -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--apply", dest="mode", action="store_const", const="apply", help="do it")
    group.add_argument("--propose", dest="mode", action="store_const", const="propose", help="queue it for review")
    parser.add_argument("--reason", help="why it is proposed")
    parser.set_defaults(mode=default)


def say_patch(patch: str) -> None:
    for at, line in enumerate(patch.replace("\r\n", "\n").split("\n")[:-1]):
        say(("bold" if at < 2 else {"+": "added", "-": "removed", "@": "dim"}.get(line[:1], ""), line))


def say_plan(result: Json, how: str = "Add --apply to do it.") -> None:
    waiting = not result.get("event") and not result.get("proposal")
    for step in result["steps"]:
        if waiting:
            say_patch(step["patch"])
            say()
        else:
            say(("dim", f"{step['action']:7}"), step["file"])
    for remark in result["remarks"]:
        say(remark)
    for conflict in result["conflicts"]:
        say(("warn", conflict))
    if result.get("event"):
        say(("bold", f"Applied as event {result['event']}."), f" Undo: memwarden restore {result['event']}")
    elif result.get("proposal"):
        say(
            ("bold", f"Queued as proposal {result['proposal']}."),
            f" Review: memwarden proposals show {result['proposal']}",
        )
    elif result["steps"]:
        say(("bold", f"This would change {count(len(result['steps']), 'file')}."), f" {how}")
    else:
        say("Nothing to change.")


def present(result: Json, args: Namespace) -> int:
    (say_json if args.json else say_plan)(result)
    return int(bool(result["conflicts"]))


def run_plan(args: Namespace, config: Config, build: Callable[[State], Plan]) -> int:
    return present(perform(config, build, args.mode, args.reason), args)
