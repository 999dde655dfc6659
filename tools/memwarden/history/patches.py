"""The text of a change, for a user who asks for it."""

import difflib
import re

from memwarden.base.files import decode_saved
from memwarden.memory.lines import split_lines

_STAMP = r"(?m)^(?:[ \t]*(?:originSessionId|node_type|modified):.*|metadata:[ \t]*\r?)\n"
_MOST_PAIRS = 4_000_000  # difflib is quadratic; past this the changed middle is shown whole


def patch(name: str, old: bytes | None, new: bytes | None) -> str:
    """A unified diff."""
    before, after = (split_lines(decode_saved(data or b"")) for data in (old, new))
    head = [f"--- {'/dev/null' if old is None else 'a/' + name}", f"+++ {'/dev/null' if new is None else 'b/' + name}"]
    if len(before) * len(after) <= _MOST_PAIRS:
        body = list(difflib.unified_diff(before, after))[2:]
    else:
        same = next(
            (at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]),
            min(len(before), len(after)),
        )
        while min(len(before), len(after)) > same and before[-1] == after[-1]:
            del before[-1], after[-1]
        body = [f"@@ -{same + 1},{len(before) - same} +{same + 1},{len(after) - same} @@"]
        body += ["-" + line for line in before[same:]] + ["+" + line for line in after[same:]]
    return "".join(line.removesuffix("\n") + "\n" for line in head + body)


def stamps_only(old: bytes, new: bytes) -> bool:
    """Whether two versions differ only in the stamps that the client puts into frontmatter."""

    def unstamped(data: bytes) -> str:
        front, rule, body = decode_saved(data).partition("\n---")
        return re.sub(_STAMP, "", front + "\n") + rule + body if front.startswith("---") else front + rule + body

    return old != new and unstamped(old) == unstamped(new)
