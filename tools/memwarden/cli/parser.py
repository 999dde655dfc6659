"""Find the command, parse its flags, and run it."""

import argparse
import os
import re
from importlib import import_module
from itertools import takewhile
from typing import NoReturn

from memwarden import __version__
from memwarden.base.commands import COMMANDS
from memwarden.base.config import Config, default_config, load_config
from memwarden.base.errors import Usage
from memwarden.base.words import suggestion
from memwarden.cli.sandbox import usable_state
from memwarden.run import Run
from memwarden.terminal.commands import common_flags
from memwarden.terminal.output import complain, say_text

# Where NAME_command.py is, if not in the folder of the same name. Each such module has its help as its docstring,
# `flags(parser)` and `main(run, args)`.
_FOLDERS = {
    "alerts": ("alert",),
    "check": ("limits", "metrics"),
    "events": ("log", "show"),
    "fit": ("archive",),
    "install": ("uninstall",),
    "lint": ("repair",),
    "notes": ("get", "links", "remember"),
    "pins": ("pin",),
    "recall": ("search", "wake"),
    "review": ("ack",),
    "session": ("hook",),
    "sync": ("merge", "export", "import"),
    "web": ("serve",),
}
_FIRST = ("check", "install", "review", "restore", "fit")
_TAKE_A_VALUE = (
    "--(state-dir|client|client-version|store|metrics-file|file|reason|tag|keep|move|repo|archive|name|description"
    "|map|batch|forget|on-failure|output)"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Usage(message, hint=f"see `{self.prog} --help`")


def _module(command: str) -> str:
    folder = next((folder for folder, commands in _FOLDERS.items() if command in commands), command)
    return f"memwarden.{folder}.{command}_command"


def _overview() -> str:
    def row(name: str) -> str:
        return f"  {name:10} {str(import_module(_module(name)).__doc__).splitlines()[0]}"

    lines = ["usage: memwarden [COMMAND] [FLAGS]", "", "Guards Claude Code's auto-memory. With no command, it checks."]
    lines += ["", "most people need only these", *map(row, _FIRST)]
    for group, commands in COMMANDS.items():
        lines += ["", group, *(row(name) for name in commands if name not in _FIRST)]
    return "\n".join([*lines, "", "`memwarden COMMAND --help` has each command's flags and an example."])


def _take_command(arguments: list[str]) -> str:
    """It is the first word, or the first command's name after some flags. A store that is so named stays a path."""
    known = [name for names in COMMANDS.values() for name in names]
    if arguments and not arguments[0].startswith("-"):
        if (word := arguments.pop(0)) not in known:
            raise Usage(
                f"{word} is not a command",
                f"try `memwarden check {word}`" if os.path.exists(word) else suggestion(word, known),
            )
        return word
    for at, word in enumerate(takewhile("--".__ne__, arguments)):
        if (
            word in known
            and not re.fullmatch(_TAKE_A_VALUE, arguments[at - 1])
            and not os.path.exists(f"{word}/MEMORY.md")
        ):
            return arguments.pop(at)
    return "check"


def _parse(parser: _Parser, arguments: list[str]) -> argparse.Namespace:
    # Intermixed parsing lets a flag stand between two names, but it is slower, and it mishandles `--`.
    is_intermixed = len(arguments) > 2 and "--" not in arguments
    args, unknown = (parser.parse_known_intermixed_args if is_intermixed else parser.parse_known_args)(arguments)
    if unknown:
        flags, flag = re.findall(r"--[a-z-]+", parser.format_help()), unknown[0].partition("=")[0]
        hint = suggestion(flag, flags, otherwise=f"see `{parser.prog} --help`")
        raise Usage(f"unrecognized arguments: {' '.join(unknown)}", hint)
    return args


def _config(args: argparse.Namespace, lenient: bool) -> Config:
    if args.no_config:
        config = default_config(args.state_dir)._replace(is_impersonal=True)
    else:
        config = load_config(args.state_dir, lenient=lenient)
    if args.client:
        config = config._replace(client=os.path.abspath(os.path.expanduser(args.client)), client_required=True)
    return config._replace(client_version=args.client_version)


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    if arguments[:1] in (["--version"], ["-h"], ["--help"]):
        say_text(f"memwarden {__version__}" if arguments[0] == "--version" else _overview())
        return 0
    command = _take_command(arguments)
    module = import_module(_module(command))
    summary, _, example = str(module.__doc__).rpartition("\n\n")
    parser = _Parser(
        prog=f"memwarden {command}",
        description=summary,
        epilog=f"example:\n{example}",
        allow_abbrev=False,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=100),
    )
    module.flags(parser)
    common_flags(parser)
    args = _parse(parser, arguments)
    config = _config(args, getattr(module, "LENIENT", False))
    for problem in config.problems if command not in ("check", "status") else ():
        complain(problem.message, problem.remedy)
    has_paths = bool(getattr(args, "paths", None))  # `check PATH` and `lint PATH` record nothing
    with usable_state(config, command, args) as usable, Run(usable, records=not has_paths) as run:
        status: int = module.main(run, args)
    return status
