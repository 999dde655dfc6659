"""All that a command prints passes through here, so no name or note can steer a terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Union

from memwarden.base.jsonfile import map_strings
from memwarden.base.words import printable
from memwarden.client.limits import Progress

_COLOURS = {"alert": "1;31", "warn": "33", "ok": "32", "dim": "2", "bold": "1", "added": "32", "removed": "31"}
_COLOURS |= {"added word": "7;32", "removed word": "7;31"}
_OF_MEMORY = ("added", "removed", "added word", "removed word", "quoted")  # the styles of text that is not ours
_KNOWN_SECRETS: set[str] = set()  # an excerpt or a line may show one with no label
_HAVE_JSON: list[object] = []  # the streams

Piece = Union[str, tuple[str, str]]  # text, or (style, text)


def _write(text: str) -> None:
    try:
        sys.stdout.write(text)
    except UnicodeEncodeError as error:
        sys.stdout.write(text.encode(error.encoding, "replace").decode(error.encoding))


def conceal(secrets: Iterable[str]) -> None:
    """Output comes a line at a time, so each line of a key counts by itself."""
    _KNOWN_SECRETS.update(line.strip() for secret in secrets for line in secret.split("\n") if len(line.strip()) > 3)


def _for_its_reader(text: str) -> str:
    """What Claude reads has its likely secrets masked."""
    if "CLAUDECODE" not in os.environ:
        return text
    from memwarden.base.commands import is_run_by_claude
    from memwarden.memory.secrets import masked

    return masked(text, _KNOWN_SECRETS) if is_run_by_claude() else text


def _as_typed(text: str) -> str:
    if "memwarden " not in text:
        return text
    from memwarden.base.commands import as_typed  # a healthy check names no command

    return as_typed(text)


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(*pieces: Piece) -> None:
    """Print one line."""
    colour, line = has_colour(), ""
    for piece in pieces:
        style, text = piece if isinstance(piece, tuple) else ("", piece)
        text = printable(text if style in _OF_MEMORY else _as_typed(text), keep="\t")
        line += f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour and style in _COLOURS else text
    _write(_for_its_reader(line) + "\n")


def say_text(text: str) -> None:
    """Print text that the user asked for."""
    for line in _for_its_reader(text).replace("\r\n", "\n").removesuffix("\n").split("\n"):
        say(("quoted", line))


def say_json(value: object) -> None:
    """A command prints one object. An error that comes after its result goes to standard error alone."""
    if sys.stdout not in _HAVE_JSON:
        _HAVE_JSON.append(sys.stdout)
        value = map_strings(value, _for_its_reader) if "CLAUDECODE" in os.environ else value
        _write(json.dumps(value, indent=2 if sys.stdout.isatty() else None) + "\n")


def complain(message: str, hint: str | None = None) -> None:
    with suppress(OSError):  # on a full disk the exit status must still get out
        lines = f"memwarden: {printable(message)}\n" + (f"  hint: {printable(hint)}\n" if hint else "")
        os.write(2, _as_typed(lines).encode())


@contextmanager
def progress_line() -> Iterator[Progress]:
    """One line on a terminal that says what is taking time. Call it with nothing to clear it."""
    shown = ""

    def show(message: str) -> None:
        nonlocal shown
        if sys.stderr.isatty() and message != shown:
            shown = message
            sys.stderr.write(f"\r{message + '...' if message else '':70}\r")
            sys.stderr.flush()

    try:
        yield show
    finally:
        show("")
