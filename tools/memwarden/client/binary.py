"""Read the limits out of a client whose JavaScript is still plain text.

The loader's warning names the variables that hold the limits. Minified names are reused all over a bundle, so
a value counts only where the loader's constants are declared: after the index's name, or beside the loader.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from io import FileIO

from memwarden.client.executable import LimitsNotFound

_CHUNK = 1 << 20
_WARNING = b" lines (limit: ${"
_NEAR_NAME = 256
_NEAR_LOADER = 16 << 10


def _windows(file: FileIO, needle: bytes, before: int, after: int) -> Iterator[tuple[bytes, bytes]]:
    """The bytes on either side of each `needle`."""
    buffer, start = bytearray(_CHUNK + len(needle) - 1), 0
    file.seek(0)
    while (size := file.readinto(buffer) or 0) >= len(needle):
        at = buffer.find(needle, 0, size)
        while at >= 0:
            found = start + at
            left = os.pread(file.fileno(), min(before, found), max(0, found - before))
            yield left, os.pread(file.fileno(), after, found + len(needle))
            at = buffer.find(needle, at + 1, size)
        start += _CHUNK
        file.seek(start)


def _only(found: set[bytes], what: str) -> bytes:
    if len(found) != 1:
        raise LimitsNotFound(f"{what} is {'ambiguous' if found else 'not to be found'} in the executable")
    return next(iter(found))


def _value(name: bytes, places: list[bytes], what: str) -> int:
    pattern = rb"(?<![\w$.])" + re.escape(name) + rb" ?= ?(?![=>])([^,;\n}]{0,200})[,;\n}]"
    written = _only({match.strip() for place in places for match in re.findall(pattern, place)}, what)
    if not re.fullmatch(rb"[1-9]\d{0,8}(e\d)?", written):
        raise LimitsNotFound(f"{what} is not a plain number in the executable")
    return int(float(written))


def read_limits(path: str) -> tuple[int, int | None]:
    """The limits on lines and on units; the latter is None in a release that has none."""
    with open(path, "rb", buffering=0) as file:
        loaders = [
            (left, right)
            for left, right in _windows(file, _WARNING, _NEAR_LOADER, _NEAR_LOADER)
            if re.search(rb"Only (part of it was|the first \S+ lines were) loaded", right[:600])
        ]
        if not loaders:
            raise LimitsNotFound("the executable holds no readable loader")
        places = [right for _, right in _windows(file, b'"MEMORY.md"', 0, _NEAR_NAME)]
    places += [left + _WARNING + right for left, right in loaders]
    line_name = _only({right.partition(b"}")[0] for _, right in loaders}, "the line limit's name")
    lines = _value(line_name, places, "the line limit")
    if all(b"Only the first" in right[:600] for _, right in loaders):
        return lines, None
    names = {name for left, _ in loaders for name in re.findall(rb"\(limit: \$\{[\w$]+\(([\w$]+)\)\}", left[-400:])}
    return lines, _value(_only(names, "the size limit's name"), places, "the size limit")


def read_version(path: str) -> str | None:
    """The release, from a readable bundle's banner or the user agent of a compiled one."""
    with open(path, "rb", buffering=0) as file:
        for needle in (b"// Version: ", b"claude-cli/", b'VERSION:"'):
            for _, right in _windows(file, needle, 0, 32):
                if match := re.match(rb"\d+\.\d+\.\d+", right):
                    return match[0].decode()
    return None
