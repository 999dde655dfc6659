"""What all commands share: some flags, and printing a result as JSON or for a person."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TypeVar

from memwarden.base.records import document
from memwarden.terminal.output import say_json


def store_flag(parser: ArgumentParser, default: str = "the current project's") -> None:
    parser.add_argument(
        "--store", metavar="DIR", help=f"a store, a project, or a part of its name (default: {default})"
    )


def common_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("options of every command")
    group.add_argument("--json", action="store_true", help="print JSON")
    group.add_argument("--state-dir", metavar="DIR", help="default: $XDG_STATE_HOME/memwarden")
    group.add_argument("--no-config", action="store_true", help="ignore config.ini")
    group.add_argument("--client", metavar="PATH", help="Claude Code's executable")
    group.add_argument("--client-version", metavar="V|latest", help="use that release's recorded limits")


def format_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "github"), default="text", help="github: annotations for Actions")


def period_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--since", metavar="TIME", help="a date, a time, or an age such as 3d")
    parser.add_argument("--until", metavar="TIME")


def positive(text: str) -> int:
    if not text.isdecimal() or len(text) > 12 or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


# The last step of a command: its result as JSON, or for a person.


Result = TypeVar("Result")


def present(args: Namespace, result: Result, say: Callable[[Result], None]) -> None:
    """Call this outside `run.locked()`, since a pager can hold the output up."""
    if args.json:
        say_json(document(result))
    else:
        say(result)
