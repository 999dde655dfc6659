"""Put parts of one tree into another, under the headings, labels, lead-ins and items that they had."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from memwarden.base.text import indent_of
from memwarden.memory.diff import Counterparts, means_the_same
from memwarden.memory.lines import ended
from memwarden.memory.parts import Part, parents_of
from memwarden.memory.tree import Tree

Wanted = Mapping[Part, list[str]]  # parts of another tree, each with the lines that it is to have


def copy_for(tree: Tree, part: Part, lines: list[str]) -> Part:
    """Return a childless copy of another tree's part, with those lines, ended as `tree` ends its own."""
    end = tree.line_end
    copy = part.with_lines([ended(re.sub(r"\r?\n", end, line), end) for line in lines])
    copy.gap = re.sub(r"\r?\n", end, part.gap)
    return copy


def _shifted(line: str, columns: int) -> str:
    if not line.strip():
        return line
    return " " * max(0, indent_of(line) + columns) + line.lstrip(" \t")


def _indent_under(parent: Part | None) -> int:
    if not parent:
        return 0
    return indent_of(parent.margin + "x") + len(parent.marker)


def give_parent(part: Part, parent: Part) -> None:
    """Indent a part and all under it for a new parent, whose list of children the caller changes."""
    columns = _indent_under(parent) - _indent_under(part.parent)
    sibling = next((each for each in parent.children if each.marker), None) if part.marker else None
    if sibling:
        columns = indent_of(sibling.margin + "x") - indent_of(part.margin + "x")
    elif parent.marker and part.parent and not part.parent.marker:
        columns = _indent_under(parent) - indent_of(part.margin + "x")
    part.parent = parent
    for each in part.walk() if columns else ():
        each.rewrite([_shifted(line, columns) for line in each.lines])
        each.margin = _shifted(each.margin + "x", columns)[:-1]
        each.leaf = each.leaf._replace(closer=_shifted(each.leaf.closer, columns))


def _would_take_in(sibling: Part, part: Part) -> bool:
    """After an item, indented code would be read as that item's text."""
    is_indented_code = part.kind == "code" and part.leaf.kind == "indented"
    return sibling.holds(part, is_next=not sibling.children) or (is_indented_code and bool(sibling.marker))


def set_children(parent: Part, children: Iterable[Part], movable: Collection[Part]) -> None:
    """Give a part its children, in that order as far as it can be.

    A heading, a label or a lead-in would take in what follows it, so the `movable` ones give way where that threatens.
    """
    ordered: list[Part] = []
    for child in children:
        at = len(ordered)
        while at and (child in movable or ordered[at - 1] in movable) and _would_take_in(ordered[at - 1], child):
            at -= 1
        if child in movable and not parent.holds(child, is_next=False):  # a lead-in has a paragraph only right under it
            at = 0
        ordered.insert(at, child)
    parent.children = ordered


def note_spacing(tree: Tree, source: Tree, counterparts: Counterparts) -> None:
    """Have the tree keep the blank lines that `source` has between parts that become neighbours again."""
    for part in source.parts:
        above = counterparts.get(part.above) if part.above else None
        is_known = above is not None if part.above else bool(source.head) == bool(tree.head)
        if part in counterparts and is_known and counterparts[part].kind == part.kind:
            tree.spacing.setdefault((above, counterparts[part]), re.sub(r"\r?\n", tree.line_end, part.gap))


def _below_the_title(tree: Tree, home: Part, part: Part) -> Part:
    return tree.title if home is tree.root and tree.title and part.level != 1 else home


class _Insertion:
    def __init__(self, tree: Tree, source: Tree, counterparts: Counterparts) -> None:
        self.tree, self.source, self.counterparts = tree, source, counterparts
        self.homes = {source.root: tree.root}  # by parent, the part under which its children mean what they meant
        self.copies: Counterparts = {}
        self._with_a_list: set[Part] = set()  # the copies that have taken back the list that they once had

    def home_of(self, part: Part) -> Part:
        """Return the parent that a part of the source gets."""
        return _below_the_title(self.tree, self.homes[part.parent or self.source.root], part)

    def _standing_home(self, parent: Part) -> Part | None:
        """Return the parent's counterpart, if that still names the same thing, and stands under what it stood under."""
        now = self.counterparts.get(parent)
        if now and now.level and any(0 < child.level <= now.level for child in parent.children):
            now = None  # it has become too low a heading to have those under it
        if parent is self.source.title and self.tree.parts:
            return now or self.tree.root
        if not now or not means_the_same(parent, now):
            return None
        outer = self.homes[parent.parent or self.source.root]
        return now if outer is self.tree.root or outer in now.ancestors() else None

    def copy(self, wanted: Wanted, lines_of_parents: Wanted) -> None:
        """Copy the wanted parts, and those of their parents that no longer stand."""
        parents = set(parents_of(wanted))
        for part in self.source.parts:
            home = self._standing_home(part) if part in parents else None
            if part in wanted or (part in parents and not home):
                lines = wanted.get(part) or lines_of_parents.get(part) or part.lines
                self.copies[part] = copy_for(self.tree, part, lines)
                give_parent(self.copies[part], self.home_of(part))
                self._take_back_list(part)
            if part in parents:
                self.homes[part] = home or self.copies[part]

    def _standing(self, part: Part, home: Part) -> Part | None:
        if self.copies.get(part) in self._with_a_list:
            return self.copies[part]
        now = self.counterparts.get(part)
        return now if now and now.parent is home else None

    def _take_back_list(self, part: Part) -> None:
        """A returning lead-in or label goes above its list, if that still stands and has nothing else in it."""
        copy, home = self.copies[part], self.home_of(part)
        own = {now for child in part.children if (now := self._standing(child, home))}
        if not own or part.kind not in ("paragraph", "label"):
            return
        start = next(at for at, child in enumerate(home.children) if child in own)
        end = start + len(own)
        were_under_it = {self.counterparts.get(each) for each in part.walk()}
        is_all_its_own = all(were_under_it.issuperset(child.walk()) for child in home.children[start:end])
        takes_in_more = any(copy.holds(child, is_next=False) for child in home.children[end : end + 1])
        if is_all_its_own and not takes_in_more:
            copy.children, home.children[start:end] = home.children[start:end], [copy]
            self._with_a_list.add(copy)
            for child in copy.children:
                child.parent = copy

    def _followers(self, siblings: list[Part], home: Part) -> Iterator[tuple[Part, Part | None, bool]]:
        """Yield each copy with its neighbour among the home's children, and whether it goes before that.

        A part goes after the nearest earlier sibling that stands, but the first items of a list go before its others.
        If no sibling stands, it goes first if it stood first, and else last.
        """
        following: list[Part | None] = []  # for each sibling, the nearest later one that stands
        nearest = None
        for sibling in reversed(siblings):
            following.append(nearest)
            nearest = self._standing(sibling, home) or nearest
        is_opening = any(sibling not in self.copies and sibling.kind != "heading" for sibling in siblings)
        above: Part | None = None
        for sibling, below in zip(siblings, reversed(following)):
            above = self._standing(sibling, home) or above
            if sibling not in self.copies or self.copies[sibling] in self._with_a_list:
                is_opening = False
            elif below and (not above or (sibling.marker and below.marker and not above.marker)):
                yield self.copies[sibling], below, True
            elif not above and is_opening and home.children:
                yield self.copies[sibling], home.children[0], True
            else:
                yield self.copies[sibling], above, False

    def place_children_of(self, parent: Part) -> None:
        by_home: defaultdict[Part, list[Part]] = defaultdict(list)
        for child in parent.children:
            by_home[self.home_of(child)].append(child)
        for home, siblings in by_home.items():
            self._place(siblings, home)

    def _place(self, siblings: list[Part], home: Part) -> None:
        before: defaultdict[Part | None, list[Part]] = defaultdict(list)
        after: defaultdict[Part | None, list[Part]] = defaultdict(list)
        placed = set()
        for copy, neighbour, is_before in self._followers(siblings, home):
            (before if is_before else after)[neighbour].append(copy)
            placed.add(copy)
        children = [part for child in home.children for part in (*before[child], child, *after[child])]
        set_children(home, children + after[None], movable=placed)


def insert(tree: Tree, source: Tree, counterparts: Counterparts, wanted: Wanted, lines_of_parents: Wanted) -> None:
    """Put the `wanted` parts of `source` into `tree`, where they stood. `counterparts` is the alignment of the two.

    A parent that is gone, or now names something else, comes back with its child, and has its `lines_of_parents`.
    """
    insertion = _Insertion(tree, source, counterparts)
    insertion.copy(wanted, lines_of_parents)
    for parent in (*reversed(source.parts), source.root):  # what a part would take in depends on its children
        if any(child in insertion.copies for child in parent.children):
            insertion.place_children_of(parent)
    note_spacing(tree, source, counterparts | insertion.copies)


def _words(part: Part) -> str:
    return part.text.strip().replace("\r\n", "\n")


def append(tree: Tree, source: Tree) -> None:
    """Add all of `source` to `tree`. Each part goes last under the same parents, which are added only if they lack."""
    homes = {source.root: tree.root}
    copies: Counterparts = {}
    frames: dict[Part, dict[str, Part]] = {}  # by home, those of its children that it has only once
    added: defaultdict[Part, list[Part]] = defaultdict(list)
    for part in source.parts:
        home = _below_the_title(tree, homes[part.parent or source.root], part)
        if home not in frames:
            frames[home] = {_words(child): child for child in reversed(home.children)}
        is_a_frame = bool(part.key and part.children) or part.kind in ("heading", "definition")
        is_under_a_known_item = part.parent not in copies and any(each.marker for each in (home, *home.ancestors()))
        if (is_a_frame or is_under_a_known_item) and _words(part) in frames[home]:
            homes[part] = frames[home][_words(part)]
            continue
        homes[part] = copies[part] = copy_for(tree, part, part.lines)
        give_parent(copies[part], home)
        added[home].append(copies[part])
        if is_a_frame:
            frames[home][_words(part)] = copies[part]
    for home, parts in reversed(added.items()):
        set_children(home, home.children + parts, movable=set(parts))
    note_spacing(tree, source, copies)
