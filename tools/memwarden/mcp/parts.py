"""Cut a result into parts that a model can take. Claude Code refuses one of more than 25,000 tokens.

Nothing is left out. A record that is too large goes on in the next part, where its small values stand again.
"""

import json
from collections.abc import Iterable
from typing import Any

from memwarden.base.errors import Usage
from memwarden.base.records import Json

_PART = 24_000  # bytes of JSON; no text has more tokens than bytes
_ABOUT_PARTS = 100  # of those, for saying which part it is
_STRETCH = 200  # characters


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))


def _crumbs(value: Any, room: int) -> Iterable[Any]:
    """Values of its type that each fit, and that add up to it again."""
    if not value or _size(value) <= _STRETCH:
        return [value]
    if isinstance(value, str):
        return (value[at : at + _STRETCH] for at in range(0, len(value), _STRETCH))
    if isinstance(value, dict):
        return _pieces(value, room)
    return ([piece] for item in value for piece in ([item] if _size(item) < room else _crumbs(item, room - 2)))


def _frame(record: Json, room: int) -> tuple[Json, Json]:
    """What stands in every piece of a record, and the values that are spread over them."""
    large = {key: value for key, value in record.items() if _size(value) > room // 12}
    frame = record | {key: type(value)() for key, value in large.items()}
    is_a_table = _size(frame) > room // 2  # of very many small values
    return ({}, record) if is_a_table else (frame, large)


def _pieces(record: Json, room: int) -> list[Json]:
    """Records that each fit. One is filled with crumbs until the next has no room."""
    if _size(record) <= room:
        return [record]
    frame, spread = _frame(record, room)
    room -= _size(frame)
    pieces, free = [dict(frame)], room
    for key, value in spread.items():
        for_the_key = 0 if key in frame else _size(key) + len(": , ")
        for crumb in _crumbs(value, room - for_the_key):
            so_far, needed = pieces[-1].get(key), for_the_key + _size(crumb)
            cannot_be_joined = so_far and isinstance(crumb, dict)
            if needed > free or cannot_be_joined:
                pieces.append(dict(frame))
                so_far, free = None, room
            pieces[-1][key] = so_far + crumb if so_far else crumb
            free -= needed
    return pieces


def part_of(result: Json, wanted: int) -> Json:
    """A result that fits is returned as it is."""
    parts = _pieces(result, _PART - _ABOUT_PARTS)
    if wanted > len(parts):
        raise Usage(f"there is no part {wanted}", hint=f"the result has {len(parts)}")
    more = {"more": f"call again with part: {wanted + 1}"} if wanted < len(parts) else {}
    return parts[wanted - 1] | {"part": wanted, "parts": len(parts)} | more if parts[1:] else result


def first_part(result: Json) -> Json:
    first, *rest = _pieces(result, _PART - _ABOUT_PARTS)
    return first | {"more": "this is cut short; the user sees all of it"} if rest else first
