"""What the client loads of an index. Pure functions, held to real releases by evidence/loader.json."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from memwarden.base.text import utf16_length
from memwarden.client.executable import release

# What JavaScript's trim() removes. Python's strip() differs on the BOM, U+0085 and U+001C.
WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)


class Dialect(NamedTuple):
    """How one release reads an index. The defaults are the newest release's."""

    frontmatter: bool = True
    frontmatter_after_bom: bool = True
    comments: bool = True
    reflows: bool = False  # any `<!--` at all turns CRLF into LF and drops link definitions
    largest: int | None = 4 << 20  # a larger file is skipped whole


SUBAGENT = Dialect(frontmatter=False, comments=False, largest=None)


class Loaded(NamedTuple):
    text: str  # what is measured
    kept: str  # the start of `text` that reaches the model
    numbers: Sequence[int]  # for each line of `text`, its line in the file
    frontmatter: str  # what was dropped from the top
    skipped: bool

    @property
    def lines(self) -> int:
        return self.text.count("\n") + 1 if self.text else 0

    @property
    def units(self) -> int:
        return utf16_length(self.text)

    @property
    def cut(self) -> bool:
        return self.skipped or len(self.kept) < len(self.text)

    @property
    def whole_lines(self) -> int:
        """How many lines are loaded to their end."""
        ends_a_line = self.text[len(self.kept) : len(self.kept) + 1] in ("", "\n")
        return self.kept.count("\n") + ends_a_line if self.kept else 0

    @property
    def first_cut_line(self) -> int | None:
        if self.skipped:
            return 1
        return self.numbers[self.whole_lines] if self.cut else None


def dialect_of(version: str | None) -> Dialect:
    """Each bound is the first release with the newer behaviour, found by bisecting real ones."""
    if not version:
        return Dialect()
    number = release(version)
    return Dialect(
        frontmatter_after_bom=number >= (2, 1, 239),
        comments=number >= (2, 1, 72),
        reflows=number < (2, 1, 330),
        largest=Dialect().largest if number >= (2, 1, 196) else None,
    )


def frontmatter_end(text: str, dialect: Dialect) -> int:
    """Where the text starts for the client. The block ends at the next `---` anywhere, even mid-line."""
    start = 1 if dialect.frontmatter_after_bom and text.startswith("\ufeff") else 0
    if not dialect.frontmatter or not text.startswith("---", start):
        return 0
    inside = len(text) - len(text[start + 3 :].lstrip(WHITESPACE))
    closing = text.find("---", inside)
    if closing < 0 or "\n" not in text[start:inside]:
        return 0
    return len(text) - len(text[closing + 3 :].lstrip(WHITESPACE))


def _cut(text: str, lines: int, units: int | None) -> str:
    kept = "\n".join(text.split("\n", lines)[:lines])
    if units is None or utf16_length(kept) <= units:
        return kept
    # "ignore" drops the half of a pair that the limit splits.
    head = kept[:units].encode("utf-16-le", "surrogatepass")[: 2 * units].decode("utf-16-le", "ignore")
    last_newline = kept.rfind("\n", 0, len(head) + 1)
    return kept[:last_newline] if last_newline > 0 else head


def load(data: bytes, lines: int, units: int | None, dialect: Dialect) -> Loaded:
    """Decode, drop frontmatter and block comments, trim, then cut at both limits."""
    whole = data.decode("utf-8", "replace")
    start = frontmatter_end(whole, dialect)
    text, first = whole[start:], whole.count("\n", 0, start) + 1
    numbers: Sequence[int] = range(first, first + text.count("\n") + 1)
    if dialect.comments and "<!--" in text:
        from memwarden.client.comments import drop_comments

        text, numbers = drop_comments(text, first, dialect.reflows) or (text, numbers)
    trimmed = text.lstrip(WHITESPACE)
    numbers = numbers[text.count("\n", 0, len(text) - len(trimmed)) :]
    text = trimmed.rstrip(WHITESPACE)
    skipped = dialect.largest is not None and len(data) > dialect.largest
    return Loaded(text, "" if skipped else _cut(text, lines, units), numbers, whole[:start], skipped)
