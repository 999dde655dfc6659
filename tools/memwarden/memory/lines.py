"""Lines as the client counts them, and as editors end them."""

import re
from collections.abc import Iterable

from memwarden.memory.commonmark import open_fence


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, only LF ends one."""
    lines = text.split("\n")
    return [line + "\n" for line in lines[:-1]] + ([lines[-1]] if lines[-1] else [])


def line_end(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def ended(line: str, end: str) -> str:
    return line if line.endswith("\n") or not line else line + end


def unpadded(text: str) -> str:
    """Without the blank lines at its start."""
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :]


def appended(text: str, lines: Iterable[str]) -> str:
    """`text` with more lines at its end, outside any code fence that it left open."""
    end, added = line_end(text), list(lines)
    if not added:
        return text
    if fence := open_fence(text):
        added.insert(0, fence.closer)
    return ended(text, end) + "".join(line + end for line in added)


def says_something(text: str) -> bool:
    """Whether a note has more than frontmatter, headings and comments."""
    return bool(re.sub(r"(?sm)\A\ufeff?---\r?\n.*?^---|<!--.{0,2000}?-->|^#+ [^\n]*", "", text).strip())
