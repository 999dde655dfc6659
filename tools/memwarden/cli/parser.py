"""Find the command, parse its flags, and run it."""

import argparse
import os
import re
from importlib import import_module
from itertools import takewhile
from types import ModuleType
from typing import NoReturn

from memwarden import __version__
from memwarden.base.commands import COMMAND_NAMES
from memwarden.base.config import Config, default_config, load_config
from memwarden.base.errors import Usage
from memwarden.base.words import suggestion
from memwarden.cli.help import nearest_command, overview
from memwarden.cli.precautions import conceal_secrets, name_what_is_passed_over
from memwarden.cli.sandbox import usable_state
from memwarden.run import Run
from memwarden.terminal.commands import common_flags
from memwarden.terminal.output import complain, say_text

# Where NAME_command.py is, if not in the folder of the same name. Each such module has its help as its docstring,
# `flags(parser)` and `main(run, args)`.
_FOLDERS = {
    "alerts": ("alert",),
    "check": ("limits", "metrics"),
    "cli": ("completion",),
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Usage(message, hint=f"see `{self.prog} --help`")


def module_of(command: str) -> ModuleType:
    folder = next((folder for folder, commands in _FOLDERS.items() if command in commands), command)
    return import_module(f"memwarden.{folder}.{command}_command")


def parser_of(command: str) -> argparse.ArgumentParser:
    module = module_of(command)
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
    return parser


def _needs_a_value(flag: str, likely_command: str) -> bool:
    """Ask the parsers. Loading them all is slow, so the likely command's is asked first."""
    if not flag.startswith("-") or "=" in flag:
        return False
    for command in (likely_command, *COMMAND_NAMES):
        for action in parser_of(command)._actions:
            if flag in action.option_strings:
                return action.nargs is None
    return False


def take_command(arguments: list[str]) -> str:
    """Remove and return the command: the first word, or the first command name that is no flag's value or store."""
    if arguments and not arguments[0].startswith("-"):
        if (word := arguments.pop(0)) not in COMMAND_NAMES:
            raise Usage(f"{word} is not a command", nearest_command(word))
        return word
    for at, word in enumerate(takewhile("--".__ne__, arguments)):
        if word not in COMMAND_NAMES or os.path.exists(f"{word}/MEMORY.md"):
            continue
        if not _needs_a_value(arguments[at - 1], word):
            return arguments.pop(at)
    return "check"


def _parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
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
        say_text(f"memwarden {__version__}" if arguments[0] == "--version" else overview())
        return 0
    command = take_command(arguments)
    module, args = module_of(command), _parse(parser_of(command), arguments)
    config = _config(args, getattr(module, "LENIENT", False))
    for problem in config.problems if command not in ("check", "status") else ():
        complain(problem.message, problem.remedy)
    has_paths = bool(getattr(args, "paths", None))  # `check PATH` and `lint PATH` record nothing
    with usable_state(config, command, args) as usable:
        conceal_secrets(run := Run(usable, records=not has_paths))
        try:
            status: int = module.main(run, args)
        finally:
            name_what_is_passed_over(run, command)
    return status
