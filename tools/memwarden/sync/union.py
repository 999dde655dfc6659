"""Merge two versions of a note so that nothing is lost. It is symmetric, writes no markers, and is pure.

A line that one side removed goes. A line that both added stands once. Where both rewrote a line, both wordings stay.
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from memwarden.memory.lines import line_end
from memwarden.memory.links import scan
from memwarden.memory.notes import frontmatter
from memwarden.memory.statements import body_start

_FIELD = r"(?m)^[ \t]*{}:[ \t]+[^>|\s].*"  # one that has its value on its own line


class Union(NamedTuple):
    text: str
    has_both: bool  # of two rewrites of one line


class _Changes(NamedTuple):
    removed: set[int]  # the numbers of the base's units
    added: dict[int, list[str]]  # by how many of those come before
    rewritten: set[int]  # those of the removed that something took the place of


def _units(text: str) -> list[str]:
    """Lines; but a code block is one unit, so that two are never mixed."""
    units: list[str] = []
    is_open = False
    for line, _, closer in scan(text.removesuffix("\n")) if text else ():
        units += [f"{units.pop()}\n{line}" if is_open else line]
        is_open = bool(closer)
    return units


def _opcodes(one: list[str], other: list[str]) -> list[tuple[str, int, int, int, int]]:
    return list(SequenceMatcher(None, one, other, autojunk=len(other) > 2000).get_opcodes())


def _changes(base: list[str], side: list[str]) -> _Changes:
    changes = _Changes(set(), {}, set())
    for action, start, end, first, last in _opcodes(base, side):
        if action != "equal":
            changes.removed.update(range(start, end))
            changes.added.setdefault(end, []).extend(side[first:last])
            changes.rewritten.update(range(start, end) if action == "replace" else ())
    return changes


def _interleaved(one: list[str], other: list[str]) -> list[str]:
    """Both runs of units, with what they have in common once. Blank lines alone are not common ground."""
    if not any(map(str.strip, set(one).intersection(other))):
        return one + other
    runs = ((one[a:b], other[c:d] if action != "equal" else []) for action, a, b, c, d in _opcodes(one, other))
    return [unit for run in runs for side in run for unit in side]


def _stands_by_itself(unit: str) -> bool:
    """Whether it means the same wherever it is."""
    return bool(re.search(r"\w", unit)) and not unit.startswith((" ", "\t", "#", "|"))


def _merged_body(base: list[str], one: list[str], other: list[str]) -> Union:
    ours, theirs = _changes(base, one), _changes(base, other)
    our_new, their_new = ({unit for run in side.added.values() for unit in run} for side in (ours, theirs))
    twice, placed, merged = set(filter(_stands_by_itself, our_new & their_new)), set[str](), []
    for at in range(len(base) + 1):
        for unit in _interleaved(ours.added.get(at, []), theirs.added.get(at, [])):
            if unit not in placed:
                merged.append(unit)
                placed.update({unit} & twice)
        if at < len(base) and at not in ours.removed and at not in theirs.removed:
            merged.append(base[at])
    differ = bool(our_new - their_new) and bool(their_new - our_new)
    has_both = differ and any(base[at].strip() for at in ours.rewritten & theirs.rewritten)
    return Union("".join(f"{unit}\n" for unit in merged), has_both)


def _merged_head(base: str, one: str, other: str) -> tuple[str, str]:
    """The later of two frontmatters, with the fields that only the other changed; and a description that gave way."""
    if base in (one, other) or not one or not other:
        return (other if base == one or not one else one) or one or other, ""
    earlier, later = sorted([one, other], key=lambda head: (frontmatter(head).fields.get("modified", ""), head))
    was, its, kept = (frontmatter(head).fields for head in (base, earlier, later))
    for key in sorted(key for key in its.keys() & kept.keys() if kept[key] == was.get(key) != its[key]):
        if (line := re.search(pattern := _FIELD.format(re.escape(key)), earlier)) and (
            old := re.search(pattern, later)
        ):
            indent = old[0][: len(old[0]) - len(old[0].lstrip())]
            later = later[: old.start()] + indent + line[0].lstrip() + later[old.end() :]
    gave_way = its.get("description") not in (
        None,
        was.get("description"),
        frontmatter(later).fields.get("description"),
    )
    return later, its["description"] if gave_way else ""


def union(base: str, one: str, other: str) -> Union:
    """`base` is the last version that both had; it is empty if they began apart."""
    end = "\r\n" if line_end(one) == line_end(other) == "\r\n" else "\n"
    sides = sorted(text.replace("\r\n", "\n") for text in (one, other))
    texts = [base.replace("\r\n", "\n"), *sides]
    head, description = _merged_head(*(text[: body_start(text)] for text in texts))
    body, has_both = _merged_body(*(_units(text[body_start(text) :]) for text in texts))
    more = f"\nAlso described as: {description}\n" if description and description not in body else ""
    head += "\n" * bool(head and not head.endswith("\n"))
    return Union((head + body + more).replace("\n", end), has_both or bool(more))
