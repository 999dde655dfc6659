"""The one three-way merge. It is pure, and writes no markers.

What one side removed goes, and what either added or edited stays, under the context that its writer gave it. Moving a
part is no edit. Where both have changed one statement they clash, and the caller says whose wording stays.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from memwarden.memory.diff import alike_pairs, means_the_same, terms_of_part
from memwarden.memory.insertion import copy_for, give_parent, note_spacing, set_children
from memwarden.memory.layout import text_of
from memwarden.memory.lines import appended, ended, line_end
from memwarden.memory.listing import is_list
from memwarden.memory.merge_fields import OnClash, merged_head
from memwarden.memory.merge_lines import merged_order
from memwarden.memory.merge_wording import Node, Side, Wording, is_prose, sense_of, sense_of_part
from memwarden.memory.parts import LINE_OPENING, Part
from memwarden.memory.statements import explains
from memwarden.memory.tree import Tree

Files = Mapping[str, str]  # the texts of a note, or of an index and its lists, by name
_DEEPEST_ENTRY = 8  # levels of children
_STILL_ALIKE = 0.5  # an edit that keeps less of a part is another statement, and does not follow the other side's move


class Merged(NamedTuple):
    files: dict[str, str]  # without those that go
    clashes: dict[str, int]  # by file, if there are any


def _parent(part: Part) -> Part:
    assert part.parent, "only a root has none"
    return part.parent


def _claims(part: Part) -> list[Hashable]:
    """What a part says, and in what context. An entry, with all that stands under it, is the same anywhere."""
    context = part.context
    for depth, outer in enumerate([part, *islice(part.ancestors(), _DEEPEST_ENTRY)]):
        if outer.statements and outer.statements[0].about:
            context = part.context[len(part.context) - depth :]
    if is_prose(part):
        return [(context, sense_of(statement)) for statement in part.statements]
    return [(context, sense_of_part(part))] if part.statements else []


def _is_torn(node: Node) -> bool:
    """Whether the two sides have moved a statement under different headings."""
    if not (node.base and node.ours and node.theirs) or any(each.about for each in node.base.statements):
        return False
    parents = [part.parent and part.parent.key for part in (node.base, node.ours, node.theirs)]
    has_moved = all(part.context != node.base.context for part in (node.ours, node.theirs))
    return has_moved and len(set(parents)) == len(parents) and not node.base.children


class _Merge:
    def __init__(self, base: dict[str, Tree], ours: dict[str, Tree], theirs: dict[str, Tree]) -> None:
        self.base_parts = [part for tree in base.values() for part in tree.parts]
        self.ours, self.theirs = Side(base, ours), Side(base, theirs)
        self.nodes: list[Node] = []
        self.node_of: dict[Part, Node] = {}
        self.roots = {name: self._add(tree.root, ours[name].root, theirs[name].root) for name, tree in base.items()}
        for part in self.base_parts:
            self._add(part, self.ours.counterparts.get(part), self.theirs.counterparts.get(part))
        for part in self.ours.parts:
            if part not in self.node_of:
                self._add(None, part, None)
        for part in self.theirs.parts:
            if part not in self.node_of:
                self._add(None, None, part)
        self.homes: dict[Part, Node] = {}  # for a side's part, the node under which its children mean what they meant
        self.same_as: dict[Node, Node] = {}  # what both sides have written stands once

    def _add(self, base: Part | None, ours: Part | None, theirs: Part | None) -> Node:
        node = Node(base, ours, theirs)
        self.nodes.append(node)
        self.node_of.update({part: node for part in (base, ours, theirs) if part})
        return node

    # What is said.

    def word(self, on_clash: OnClash) -> dict[str, int]:
        """Return the clashes."""
        wording = Wording(self.ours, self.theirs, self.node_of, on_clash)
        wording.merge_prose(self.base_parts)
        for node in self.nodes[len(self.roots) :]:
            if not node.part and not any(map(is_prose, node.versions)):
                wording.merge_whole(node)
        self._drop_what_the_other_added(self.theirs, self.ours)
        self._drop_what_the_other_added(self.ours, self.theirs)
        self._keep_what_both_say()
        doubtful = [*self._leave_blanks(self.ours), *self._leave_blanks(self.theirs), *filter(_is_torn, self.nodes)]
        return dict(Counter(wording.clashes) + Counter(node.versions[0].file for node in doubtful))

    def _leave_blanks(self, side: Side) -> Iterator[Node]:
        """Where one side removed a rule and the other gave it a Why, that must not pass to the rule above."""
        rules: dict[Part, Part] = {}  # for each reason, what it explains
        for part in side.parts:
            if part.above and part.statements and explains(part.statements[0]):
                rule, node = rules.setdefault(part, rules.get(part.above, part.above)), self.node_of[part]
                is_orphaned = node.part and not node.base and self.node_of[rule].base and not self.node_of[rule].part
                is_alone = is_prose(rule) and not rule.children and (rule.parent is part.parent or not rule.context)
                if is_orphaned and is_alone and (opening := LINE_OPENING.match(rule.lines[0])):
                    self.node_of[rule].part = rule.with_lines([f"{opening[0]}…\n"])
                    yield self.node_of[rule]

    def _added_by(self, side: Side) -> Iterator[tuple[Node, Part]]:
        nodes = (self.node_of[part] for part in side.parts)
        return ((node, node.part) for node in nodes if node.part and not node.base)

    def _drop_what_the_other_added(self, side: Side, other: Side) -> None:
        """Drop each new part that has no children left, if the other side's new parts say all that it says."""
        holders = {claim: node for node, part in self._added_by(other) for claim in _claims(part)}
        dropped: set[Part] = set()
        for node, part in reversed(list(self._added_by(side))):
            claims, version = _claims(part), node.versions[0]
            if claims and dropped.issuperset(version.children) and all(claim in holders for claim in claims):
                self.same_as[node] = holders[claims[0]]
                node.part = None
                dropped.add(version)

    def _keep_what_both_say(self) -> None:
        """A statement may have stood twice, and each side have removed another of the two."""
        staying = (part for node in self.nodes for part in (node.part, node.rival) if part)
        missing = {claim for part in self.theirs.parts for claim in _claims(part)}
        missing -= {claim for part in staying for claim in _claims(part)}
        for part in self.ours.parts:
            claims = set(_claims(part))
            if claims and claims <= missing and not self.node_of[part].part:
                self.node_of[part].part = part
                missing -= claims

    # Where it stands.

    def _gives_the_same_context(self, part: Part, now: Part, base: Part) -> bool:
        """Whether a side's new children of `part` may go under `now`, which the other side has made of it."""
        is_renamed = not means_the_same(part, self.node_of[part].part or now)
        has_moved = self.node_of[_parent(now)] is not self.node_of[_parent(base)]
        if has_moved:
            return not is_renamed and set(base.context) <= set(now.context)
        return not is_renamed and self.homes[_parent(part)] is self.node_of[_parent(part)]

    def _find_homes(self, side: Side, other: Side) -> None:
        """Where the other side has made a parent mean something else, this side's new children get a copy of it."""
        for name, tree in side.trees.items():
            title = other.trees[name].title
            has_a_new_title = title and not tree.title and not self.node_of[title].base
            self.homes[tree.root] = self.node_of[title] if title and has_a_new_title else self.roots[name]
            for part in (part for part in tree.parts if part.children):
                node = self.homes[part] = self.node_of[part]
                now = other.counterparts.get(node.base) if node.base else None
                if part is tree.title:
                    is_still_a_title = (now is title or now.key == part.key) if now else node.part
                    self.homes[part] = node if is_still_a_title else self.roots[name]
                elif node.base and now and not self._gives_the_same_context(part, now, node.base):
                    copy = self.homes[part] = Node(None, *((part, None) if side is self.ours else (None, part)))
                    self.nodes.append(copy)
                    if side is self.theirs:
                        copy.part, node.rival = node.rival, None

    def _home_of(self, part: Part) -> Node:
        is_a_top_heading = part.kind == "heading" and part.level == 1
        return self.node_of[_parent(part)] if is_a_top_heading else self.homes[_parent(part)]

    def _choose_parent(self, node: Node) -> Node | None:
        if not node.base or len(node.versions) < 2:
            return self._home_of(node.versions[0]) if node.versions else None
        base, was = node.base, self.node_of[_parent(node.base)]
        moved = [part for part in node.versions if self.node_of[_parent(part)] is not was]
        if not moved:
            return was
        mover = next((part for part in moved if part.context != base.context), moved[0])
        for editor in (part for part in node.versions if part not in moved and part.key != base.key):
            if not alike_pairs([terms_of_part(base)], [terms_of_part(editor)], _STILL_ALIKE):
                return self._home_of(editor)
        return self._home_of(mover)

    def _break_circles(self) -> None:
        """Each side may have moved one of two parts under the other. One of them then goes back where it was."""
        rooted = set(self.roots.values())
        for start in self.nodes:
            path: dict[Node, None] = {}
            node = start
            while node.parent and node not in rooted and node not in path:
                path[node] = None
                node = node.parent
            if node in path:
                part = node.base or node.versions[0]
                above = (self.node_of[each] for each in part.ancestors())
                node.parent = next((each for each in above if each in rooted), self.roots[part.file])
            rooted.update(path)

    def place(self) -> None:
        self._find_homes(self.ours, self.theirs)
        self._find_homes(self.theirs, self.ours)
        for node in self.nodes[len(self.roots) :]:
            node.parent = self._choose_parent(node)
        self._break_circles()
        for node in [node for node in self.nodes if node.part]:
            parent = node.parent
            while parent and parent.parent and not parent.part:  # a parent that went comes back with its child
                parent.part = parent.versions[0]
                parent = parent.parent

    # The trees.

    def _groups(self, children: list[Node]) -> dict[Node, list[Node]]:
        """Join the children in which the two sides have come to say the same, such as a heading that both added."""
        groups: dict[Node, list[Node]] = {}
        waiting: dict[tuple[Hashable, bool], Node] = {}  # by its sense, and whether it is ours
        for node in children:
            sense = sense_of_part(node.part or node.versions[0])
            here = [part for part in node.versions if sense_of_part(part) == sense and self._is_placed(part, node)]
            is_ours = here == [node.ours]
            if len(here) == 1 and (first := waiting.pop((sense, not is_ours), None)):
                groups[first].append(node)
                self.same_as[node] = first
                continue
            groups[node] = [node]
            if len(here) == 1:
                waiting.setdefault((sense, is_ours), node)
        return groups

    def _is_placed(self, part: Part, node: Node) -> bool:
        return node.parent in (self._home_of(part), self.node_of[_parent(part)])

    def _children_in(self, parts: list[Part | None], staying: Collection[Node]) -> Iterator[Node]:
        for child in (child for part in parts if part for child in part.children):
            for node in filter(None, (self.node_of[child], self.homes.get(child))):
                while node in self.same_as:
                    node = self.same_as[node]
                if node in staying:
                    yield node

    def _in_order(self, parents: list[Node], children: list[Node]) -> list[list[Node]]:
        groups = self._groups(children)
        base = self._children_in([parent.base for parent in parents], groups)
        ours = self._children_in([parent.ours for parent in parents], groups)
        theirs = self._children_in([parent.theirs for parent in parents], groups)
        began_apart = not self.base_parts and all(map(is_list, self.roots))  # then our entries keep their places
        order = [*ours, *theirs] if began_apart else merged_order(base, ours, theirs)
        return [groups[node] for node in dict.fromkeys([*order, *groups])]

    def build(self, trees: Mapping[str, Tree]) -> None:
        """Give the empty `trees` their parts."""
        children: defaultdict[Node, list[Node]] = defaultdict(list)
        for node in self.nodes:
            if node.part and node.parent:
                children[node.parent].append(node)
        for name, tree in trees.items():
            copies: dict[Part, Part] = {}
            families = [(tree.root, [self.roots[name]])]
            for parent, nodes in families:
                for group in self._in_order(nodes, [child for node in nodes for child in children[node]]):
                    wordings = filter(None, [group[0].part, *(node.rival for node in group)])
                    copy, *rivals = (_copy_under(tree, parent, part) for part in wordings)
                    parent.children += [copy, *rivals]
                    families.append((copy, group))
                    copies.update({part: copy for node in group for part in node.versions})
            for parent, _ in reversed(families):  # what a part would take in depends on its children
                set_children(parent, parent.children, movable=set(parent.children))
            for side in (self.ours, self.theirs):
                for source in side.trees.values():
                    note_spacing(tree, source, copies)


def _copy_under(tree: Tree, parent: Part, part: Part) -> Part:
    copy = copy_for(tree, part, part.lines)
    if copy.kind == parent.kind == "heading" and copy.level <= parent.level < 6:  # the other side lowered the parent
        words = copy.lines[0].lstrip("# ") if copy.leaf.kind == "heading" else copy.lines[0]
        copy.leaf = copy.leaf._replace(kind="heading")
        copy.rewrite([f"{'#' * (parent.level + 1)} {words}"])
    give_parent(copy, parent)
    return copy


def _trees(files: Files, names: list[str]) -> dict[str, Tree]:
    texts = {name: files.get(name, "").removeprefix("\ufeff").replace("\r\n", "\n") for name in names}
    return {name: Tree(name, text) for name, text in texts.items()}


def _saved_as(text: str, model: str) -> str:
    """Return the text with the line ends and the byte order mark of `model`; or that very text if it says the same."""
    text = re.sub(r"\r?\n", line_end(model), text)
    if model.startswith("\ufeff"):
        text = "\ufeff" + text
    return model if text.rstrip("\r\n") == re.sub(r"\r?\n", line_end(model), model).rstrip("\r\n") else text


def merge(base: Files, ours: Files, theirs: Files, on_clash: OnClash) -> Merged:
    """`base` is the last version that both sides had; it is empty if they began apart. Our additions come first.

    A file that one side removed stays if the other has put something in it. The caller renews the overflow lines.
    """
    if theirs in (base, ours) or ours == base:
        return Merged(dict(theirs if ours == base else ours), {})
    names = sorted({*base, *ours, *theirs}, key=lambda name: (is_list(name) and len(name), name))
    versions = [_trees(files, names) for files in (base, ours, theirs)]
    work = _Merge(*versions)
    clashes = work.word(on_clash)
    work.place()
    heads = {}
    for name in names:
        base_head, our_head, their_head = (ended(trees[name].head, "\n") for trees in versions)
        heads[name] = merged_head(base_head, our_head, their_head, on_clash)
    trees = {name: Tree(name, head.text) for name, head in heads.items()}
    work.build(trees)
    files = {}
    for name, head in heads.items():
        if name in base and not (name in ours and name in theirs) and not trees[name].root.children:
            continue
        text = text_of(trees[name])
        also = f"Also described as: {head.other_description}"
        if head.other_description and also not in text:
            text = appended(text, ["", also])
        files[name] = _saved_as(text, ours.get(name) or theirs.get(name, ""))
        if head.clashes:
            clashes[name] = clashes.get(name, 0) + head.clashes
    return Merged(files, clashes)
