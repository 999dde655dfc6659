"""Which parts of an earlier version still stand in a file's present text, and where the others belong.

A part belongs under its parent, after the nearest earlier sibling that still stands. If none stands, it goes first if
it stood first, and else last.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile

from memwarden.history.rules.likeness import terms_of
from memwarden.memory.outline import TOP, Outline, Part, outline
from memwarden.restore.excerpts import Excerpt

_LABEL = 6  # a parent of no more terms is still the same only if it keeps them all
_REWORDED = 0.6  # the share of its terms that a longer one must keep

Matches = dict[int, int]  # for each part of an earlier version that still stands, its number in the present text
LeftOut = Mapping[str, str]  # by key, the statements that must not come back; with the key of a newer value, if any


def family(part: Part) -> str:
    return "prose" if part.kind in ("item", "paragraph") else part.kind


def _terms(part: Part) -> set[str]:
    return {term for each in part.statements for term in terms_of(each)}


def _children(parts: Sequence[Part]) -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for number, part in enumerate(parts):
        children.setdefault(part.parent, []).append(number)
    return children


class Present:
    """The text that things are put into."""

    def __init__(self, name: str, text: str, left_out: LeftOut) -> None:
        self.left_out = left_out
        self.lines, self.parts = outline(name, text)
        self.children = _children(self.parts)
        self.keys = {each.key for part in self.parts for each in part.statements}
        self.ends = {TOP: len(self.lines)}  # by part, where its last descendant ends
        self.first_headings: dict[int, int] = {}  # by part, the first heading under it
        self.own_starts: dict[int, int] = {}  # by part, where the first child that is no heading starts
        self.own_ends: dict[int, int] = {}  # by part, where it ends without its subheadings
        self.holders: dict[tuple[str, str], dict[int, int]] = {}  # by family and key, then by parent, the first part
        for number, part in reversed(list(enumerate(self.parts))):
            self.ends.setdefault(part.parent, self.ends.setdefault(number, part.end))
            if part.kind == "heading":
                self.first_headings[part.parent] = number
            else:
                self.own_starts[part.parent] = part.first
                self.own_ends.setdefault(part.parent, self.ends[number])
            for statement in part.statements:
                self.holders.setdefault((family(part), statement.key), {})[part.parent] = number

    def _find(self, part: Part, parent: int | None) -> int | None:
        """Words that stand in several places, such as a usual heading, count only under the same parent."""
        keys = (self.left_out.get(each.key) or each.key for each in part.statements)
        places = [self.holders.get((family(part), key), {}) for key in keys if key]
        under_its_parent = (each[parent] for each in places if parent is not None and parent in each)
        only_once = (number for each in places if len(each) == 1 for number in each.values())
        return next(under_its_parent, next(only_once, None))

    def _is_rewording(self, number: int, earlier: Part) -> bool:
        """What stood under "Staging" would say something else under "Production". A file's title may change freely."""
        part = self.parts[number]
        is_the_title = part.kind == "heading" and part.depth == 1 and number == 0
        terms = _terms(earlier)
        needed = len(terms) * (1 if len(terms) <= _LABEL else _REWORDED)
        return part.kind == earlier.kind and (is_the_title or len(terms & _terms(part)) >= needed)

    def matches(self, version: Outline) -> Matches:
        found, taken = {TOP: TOP}, {TOP}
        for is_strict in (True, False):  # a part that stands under its own parent has the first claim
            for number, part in enumerate(version.parts):
                now = None if number in found else self._find(part, found.get(part.parent))
                if now is not None and (
                    self.parts[now].parent == found.get(part.parent) if is_strict else now not in taken
                ):
                    found[number] = now
                    taken.add(now)
        for number, part in reversed(list(enumerate(version.parts))):  # a parent that was only reworded
            parent = self.parts[found[number]].parent if number in found else TOP
            is_new_text = part.parent not in found and parent not in taken
            if is_new_text and self._is_rewording(parent, version.parts[part.parent]):
                found[part.parent] = parent
                taken.add(parent)
        return found

    def end_of(self, parent: int, part: Part) -> int:
        """Where a last child goes."""
        if part.kind == "heading" or parent not in self.first_headings:
            return self.ends[parent]
        first = self.first_headings[parent]
        is_a_title = parent == TOP and first == 0 and self.parts[first].depth == 1
        if is_a_title:
            return self.end_of(first, part)
        return self.own_ends.get(parent, self.parts[first].first if parent == TOP else self.parts[parent].end)


def _places_by_siblings(present: Present, version: Outline, matches: Matches) -> dict[int, int]:
    """Of the parts that have a sibling in place."""
    places: dict[int, int] = {}
    for is_forwards in (False, True):
        nearest: dict[tuple[int, bool], int] = {}
        for number, part in list(enumerate(version.parts))[:: 1 if is_forwards else -1]:
            siblings, now = (part.parent, part.kind == "heading"), matches.get(number)
            if now is not None and present.parts[now].parent == matches.get(part.parent):
                nearest[siblings] = present.ends[now] if is_forwards else present.parts[now].first
            if siblings in nearest:
                places[number] = nearest[siblings]
    return places


def _places_of_first_items(present: Present, version: Outline, matches: Matches) -> dict[int, int]:
    """Of the first items of a list whose others stand."""
    places: dict[int, int] = {}
    for parent, children in _children(version.parts).items():
        for are_items, run in groupby(children, lambda number: version.parts[number].kind == "item"):
            items = list(run) if are_items else []
            standing = next((number for number in items if number in matches), None)
            if standing is not None and (now := present.parts[matches[standing]]).parent == matches.get(parent):
                places |= dict.fromkeys(items[: items.index(standing)], now.first)
    return places


def _places_of_lead_ins(present: Present, version: Outline, matches: Matches) -> dict[int, int]:
    """Of a line whose list stands without it, unless it would take in other items too."""
    places: dict[int, int] = {}
    for number, children in _children(version.parts).items():
        is_a_lost_lead_in = number not in matches and version.parts[number].kind == "paragraph"
        if is_a_lost_lead_in and (standing := {matches[each] for each in children if each in matches}):
            first = present.parts[min(standing)]
            has_no_lead_in = first.parent == matches.get(version.parts[number].parent)
            later = (each for each in present.children[first.parent] if each >= min(standing))
            its_list = set(takewhile(lambda each: present.parts[each].kind == "item", later))
            if has_no_lead_in and its_list <= standing:
                places[number] = first.first
    return places


def _opening_places(present: Present, excerpt: Excerpt, matches: Matches) -> dict[int, int]:
    """Of those that stood before every sibling that is not wanted, and so may stand in other words."""
    parts = excerpt.version.parts
    returning = {each for number in excerpt.wanted for each in (number, *excerpt.version.ancestors(number))}
    first_other: dict[int, int] = {}  # by parent
    for number, part in enumerate(parts):
        if number not in returning and part.kind != "heading":
            first_other.setdefault(part.parent, number)
    opening = (number for number in returning if number < first_other.get(parts[number].parent, 0))
    parents = {number: matches.get(parts[number].parent) for number in opening}
    return {number: present.own_starts[parent] for number, parent in parents.items() if parent in present.own_starts}


def places_of(present: Present, excerpt: Excerpt, matches: Matches) -> dict[int, int]:
    """For the parts of an earlier version whose place can be told, how many of the present lines come before them."""
    places = _opening_places(present, excerpt, matches)
    for closer in (_places_by_siblings, _places_of_first_items, _places_of_lead_ins):
        places |= closer(present, excerpt.version, matches)
    return places
