"""Say whether the guard is working, and how this project's memory stands. Exit 1 if anything needs you.

memwarden status
memwarden status --line
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.words import count
from memwarden.run import Run
from memwarden.status.status import Status, status
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import progress_line, say

LENIENT = True  # a mistake in the config is one of the things to report


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--line", action="store_true", help="one short line for a status bar; always exit 0")
    store_flag(parser)


def _verdict(result: Status) -> str:
    if result.problems:
        return f"{count(len(result.problems), 'problem')}"
    return (
        "No problem, and memory is being watched"
        if result.runs_by_itself
        else "No problem now, but nothing checks unless you run memwarden"
    )


def _say(result: Status) -> None:
    say(("bold", _verdict(result)))
    say()
    for part in result.parts:
        tag = ("alert", "ALERT  ") if part.problems else ("ok", "ok     ") if part.installed else ("dim", "-      ")
        say(tag, ("bold", f"{part.name:9}"), part.says)
        for problem in part.problems:
            say(" " * 16, problem.message)
            say(" " * 16, ("dim", "fix: "), problem.remedy)


def main(run: Run, args: Namespace) -> int:
    with progress_line() as run.progress:
        result = status(run, args.store)
    present(args, result, (lambda result: say(result.line)) if args.line else _say)
    return int(bool(result.problems) and not args.line)
