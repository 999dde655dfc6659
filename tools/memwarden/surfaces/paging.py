"""Cut a result into parts that a model can take. Claude Code refuses one of more than 25,000 tokens."""

import json
from collections.abc import Iterator

from memwarden.base.errors import Usage
from memwarden.base.records import Json

_PART = 24_000  # bytes of JSON; no text has more tokens than bytes
_LARGE = 2_000  # a value that is smaller stands in every part


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))


def _shortened(value: object, room: int) -> object:
    """One item of a list that is too large by itself. It says where it was cut."""
    if _size(value) <= room:
        return value
    if isinstance(value, str):
        return value[: room // 8] + " … [cut short]"
    if isinstance(value, dict):
        share = room // (1 + sum(_size(item) > _LARGE // 10 for item in value.values()))
        return {key: _shortened(item, share) for key, item in value.items()}
    assert isinstance(value, list)
    shown = value[: max(1, len(value) * room // _size(value) // 2)]
    return [*(_shortened(item, room // len(shown)) for item in shown), f"… {len(value) - len(shown):,} more"]


def _pieces(value: object, room: int) -> Iterator[object]:
    """What adds up to `value` again: lists of its items, or stretches of its text."""
    if isinstance(value, str):
        yield from (value[at : at + 500] for at in range(0, len(value), 500))
    elif isinstance(value, list):
        yield from ([_shortened(item, room)] for item in value)
    else:
        yield _shortened(value, room)


def part_of(result: Json, wanted: int) -> Json:
    """A result that fits is returned as it is. Otherwise its long lists and texts go on from part to part."""
    if _size(result) <= _PART and wanted == 1:
        return result
    large = {key: value for key, value in result.items() if _size(value) > _LARGE}
    empty = {key: type(value)() if key in large else value for key, value in result.items()}
    room, used = max(_LARGE * 2, _PART - _size(empty) - 200), 0
    parts = [dict(empty)]
    for key, piece in ((key, piece) for key, value in large.items() for piece in _pieces(value, room)):
        if (used := used + _size(piece)) > room:
            parts.append(dict(empty))
            used = _size(piece)
        parts[-1][key] = piece if isinstance(piece, dict) else parts[-1][key] + piece
    if wanted > len(parts):
        raise Usage(f"there is no part {wanted}", hint=f"the result has {len(parts)}")
    more = {"more": f"call again with part: {wanted + 1}"} if wanted < len(parts) else {}
    return parts[wanted - 1] | {"part": wanted, "parts": len(parts)} | more
