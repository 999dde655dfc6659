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


def _pieces(record: Json, room: int) -> list[Json]:
    if _size(record) <= room:
        return [record]
    large = {key: value for key, value in record.items() if _size(value) > room // 12}
    in_each = record | {key: type(value)() for key, value in large.items()}
    if _size(in_each) > room // 2:  # a table, such as that of renames
        large, in_each = record, {}
    pieces, free = [dict(in_each)], (room := room - _size(in_each))
    for key, value in large.items():
        for_the_key = 0 if key in in_each else _size(key) + 4
        for crumb in _crumbs(value, room - for_the_key):
            so_far, needed = pieces[-1].get(key), for_the_key + _size(crumb)
            if needed > free or (so_far and isinstance(crumb, dict)):
                pieces.append(dict(in_each))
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
