"""Merge two versions of a note so that nothing is lost. It is symmetric, writes no markers, and is pure.

A line that one side removed goes. A line that both added stands once. Where both rewrote a line, both wordings stay.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from memwarden.memory.commonmark import verbatim_lines
from memwarden.memory.lines import line_end
from memwarden.memory.notes import body_start, frontmatter

_UNDER_A_HEADER = r"\s*\|[-:| ]*-[-:| ]*"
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
    verbatim = verbatim_lines(text)
    for at, line in enumerate(text.removesuffix("\n").split("\n") if text else ()):
        units += [f"{units.pop()}\n{line}" if {at - 1, at} <= verbatim else line]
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


def _level(unit: str) -> int:
    return len(found[1]) if (found := re.match(r"(#{1,6})\s", unit)) else 0


def _groups(run: list[str], starts_one: Callable[[str, str], bool]) -> list[list[str]]:
    """Each with the blank lines before it. `starts_one` is given a unit, and the one before that is not blank."""
    groups: list[list[str]] = [[]]
    blanks, above = list[str](), ""
    for unit in run:
        if not unit.strip():
            blanks.append(unit)
            continue
        if groups[-1] and starts_one(unit, "" if blanks else above):
            groups.append([])
        groups[-1] += [*blanks, unit]
        blanks, above = [], unit
    return [group for group in groups if group]


def _opening(group: list[str]) -> int:
    return next(at for at, unit in enumerate(group) if unit.strip())


def _joined(one: list[str], other: list[str]) -> list[str]:
    """Two runs that were added at one place. A section, a table, or an item with its children stays in one piece."""
    if not any(map(str.strip, other)) or not any(map(str.strip, one)) or one == other:
        return max(one, other, key=lambda run: (any(map(str.strip, run)), len(run)))
    top = min(filter(None, map(_level, one + other)), default=0)
    indent = min(len(unit) - len(unit.lstrip()) for unit in one + other if unit.strip())
    has_a_table = any(re.fullmatch(_UNDER_A_HEADER, unit) for unit in one + other)  # and not just more rows for one

    def starts_one(unit: str, above: str) -> bool:
        if top:
            return _level(unit) == top
        is_a_further_row = has_a_table and unit.lstrip().startswith("|") and above.lstrip().startswith("|")
        return len(unit) - len(unit.lstrip()) <= indent and not is_a_further_row

    def name_of(group: list[str]) -> str:
        first = group[_opening(group)]
        return first if not top or _level(first) == top else ""  # what stands above the first heading has none

    merged: list[list[str]] = _groups(one, starts_one)
    places = {name_of(group): at for at, group in reversed(list(enumerate(merged)))}
    for group in _groups(other, starts_one):
        if (at := places.pop(name := name_of(group), None)) is None:
            is_run_into = (
                has_a_table and name.lstrip().startswith("|") and group[0].strip()
            )  # a table needs a blank line above
            merged.insert(len(merged) if name else 0, ["", *group] if is_run_into else group)
            places = {key: place + (not name) for key, place in places.items()}
        elif name.lstrip().startswith("|"):
            merged[at] += [row for row in group if row.strip() and row not in merged[at]]
        else:
            ours, theirs = (_opening(each) + 1 if name else 0 for each in (merged[at], group))
            merged[at] = merged[at][:ours] + _joined(merged[at][ours:], group[theirs:])
    ending = max((run[max(at for at, unit in enumerate(run) if unit.strip()) + 1 :] for run in (one, other)), key=len)
    return [unit for group in merged for unit in group] + ending


def _loose(run: list[str]) -> Iterator[str]:
    """The units that mean the same wherever they stand: entries, and plain lines that no new heading is above."""
    is_under_a_heading = False
    for unit, following in zip(run, [*run[1:], ""]):
        is_under_a_heading |= bool(_level(unit))
        is_plain = bool(re.match(r"[^\s#|].*\w|\w", unit)) and not following.startswith((" ", "\t"))
        if is_plain and (not is_under_a_heading or re.match(r"[-*] \[.*\]\(.*\.md\)", unit)):
            yield unit


def _merged_body(base: list[str], one: list[str], other: list[str]) -> Union:
    ours, theirs = _changes(base, one), _changes(base, other)
    our_new, their_new = ({unit for run in side.added.values() for unit in run} for side in (ours, theirs))
    our_loose, their_loose = ({unit for run in side.added.values() for unit in _loose(run)} for side in (ours, theirs))
    twice, placed, merged = our_loose & their_loose, set[str](), []
    for at in range(len(base) + 1):
        for unit in _joined(ours.added.get(at, []), theirs.added.get(at, [])):
            if unit not in placed:
                merged.append(unit)
                placed.update({unit} & twice)
        if at < len(base) and at not in ours.removed and at not in theirs.removed:
            merged.append(base[at])
    differ = bool(our_new - their_new) and bool(their_new - our_new)
    has_both = differ and any(base[at].strip() for at in ours.rewritten & theirs.rewritten)
    return Union("".join(f"{unit}\n" for unit in merged), has_both)


def _with_field(head: str, other: str, key: str) -> str:
    """With that field of the `other` frontmatter, under the same parent if it has one."""
    if not (field := re.search(rf"(?mi)^([ \t]*){re.escape(key)} ?:.*\n(?:\1(?:[ \t]+\S|- ).*\n)*", other)):
        return head
    parents = re.findall(r"(?m)^\S.*:[ \t]*\n", other[: field.start()]) if field[1] else []
    if parents and (parent := re.search(f"(?m)^{re.escape(parents[-1])}([ \t]*)", head)):
        lines = re.sub(f"(?m)^{field[1]}", parent[1] or field[1], field[0])
        return head[: parent.start(1)] + lines + head[parent.start(1) :]
    closing = head.rstrip("\n").rfind("\n") + 1
    return head[:closing] + re.sub(f"(?m)^{field[1]}", "", field[0]) + head[closing:]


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
    for key in (key for key in its if key not in was):
        later = later if key in frontmatter(later).fields else _with_field(later, earlier, key)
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
