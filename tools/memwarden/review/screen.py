"""One question of a review on a terminal: its text, cut to a screen, and the answer."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence

from memwarden.base.errors import Unusable, cause
from memwarden.base.words import count
from memwarden.memory.parts import bare
from memwarden.memory.patches import Span, changed_words, marked
from memwarden.terminal.output import Piece, has_colour, say

Line = list[Piece]
_AROUND = 9  # rows, for the heading, the prompt and the words between
_FEWEST_ROWS, _MOST_ROWS = 12, 40
_MORE = {"m": "show all of it"}


class Stop(Exception):
    """The person has had enough."""


def _lines(spans: Sequence[Span], style: str) -> list[Line]:
    lines: list[Line] = [["    "]]
    for text, differs in spans:
        first, *others = text.split("\n")
        lines[-1].append((f"{style} word" if differs else style, first))
        lines += (["    ", (f"{style} word" if differs else style, line)] for line in others)
    return lines


def _length(line: Line) -> int:
    return sum(len(piece if isinstance(piece, str) else piece[1]) for piece in line)


def _cut(line: Line, room: int) -> Line:
    kept: Line = []
    for piece in line:
        style, text = ("", piece) if isinstance(piece, str) else piece
        kept.append((style, text[: max(0, room)]))
        room -= len(text)
    return kept


def _say_within(lines: Sequence[Line], rows: int | None) -> bool:
    """Print what fits in so many rows, and return whether that was all."""
    width = shutil.get_terminal_size().columns or 80  # before Python 3.11, a terminal of no size gives 0
    for at, line in enumerate(lines):
        needed = -(-_length(line) // width)
        if rows is not None and needed > rows:
            if rows:
                say(*_cut(line, rows * width - 1), "…")
            hidden = sum(map(_length, lines[at:])) - rows * width
            say(("dim", f"    (about {count(max(1, hidden // 6), 'more word')}; m shows all)"))
            return False
        say(*line)
        rows = rows if rows is None else rows - needed
    return True


class Change:
    """Old text beside new. Either may be missing."""

    def __init__(self, old: str | None, new: str | None, between: str) -> None:
        self._old, self._new, self._between = (old or "").rstrip("\n"), (new or "").rstrip("\n"), between
        is_one_line = "\n" not in self._old
        if self._new and is_one_line and bare(self._new) == self._new:  # a missing bullet is no difference
            self._old = bare(self._old)

    def say(self, *, whole: bool = False) -> bool:
        """Return whether all of it was shown."""
        old, new = self._old, self._new
        rows = min(_MOST_ROWS, max(_FEWEST_ROWS, shutil.get_terminal_size().lines - _AROUND))
        share = None if whole else rows // 2 if old and new else rows
        spans = marked(old, new)
        is_whole = not old or _say_within(_lines(spans.old, "removed"), share)
        if new:
            if self._between:
                say(("dim", f"  {self._between}"))
            is_whole &= _say_within(_lines(spans.new, "added"), share)
        if spans.are_alike and not has_colour():
            differences = changed_words(" ".join(old.split()), " ".join(new.split()))
            _say_within([[("dim", "  differs: "), ("quoted", differences)]], None if whole else 2)
        return is_whole


def ask(question: str, keys: Mapping[str, str], change: Change | None = None) -> str:
    """Show the change, and return one of the `keys`. The end of input stops as `q` does."""
    offered = {**keys, **({} if not change or change.say() else _MORE), "q": "stop, and apply the answers so far"}
    while True:
        sys.stdout.write(f"{question} [{','.join(offered)},?] ")
        sys.stdout.flush()
        typed = sys.stdin.readline()
        answer = {"yes": "y", "no": "n"}.get(typed.strip().lower(), typed.strip())
        if not typed or answer == "q":
            say()
            raise Stop
        if answer in keys:
            say()
            return answer
        if answer == "m" and change:
            change.say(whole=True)
            continue
        for key, meaning in offered.items():
            say(("bold", f"  {key}  "), meaning)


def run_editor(path: str) -> bool:
    """Return whether it ended well."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        return subprocess.run([*shlex.split(editor), path]).returncode == 0
    except (OSError, ValueError) as error:
        reason = cause(error) if isinstance(error, OSError) else str(error)
        raise Unusable(f"the editor {editor} cannot be run: {reason}", hint="name yours in $EDITOR") from error
