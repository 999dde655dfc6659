"""The text of a change, for a user who asks for it."""

import difflib
import re

from memwarden.base.files import decode_saved
from memwarden.memory.lines import split_lines
from memwarden.memory.notes import parse_note

_STAMP = r"(?m)^(?:[ \t]*(?:originSessionId|node_type|modified):.*|metadata:[ \t]*\r?)\n"


def patch(name: str, old: bytes | None, new: bytes | None) -> str:
    """A unified diff."""
    before, after = (split_lines(decode_saved(data or b"")) for data in (old, new))
    head = [f"--- {'/dev/null' if old is None else 'a/' + name}", f"+++ {'/dev/null' if new is None else 'b/' + name}"]
    body = list(difflib.unified_diff(before, after))[2:]
    return "".join(line.removesuffix("\n") + "\n" for line in head + body)


def stamps_only(old: bytes, new: bytes) -> bool:
    """Whether two versions differ only in the stamps that the client puts into frontmatter."""

    def unstamped(data: bytes) -> str:
        note = parse_note("", data)
        return re.sub(_STAMP, "", note.text[: note.body_start]) + note.body

    return old != new and unstamped(old) == unstamped(new)
