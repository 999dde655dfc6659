"""The text of a change, for a user who asks for it."""

from __future__ import annotations

import difflib
import re

from memwarden.base.files import decode_saved
from memwarden.memory.lines import split_lines
from memwarden.memory.notes import parse_note

_STAMP = r"(?m)^(?:[ \t]*(?:originSessionId|node_type|modified):.*|metadata:[ \t]*\r?)\n"
_WORD = r"[\u3040-\ud7a3]|[^\W\u3040-\ud7a3]+|\s+|."  # a character, where words have no spaces between them
_AROUND = 8  # words and spaces that are shown on each side of a change


def patch(name: str, old: bytes | None, new: bytes | None, old_name: str | None = None) -> str:
    """A unified diff."""
    before, after = (split_lines(decode_saved(data or b"")) for data in (old, new))
    head = [
        f"--- {'/dev/null' if old is None else 'a/' + (old_name or name)}",
        f"+++ {'/dev/null' if new is None else 'b/' + name}",
    ]
    body = list(difflib.unified_diff(before, after))[2:]
    return "".join(line.removesuffix("\n") + "\n" for line in head + body)


def stamps_only(old: bytes, new: bytes) -> bool:
    """Whether two versions differ only in the stamps that the client puts into frontmatter."""

    def unstamped(data: bytes) -> str:
        note = parse_note("", data)
        return re.sub(_STAMP, "", note.text[: note.body_start]) + note.body

    return old != new and unstamped(old) == unstamped(new)


def changed_words(old: str, new: str) -> str:
    """Two versions of a line as one, with just enough around each change: `…kept for [-30-]{+35+} days…`."""
    before, after, pieces = re.findall(_WORD, old), re.findall(_WORD, new), []
    operations = difflib.SequenceMatcher(None, before, after, autojunk=len(after) > 2000).get_opcodes()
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
