"""Add to and take from valid JSON text, leaving every other character where it is."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Path = Sequence[str | int]
_GAP = re.compile(r"[\s,:\ufeff]*")


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _members(text: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    read = json.JSONDecoder().raw_decode
    end = opening + 1
    while text[start := _skip(text, end)] not in "]}":
        key, after = read(text, start) if text[opening] == "{" else (len(members), start)
        end = read(text, value := _skip(text, after))[1]
        members.append(_Member(key, start, value, end))
    return members


def _opening(text: str, path: Path) -> int:
    at = _skip(text, 0)
    for key in path:
        at = [member for member in _members(text, at) if member.key == key][-1].value
    return at


def insert(text: str, path: Path, key: str | None, value: object) -> str:
    """Add a last member to the object, or with no key the array, at `path`, indented like the rest."""
    opening = _opening(text, path)
    members = _members(text, opening)
    unit = re.search(r"\n([ \t]+)\S", text)
    indent = unit[1] if unit else None if _members(text, _opening(text, [])) else "  "
    newline = ("\r\n" if "\r\n" in text else "\n") + indent * len(path) if indent else ""
    added = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=indent)
    added = newline + (indent or "") + added.replace("\n", newline + (indent or ""))
    if members:
        return f"{text[: members[-1].end]},{added}{text[members[-1].end :]}"
    return text[: opening + 1] + added + newline + text[_skip(text, opening + 1) :]


def delete(text: str, path: Path) -> str:
    """Take out the member at `path`: the inverse of `insert`."""
    opening = _opening(text, path[:-1])
    members = _members(text, opening)
    at = max(at for at, member in enumerate(members) if member.key == path[-1])
    if len(members) == 1:
        return text[: opening + 1] + text[_skip(text, members[0].end) :]
    start, end = (members[at - 1].end, members[at].end) if at else (members[0].start, members[1].start)
    return text[:start] + text[end:]
