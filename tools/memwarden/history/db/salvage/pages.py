"""Read rows straight from the pages of a SQLite file, which may be too damaged for SQLite to open.

SQLite reaches a row only through the schema and a tree of pages, so one bad byte can hide a whole table. Here each page
and each cell stands for itself. The layout is that of https://sqlite.org/fileformat2.html, sections 1.6 and 2.1.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from mmap import mmap
from typing import Any, NamedTuple

from memwarden.base.files import decode
from memwarden.history.db.schema import PAGE_SIZE

_FILE_HEADER = 100
_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR = 0x0D, 0x0A, 0x02
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT = 7


class Cell(NamedTuple):
    page: int
    rowid: int | None  # None in an index, and in a table without rowids, which is stored like one
    values: list[Any]


def _page(file: mmap, number: int) -> bytes:
    return file[(number - 1) * PAGE_SIZE : number * PAGE_SIZE] if number > 0 else b""


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "big")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends. None of ours needs the ninth byte."""
    number = 0
    for end in range(at, at + 8):
        number = number << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return number, end + 1
    raise ValueError("a number does not end")


def _payload(file: mmap, page: bytes, at: int, size: int, kind: int) -> bytes:
    """A cell's bytes: the part on its own page, then its chain of overflow pages. Zeros stand for a broken chain."""
    most = PAGE_SIZE - 35 if kind == _TABLE_LEAF else (PAGE_SIZE - 12) * 64 // 255 - 23
    if size <= most:
        return page[at : at + size]
    if size > len(file):
        raise ValueError("a cell is larger than the file")
    least = (PAGE_SIZE - 12) * 32 // 255 - 23
    local = least + (size - least) % (PAGE_SIZE - 4)
    local = local if local <= most else least
    parts, following = [page[at : at + local]], _number(page, at + local, 4)
    for _ in range(-(-(size - local) // (PAGE_SIZE - 4))):
        overflow = _page(file, following)
        parts.append(overflow[4:])
        following = _number(overflow, 0, 4)
    return b"".join(parts).ljust(size, b"\0")[:size]


def _value(payload: bytes, at: int, serial_type: int) -> tuple[object, int]:
    if serial_type in _CONSTANTS:
        return _CONSTANTS[serial_type], at
    if serial_type in _INTEGER_SIZES:
        end = at + _INTEGER_SIZES[serial_type]
        return int.from_bytes(payload[at:end], "big", signed=True), end
    if serial_type == _FLOAT:
        return struct.unpack_from(">d", payload, at)[0], at + 8
    if serial_type < 12:
        raise ValueError("a reserved type")
    end = at + (serial_type - 12) // 2
    return decode(payload[at:end]) if serial_type % 2 else payload[at:end], end


def _record(payload: bytes) -> list[object]:
    """A record is sound only if its header and its values use up its bytes exactly."""
    header_end, at = _varint(payload, 0)
    values, end = [], header_end
    while at < header_end <= PAGE_SIZE:
        serial_type, at = _varint(payload, at)
        value, end = _value(payload, end, serial_type)
        values.append(value)
    if at != header_end or end != len(payload) or not values:
        raise ValueError("a record does not add up")
    return values


def _cell_offsets(page: bytes, header: int, kind: int) -> Iterator[int]:
    """The page's count of cells may be wrong, so pointers past it are taken too if they lead to live content."""
    count, content = _number(page, header + 3, 2), _number(page, header + 5, 2)
    first = header + (12 if kind == _INDEX_INTERIOR else 8)
    for number, at in enumerate(range(first, len(page), 2)):
        offset = _number(page, at, 2)
        if number >= count and not max(content, at) <= offset < PAGE_SIZE:
            return
        yield offset


def _cells_of(file: mmap, number: int) -> Iterator[Cell]:
    page, header = _page(file, number), _FILE_HEADER if number == 1 else 0
    for kind in (_TABLE_LEAF, _INDEX_LEAF, _INDEX_INTERIOR):
        may_be_of_that_kind = bin(_number(page, header, 1) ^ kind).count("1") <= 1
        for offset in (
            _cell_offsets(page, header, kind) if may_be_of_that_kind and any(page[header : header + 8]) else ()
        ):
            with suppress(ValueError, IndexError, struct.error):
                size, at = _varint(page, offset + (4 if kind == _INDEX_INTERIOR else 0))
                rowid, at = _varint(page, at) if kind == _TABLE_LEAF else (None, at)
                yield Cell(number, rowid, _record(_payload(file, page, at, size, kind)))


def cells_in(file: mmap) -> Iterator[Cell]:
    for number in range(1, -(-len(file) // PAGE_SIZE) + 1):
        yield from _cells_of(file, number)


def pages_under(file: mmap, root: int) -> set[int]:
    """The pages of a table without rowids."""
    found, waiting = set(), [root]
    while waiting:
        page = _page(file, number := waiting.pop())
        if number not in found and _number(page, 0, 1) == _INDEX_INTERIOR:
            waiting += [_number(page, 8, 4), *(_number(page, at, 4) for at in _cell_offsets(page, 0, _INDEX_INTERIOR))]
        found.add(number)
    return found
