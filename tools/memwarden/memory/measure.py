"""An index as the client will load it, in names and counts."""

import os
import re
from typing import TYPE_CHECKING, NamedTuple, Optional

from memwarden.base.files import is_utf16, read_file
from memwarden.client.limits import Limits

if TYPE_CHECKING:
    from memwarden.client.loader import Loaded


class Measure(NamedTuple):
    lines: int
    units: int
    bytes: int
    cut: bool
    first_cut_line: Optional[int]
    cut_lines: int
    cut_links: list[str]  # the notes that are linked only below the cut
    swallowed_lines: int  # entries that the client takes for frontmatter
    utf16: bool
    skipped: bool  # too large for the client to read at all


def load_index(data: bytes, kind: str, limits: Limits) -> "Loaded":
    from memwarden.client.loader import SUBAGENT, dialect_of, load  # an unchanged check measures nothing

    return load(data, limits.lines, limits.units, SUBAGENT if kind == "agent" else dialect_of(limits.version))


def swallowed_lines(frontmatter: str) -> int:
    """How many lines of a dropped block are entries. Real frontmatter holds only keys and what is under them."""
    under_key, swallowed = False, 0
    for line in filter(str.strip, frontmatter.rstrip().removesuffix("---").split("\n")[1:]):
        if re.match(r"[\w-]+:(\s|$)", line):
            under_key = True
        elif not line.startswith("#") and (not under_key or line[0] not in " \t-" or "](" in line):
            swallowed += 1
    return swallowed


def measure(data: bytes, kind: str, limits: Limits) -> Measure:
    loaded = load_index(data, kind, limits)
    below = []
    if loaded.cut:
        from memwarden.memory.links import targets_in

        above = set(targets_in(loaded.kept))
        below = [name for name in targets_in(loaded.text) if name not in above]
    return Measure(
        loaded.lines,
        loaded.units,
        len(data),
        loaded.cut,
        loaded.first_cut_line,
        loaded.lines - loaded.whole_lines,
        below,
        swallowed_lines(loaded.frontmatter),
        is_utf16(data),
        loaded.skipped,
    )


def measure_file(path: str, kind: str, limits: Limits) -> Measure:
    """Like the client, this follows a symlink. Of an absurdly large file it measures the start."""
    return measure(read_file(path, truncate=True), kind, limits)._replace(bytes=os.path.getsize(path))
