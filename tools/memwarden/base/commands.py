"""The commands, and how someone who has only the plugin types them."""

import os
import re

from memwarden.base.paths import PACKAGE, lasting_copy, within

COMMANDS = {
    "everyday": ("check", "review", "status", "install", "why", "forget", "fit", "sync", "serve"),
    "history": ("log", "show", "restore", "ack", "backfill", "purge", "export", "import"),
    "upkeep": ("lint", "repair", "links", "archive", "pin", "merge", "proposals"),
    "recall": ("search", "get", "wake", "remember"),
    "set-up": ("limits", "metrics", "alert", "admin", "completion", "uninstall", "hook", "mcp"),
}
COMMAND_NAMES = [name for names in COMMANDS.values() for name in names]
SLASH = "MEMWARDEN_SLASH"  # the plugin sets it for whatever it starts
_HAVE_THEIR_OWN = ("status", "review")
_NAMED = rf"(?<![\w/:.-])memwarden ({'|'.join(COMMAND_NAMES)})\b(?![-.]\w)"


def is_for_the_plugin() -> bool:
    """Then there may be no `memwarden` on the user's PATH."""
    return SLASH in os.environ or within(PACKAGE, os.path.dirname(lasting_copy()))


def as_slash_commands(text: str) -> str:
    return re.sub(_NAMED, lambda m: f"/memwarden:{m[1]}" if m[1] in _HAVE_THEIR_OWN else f"/memwarden:run {m[1]}", text)


def as_typed(text: str) -> str:
    """One of our messages, with each command spelt as its reader can type it."""
    return as_slash_commands(text) if "memwarden " in text and is_for_the_plugin() else text


def is_run_by_claude() -> bool:
    """The client sets this variable for the commands that Claude runs, and gives it their output."""
    return "CLAUDECODE" in os.environ and SLASH not in os.environ and not os.isatty(1)
