"""The command line: find the command, parse its flags, and turn errors into exit statuses."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from memwarden import __version__
from memwarden.base.config import Config, default_config, load_config
from memwarden.base.errors import Error, Usage, as_error
from memwarden.base.records import document
from memwarden.base.words import suggestion
from memwarden.run import Run
from memwarden.surfaces.flags import common_flags
from memwarden.surfaces.terminal import complain, say_json, say_text

COMMANDS = {
    "guard": ("check", "status", "limits", "ack", "metrics", "install", "uninstall", "alert"),
    "history": ("log", "show", "restore", "backfill", "purge", "export", "import", "admin"),
    "upkeep": ("lint", "links", "fit", "repair", "archive", "pin", "merge", "proposals"),
    "recall": ("search", "get", "wake", "remember"),
    "serving": ("hook", "mcp", "serve"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Usage(message, hint=f"see `{self.prog} --help`")


def _module(command: str) -> str:
    return f"memwarden.surfaces.commands.{'import_' if command == 'import' else command}"


def _overview() -> str:
    lines = ["usage: memwarden [COMMAND] [FLAGS]", "", "Guards Claude Code's auto-memory. With no command, it checks."]
    for group, commands in COMMANDS.items():
        lines += ["", group]
        lines += [f"  {name:10} {str(import_module(_module(name)).__doc__).splitlines()[0]}" for name in commands]
    return "\n".join([*lines, "", "`memwarden COMMAND --help` has each command's flags and an example."])


def _config(args: argparse.Namespace, lenient: bool) -> Config:
    config = default_config(args.state_dir) if args.no_config else load_config(args.state_dir, lenient=lenient)
    if args.client:
        config = config._replace(client=os.path.abspath(os.path.expanduser(args.client)), client_required=True)
    return config._replace(client_version=args.client_version)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    if arguments[:1] in (["--version"], ["-h"], ["--help"]):
        say_text(f"memwarden {__version__}" if arguments[0] == "--version" else _overview())
        return 0
    command = arguments.pop(0) if arguments and not arguments[0].startswith("-") else "check"
    known = [name for names in COMMANDS.values() for name in names]
    if command not in known:
        hint = f"try `memwarden check {command}`" if os.path.exists(command) else suggestion(command, known)
        raise Usage(f"{command} is not a command", hint)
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
    # Intermixed parsing lets a flag stand between two names, but it is slower, and it mishandles `--`.
    parse = parser.parse_intermixed_args if len(arguments) > 2 and "--" not in arguments else parser.parse_args
    args = parse(arguments)
    config = _config(args, getattr(module, "LENIENT", False))
    for problem in config.problems if command not in ("check", "status") else ():
        complain(problem.message, problem.remedy)
    has_paths = bool(getattr(args, "paths", None))  # `check PATH` and `lint PATH` record nothing
    with Run(config, records=not has_paths) as run:
        status: int = module.main(run, args)
    return status


def _stop_printing() -> None:
    """Or Python tries again on its way out, and changes the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _fail(error: Error, arguments: Sequence[str]) -> int:
    complain(error.message, error.hint)
    try:
        if "--json" in arguments:
            say_json(document({"error": error}))
        sys.stdout.flush()
    except OSError:  # the output itself may be what cannot be written
        _stop_printing()
    return error.exit_status


def main(arguments: Sequence[str]) -> int:
    """Exit 1 always means a finding, so whatever else goes wrong must leave by way of 2."""
    try:
        try:
            return _dispatch(list(arguments))
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _stop_printing()
        return 141  # as if ended by SIGPIPE
    except KeyboardInterrupt:
        return 130
    except Error as error:
        return _fail(error, arguments)
    except OSError as error:
        return _fail(as_error(error), arguments)
    except Exception:
        import traceback

        traceback.print_exc()
        complain("this is a bug in memwarden", "please report it, with the lines above")
        return 2
