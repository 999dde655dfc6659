"""Merge two frontmatters field by field. A field is known by its name, since the client moves some under `metadata`."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from memwarden.base.text import indent_of
from memwarden.memory.lines import split_lines
from memwarden.memory.merge_lines import merged_order
from memwarden.memory.notes import frontmatter

OnClash = Literal["both", "ours", "theirs"]
_FIELD = re.compile(r"[ \t]*([\w-]{1,80}) ?:(?:\s+|$)(.*)")
_OPENING = ""  # in the place of a name, for the comments above the first field


class _Field(NamedTuple):
    parent: str | None
    indent: int
    lines: list[str]  # without that indent

    @property
    def value(self) -> str:
        return " ".join("".join(self.lines).partition(":")[2].split())

    @property
    def items(self) -> list[str] | None:
        """None unless it is a list, in either of YAML's forms."""
        if bracketed := re.fullmatch(r"\[([^\[\]]*)\]", self.value):
            return [item.strip() for item in re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", bracketed[1])]
        below = [line.strip() for line in self.lines[1:] if line.strip()]
        is_a_list = self.lines[0].rstrip().endswith(":") and all(line.startswith("- ") for line in below)
        return [line[2:] for line in below] if is_a_list else None

    def with_items(self, items: list[str]) -> _Field:
        name = self.lines[0].partition(":")[0]
        if self.value.startswith("[") or not self.value:
            return self._replace(lines=[f"{name}: [{', '.join(items)}]\n"])
        marker = next(line for line in self.lines[1:] if line.strip()).partition("-")[0] + "- "
        return self._replace(lines=[self.lines[0], *(f"{marker}{item}\n" for item in items)])


class MergedHead(NamedTuple):
    text: str
    clashes: int
    other_description: str  # one that had to give way, where both are to stay


def _fields(head: str) -> dict[str, _Field]:
    last = _Field(None, 0, [])
    fields = {_OPENING: last}
    parents: list[str] = []
    for line in split_lines(head)[1:-1]:
        found, indent = _FIELD.match(line), indent_of(line)
        continues_a_value = indent > last.indent and bool(last.value)
        if not found or continues_a_value or found[1].lower() in fields:
            last.lines.append(line[min(indent, last.indent) :] if line.strip() else line)
            continue
        while parents and fields[parents[-1]].indent >= indent:
            parents.pop()
        last = fields[found[1].lower()] = _Field(parents[-1] if parents else None, indent, [line.lstrip(" \t")])
        parents.append(found[1].lower())
    return fields


def _merged_field(base: _Field | None, first: _Field | None, second: _Field | None) -> tuple[_Field | None, bool]:
    """Return the field, and whether the two clash. Then it is the `first`."""
    was, one, other = (field and field.value for field in (base, first, second))
    if other in (was, one):
        return first, False
    if one == was:
        return second, False
    if not first or not second:
        return first or second, False
    if first.items is None or second.items is None:
        return first, True
    had = (base and base.items) or []
    items = merged_order(had, first.items, second.items)
    staying = [item for item in items if item not in had or (item in first.items and item in second.items)]
    return first.with_items(staying), False


def _text(fields: dict[str, _Field], parent: str | None = None, indent: int = 0) -> str:
    """The fields under a parent, which has that indent."""
    own = {name: field for name, field in fields.items() if field.parent == parent}
    if parent is not None and own:
        indent = max(indent + 1, next(iter(own.values())).indent)
    texts = []
    for name, field in own.items():
        texts += [" " * indent + line if line.strip() else line for line in field.lines]
        texts.append(_text(fields, name, indent) if name != _OPENING else "")
    return "".join(texts)


def merged_head(base: str, ours: str, theirs: str, on_clash: OnClash) -> MergedHead:
    """The texts have LF, and may be empty. Of two values only one can stay: for `both`, that of the later edit."""
    if theirs in (base, ours) or (not theirs and ours != base):
        return MergedHead(ours, 0, "")
    if ours == base or not ours:
        return MergedHead(theirs, 0, "")
    stamps = {head: frontmatter(head).fields.get("modified", "") for head in (ours, theirs)}
    later = max(stamps, key=lambda head: (stamps[head], head))
    winner = {"both": later, "ours": ours, "theirs": theirs}[on_clash]
    loser = theirs if winner == ours else ours
    was, first, second = map(_fields, (base, winner, loser))
    merged: dict[str, _Field] = {}
    clashing = []
    for name in merged_order(was, first, second):
        field, is_a_clash = _merged_field(was.get(name), first.get(name), second.get(name))
        if is_a_clash and name == "modified":  # the client stamps each edit, so two stamps always differ
            field = _fields(later)[name]
        elif is_a_clash:
            clashing.append(name)
        if field:
            has_moved_there = name in was and name in second and second[name].parent != was[name].parent
            place = second[name] if has_moved_there or name not in first else first[name]
            merged[name] = place._replace(lines=field.lines)
    for name, field in merged.items():
        if field.parent not in merged or merged[field.parent or _OPENING].value:
            merged[name] = field._replace(parent=None)
    text = f"---\n{_text(merged)}---\n"
    if on_clash != "both":
        return MergedHead(text, len(clashing), "")
    if "description" in clashing:
        return MergedHead(text, 1, frontmatter(loser).fields["description"])
    return MergedHead(text, 0, "")
