"""Numbers, names and commands as they read in a message."""

from __future__ import annotations

import re
from collections.abc import Sequence

from memwarden.base.paths import tilde

_JOINERS = "\u200c\u200d"  # not "printable" to Python, but part of ordinary words and emoji
_FLAG = "(\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f)"  # such as Scotland's; elsewhere these letters hide text


def _is_harmless(character: str) -> bool:
    from unicodedata import category

    is_a_new_emoji = "\U0001f000" <= character <= "\U0001faff"  # Python may be older than it
    return character.isprintable() or character in _JOINERS or is_a_new_emoji or category(character) == "Zs"


def printable(text: str, keep: str = "") -> str:
    """Text with whatever could steer a terminal, or is no character at all, spelled as an escape."""
    if text.isprintable():
        return text
    pieces = enumerate(re.split(_FLAG, text))
    return "".join(
        c if at % 2 or c in keep or _is_harmless(c) else _escape(ord(c)) for at, piece in pieces for c in piece
    )


def _escape(code: int) -> str:
    if code < 0x100 or 0xDC80 <= code <= 0xDCFF:  # the latter stands for a byte that is not UTF-8
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def count(number: int, noun: str) -> str:
    plural = (
        noun[:-1] + "ies" if noun.endswith(("ry", "py")) else noun + ("es" if noun.endswith(("x", "s", "ch")) else "s")
    )
    return f"{number:,} {noun if number == 1 else plural}"


def some(names: Sequence[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b and 17 more`."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def shortened(text: str, most: int) -> str:
    """Cut between two words, if there are any."""
    return text if len(text) <= most else (text[:most].rpartition(" ")[0] or text[: most - 1]) + "…"


def quoted(path: str) -> str:
    """A path as one word of a command that a person may paste into a shell."""
    import shlex  # a healthy check prints no command

    short = tilde(path)
    return "~/" + shlex.quote(short[2:]) if short != path and short != "~" else shlex.quote(path)


def suggestion(word: str, known: Sequence[str], otherwise: str | None = None) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, known, 1)
    return f"did you mean {close[0]}?" if close else otherwise or f"use one of {', '.join(known)}"


def numbered(noun: str, numbers: Sequence[int], most: int = 10) -> str:
    """`event 3`, or `events 3 and 4`."""
    return f"{noun}{'s' if numbers[1:] else ''} {some(list(map(str, numbers)), most)}"
