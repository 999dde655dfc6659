"""`--help`, on one screen, and the hint for a word that is no command."""

import os

from memwarden.base.commands import COMMAND_NAMES, COMMANDS
from memwarden.base.words import quoted, suggestion

EVERYDAY = {
    "check": "Look at every store, and say what needs you.",
    "review": "Decide on what memory has lost, and on its new and changed rules.",
    "status": "Say whether the guard is working.",
    "install": "Keep watch with a timer; with --hooks, in each session too.",
    "why": "Say where a statement came from.",
    "forget": "Take a wrong statement or note out, and keep it out.",
    "fit": "Make a full index fit, without losing a line.",
    "sync": "Keep the same memory on all your machines.",
    "serve": "Look at memory and its history in a browser.",
}
_CALLED_ELSEWHERE = {  # what other programs call the same thing
    "undo": "restore",
    "revert": "restore",
    "history": "log",
    "diff": "show",
    "find": "search",
    "grep": "search",
    "blame": "why",
    "accept": "ack",
    "delete": "forget, or purge for a secret",
    "rm": "forget, or purge for a secret",
    "unpin": "pin --remove",
    "version": "--version",
}


def overview() -> str:
    others = (f"  {group:9} {', '.join(names)}" for group, names in COMMANDS.items() if group != "everyday")
    return "\n".join(
        [
            "usage: memwarden [COMMAND] [FLAGS]",
            "",
            "Guards Claude Code's auto-memory. With no command, it checks.",
            "",
            "everyday commands",
            *(f"  {name:9} {EVERYDAY[name]}" for name in COMMANDS["everyday"]),
            "",
            "the others",
            *others,
            "",
            "Most changes are previewed first, and --apply makes them.",
            "`memwarden COMMAND --help` has each command's flags and an example.",
        ]
    )


def nearest_command(word: str) -> str:
    if os.path.exists(word):
        return f"try `memwarden check {quoted(word)}`"
    if word.lower() in ("list", "ls", "notes"):
        return "`memwarden get MEMORY.md` prints the index of your notes, and `memwarden serve` lists every one"
    begun = [name for name in COMMAND_NAMES if len(word) > 1 and name.startswith(word.lower())]
    if meant := _CALLED_ELSEWHERE.get(word.lower()) or " or ".join(begun):
        return f"did you mean {meant}?"
    return suggestion(word.lower(), COMMAND_NAMES, otherwise="`memwarden --help` lists the commands")
