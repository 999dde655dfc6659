"""A unified diff, in colour."""

from itertools import groupby

from memwarden.memory.patches import changed_words
from memwarden.terminal.output import say

_STYLES = {"+": "added", "-": "removed", "@": "dim"}
_LONG_LINE = 100  # characters


def _say_changed_words(removed: list[str], added: list[str]) -> None:
    """Under a run of lines that were replaced one for one, the words that differ in each long one."""
    for old, new in zip(removed, added) if len(removed) == len(added) else ():
        if min(len(old), len(new)) > _LONG_LINE and len(marked := changed_words(old[1:], new[1:])) < len(new):
            say(("warn", f"~{marked}"))


def say_patch(patch: str, mark_words: bool = False) -> None:
    lines = patch.replace("\r\n", "\n").split("\n")[:-1]
    for line in lines[:2]:
        say(("bold", line))
    removed: list[str] = []
    for sign, group in groupby(lines[2:], lambda line: line[:1]):
        run_of_lines = list(group)
        for line in run_of_lines:
            say((_STYLES.get(sign, "quoted"), line))
        if mark_words and sign == "+":
            _say_changed_words(removed, run_of_lines)
        removed = run_of_lines if sign == "-" else []
