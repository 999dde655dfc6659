"""The text of a change, for a user who asks for it."""

from __future__ import annotations

import difflib
import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from memwarden.base.files import decode_saved
from memwarden.memory.lines import split_lines
from memwarden.memory.notes import parse_note

_STAMP = r"(?m)^(?:[ \t]*(?:originSessionId|node_type|modified):.*|metadata:[ \t]*\r?)\n"
_WORD = r"[\u3040-\ud7a3]|[^\W\u3040-\ud7a3]+|\s+|."  # a character, where words have no spaces between them
_NEEDS_QUOTES = r'[\x00-\x1f"\\]'
_MOST_COMPARISONS = 40_000  # of lines, in one stretch
_AROUND = 8  # words and spaces that are shown on each side of a change


def _header(sign: str, side: str, name: str, data: bytes | None) -> str:
    """As git does, it quotes a name with a character that would break the line."""
    path = "/dev/null" if data is None else f"{side}/{name}"
    return f"{sign} {json.dumps(path, ensure_ascii=False) if re.search(_NEEDS_QUOTES, path) else path}"


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The places of the lines that stand once on each side: the longest run of them that is in the same order."""
    in_before, in_after = Counter(before), Counter(after)
    place = {line: at for at, line in enumerate(after) if in_before[line] == in_after[line] == 1}
    pairs = [(at, place[line]) for at, line in enumerate(before) if line in place]
    ends: list[int] = []  # for each length of a run, the earliest place in `after` where one ends
    last: list[int] = []  # and the number of its last pair
    previous = []
    for number, (_, at) in enumerate(pairs):
        length = bisect_left(ends, at)
        previous.append(last[length - 1] if length else -1)
        ends[length : length + 1], last[length : length + 1] = [at], [number]
    run, number = [], last[-1] if last else -1
    while number >= 0:
        run.append(pairs[number])
        number = previous[number]
    return run[::-1]


def _shared_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


class _Matcher(difflib.SequenceMatcher):  # type: ignore[type-arg]
    """difflib's own search takes quadratic time, so it is given only the short stretches between anchors."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__()
        self.a, self.b = self._before, self._after = before, after

    def _matches_between(self, first: int, end: int, new_first: int, new_end: int) -> Iterator[difflib.Match]:
        old, new = self._before[first:end], self._after[new_first:new_end]
        if len(old) * len(new) <= _MOST_COMPARISONS:
            found = difflib.SequenceMatcher(None, old, new, False).get_matching_blocks()[:-1] if old and new else []
        else:
            head = _shared_start(old, new)
            tail = _shared_start(old[head:][::-1], new[head:][::-1])
            found = [difflib.Match(0, 0, head), difflib.Match(len(old) - tail, len(new) - tail, tail)]
        return (difflib.Match(first + at, new_first + new_at, size) for at, new_at, size in found if size)

    def get_matching_blocks(self) -> list[difflib.Match]:
        ends, blocks, at, new_at = (len(self._before), len(self._after)), list[difflib.Match](), 0, 0
        for anchor, new_anchor in [*_anchors(self._before, self._after), ends]:
            its_own = [difflib.Match(anchor, new_anchor, 1)] if anchor < ends[0] else []
            for match in [*self._matches_between(at, anchor, new_at, new_anchor), *its_own]:
                if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == match[:2]:
                    blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + match.size)
                else:
                    blocks.append(match)
            at, new_at = anchor + 1, new_anchor + 1
        return [*blocks, difflib.Match(*ends, 0)]


def _range(first: int, end: int) -> str:
    return str(first + 1) if end - first == 1 else f"{first + (end > first)},{end - first}"


def patch(name: str, old: bytes | None, new: bytes | None, old_name: str | None = None) -> str:
    """A unified diff."""
    before, after = (split_lines(decode_saved(data or b"")) for data in (old, new))
    lines = [_header("---", "a", old_name or name, old), _header("+++", "b", name, new)]
    for hunk in _Matcher(before, after).get_grouped_opcodes():
        lines.append(f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@")
        for action, first, end, new_first, new_end in hunk:
            lines += ((" " if action == "equal" else "-") + line for line in before[first:end])
            lines += (f"+{line}" for line in after[new_first:new_end] if action != "equal")
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


def stamps_only(old: bytes, new: bytes) -> bool:
    """Whether two versions differ only in the stamps that the client puts into frontmatter."""

    def unstamped(data: bytes) -> str:
        note = parse_note("", data)
        return re.sub(_STAMP, "", note.text[: note.body_start]) + note.body

    return old != new and unstamped(old) == unstamped(new)


def changed_words(old: str, new: str) -> str:
    """Two versions of a line as one, with just enough around each change: `…kept for [-30-]{+35+} days…`."""
    before, after, pieces = re.findall(_WORD, old), re.findall(_WORD, new), []
    operations = _Matcher(before, after).get_opcodes()
    for action, first, end, new_first, new_end in operations:
        was, now = "".join(before[first:end]), "".join(after[new_first:new_end])
        if action != "equal":
            pieces.append((f"[-{was}-]" if was else "") + (f"{{+{now}+}}" if now else ""))
        elif end - first > 2 * _AROUND:
            head, tail = (
                before[first : first + _AROUND] if first else [],
                before[end - _AROUND : end] if end < len(before) else [],
            )
            pieces.append(f"{''.join(head)}…{''.join(tail)}")
        else:
            pieces.append(was)
    return "".join(pieces)
