"""Inside the client's Bash sandbox, where the home is read-only."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from memwarden.base.config import Config
from memwarden.base.errors import Unusable

SANDBOX = "SANDBOX_RUNTIME"
_ALWAYS_READ = (
    "check",
    "status",
    "limits",
    "review",
    "log",
    "show",
    "lint",
    "links",
    "search",
    "get",
    "wake",
    "why",
    "metrics",
    "completion",
)


def _only_reads(command: str, args: Namespace) -> bool:
    given = vars(args)
    if command in _ALWAYS_READ:
        return not given.get("timer")
    if command in ("proposals", "admin"):
        return args.action in ("list", "show", "stats", "verify")
    if command == "pin":
        return not args.note
    return given.get("mode") == "preview" or given.get("apply") is False or given.get("dry_run") is True


def _can_write(directory: str) -> bool:
    return os.access(directory, os.W_OK) if os.path.exists(directory) else _can_write(os.path.dirname(directory))


@contextmanager
def usable_state(config: Config, command: str, args: Namespace) -> Iterator[Config]:
    """A command that only reads works on a copy of the state. Any other would write with no way back."""
    if not os.environ.get(SANDBOX) or _can_write(config.state_dir):
        yield config
    elif _only_reads(command, args):
        from memwarden.base.state_copy import state_copy

        with state_copy(config) as copy:
            yield copy
    else:
        hint = f"the user can type it as /memwarden:run {command} …, which is not sandboxed; or run it in a terminal"
        raise Unusable(f"this {command} needs to write, and Claude Code's Bash sandbox makes the home read-only", hint)
