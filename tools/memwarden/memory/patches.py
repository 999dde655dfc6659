"""The text of a change, for a user who asks for it."""

from __future__ import annotations

import difflib
import json
import re
from itertools import accumulate, takewhile
from typing import NamedTuple

from memwarden.base.files import decode_saved
from memwarden.memory.lines import split_lines
from memwarden.memory.notes import parse_note

_STAMP = r"(?m)^(?:[ \t]*(?:originSessionId|node_type|modified):.*|metadata:[ \t]*\r?)\n"
_WORD = r"[\u3040-\ud7a3]|[^\W\u3040-\ud7a3]+|\s+|."  # a character, where words have no spaces between them
_NEEDS_QUOTES = r'[\x00-\x1f"\\]'
_MOST_COMPARISONS = 4_000_000  # for one diff: about a second
_ALIKE = 0.35  # the share of the shorter text that two texts must have in common for marks to help
_MARKED_UP_TO = 4000  # characters, of two texts together
_AROUND = 8  # words and spaces that are shown on each side of a change


def _header(sign: str, side: str, name: str, data: bytes | None) -> str:
    """As git does, it quotes a name with a character that would break the line."""
    path = "/dev/null" if data is None else f"{side}/{name}"
    return f"{sign} {json.dumps(path, ensure_ascii=False) if re.search(_NEEDS_QUOTES, path) else path}"


def _shared_start(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


class _Matcher(difflib.SequenceMatcher):  # type: ignore[type-arg]
    """difflib's search with a cap, since it can take cubic time. Past the cap, the differences get coarser."""

    # difflib's own attributes: the two sides, and the places of each line in the second.
    a: list[str]
    b: list[str]
    b2j: dict[str, list[int]]

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__(None, before, after)
        self._comparisons_until = [0, *accumulate(1 + len(self.b2j.get(line, ())) for line in before)]
        self._comparisons_left = _MOST_COMPARISONS

    def find_longest_match(self, alo: int, ahi: int, blo: int, bhi: int) -> difflib.Match:  # type: ignore[override]
        comparisons = self._comparisons_until[ahi] - self._comparisons_until[alo]
        if comparisons <= self._comparisons_left:
            self._comparisons_left -= comparisons
            if (match := super().find_longest_match(alo, ahi, blo, bhi)).size:
                return match
        # difflib passes over frequent lines, so even its own search can miss a shared start or end.
        old, new = self.a[alo:ahi], self.b[blo:bhi]
        if size := _shared_start(old, new):
            return difflib.Match(alo, blo, size)
        size = _shared_start(old[::-1], new[::-1])
        return difflib.Match(ahi - size, bhi - size, size)


def _range(first: int, end: int) -> str:
    return str(first + 1) if end - first == 1 else f"{first + (end > first)},{end - first}"


def patch(name: str, old: bytes | None, new: bytes | None, old_name: str | None = None) -> str:
    """A unified diff."""
    if not name.lower().endswith(".md") and any(b"\0" in (data or b"") for data in (old, new)):
        return f"{_header('---', 'a', old_name or name, old)}\n{_header('+++', 'b', name, new)}\n (not text)\n"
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


class Span(NamedTuple):
    text: str
    differs: bool


class Marked(NamedTuple):
    old: list[Span]
    new: list[Span]

    @property
    def are_alike(self) -> bool:
        return any(span.differs for span in (*self.old, *self.new))


def marked(old: str, new: str) -> Marked:
    """Divide two texts at the words that differ. If they are long or have little in common, nothing is marked."""
    unmarked = Marked([Span(old, False)], [Span(new, False)])
    if not old or not new or len(old + new) > _MARKED_UP_TO:
        return unmarked
    words = [re.findall(rf"(?:{_WORD})\s*", text) for text in (old, new)]
    before, after = ([word.strip() for word in its] for its in words)
    operations = _Matcher(before, after).get_opcodes()
    same = sum(len("".join(before[first:end])) for action, first, end, _, _ in operations if action == "equal")
    if same < _ALIKE * min(len("".join(before)), len("".join(after))):
        return unmarked
    return Marked(
        [Span("".join(words[0][a:b]), action != "equal") for action, a, b, _, _ in operations if a < b],
        [Span("".join(words[1][a:b]), action != "equal") for action, _, _, a, b in operations if a < b],
    )
