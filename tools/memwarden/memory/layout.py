"""Make text of a tree. Each part is laid out so that it is read back whole, and under the parent that it has."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from memwarden.memory.lines import ended
from memwarden.memory.parts import Part
from memwarden.memory.tree import STARTS_A_PART, Tree

_TABLE = ("header", "row")
_BREAK = "---"  # a rule ends what a label or a lead-in stands for


class Placed(NamedTuple):
    part: Part
    depth: int  # how many parents it has, without the root


def _is_loose(item: Part) -> bool:
    """Whether blank lines parted the item from the others of its list."""
    if item.above and any(part.marker for part in (item.above, *item.above.ancestors())):
        return bool(item.gap)
    siblings = item.parent.children if item.parent else []
    following = next((sibling for sibling in siblings if sibling.first > item.first), None)
    return bool(following and following.marker and following.gap)


def _may_touch(above: Part, part: Part) -> bool:
    """Whether the two stay two parts with no blank line between them."""
    if part.leaf.kind in ("underlined", "indented") and part.kind in ("heading", "code"):
        return above.kind == "heading"
    if part.marker or part.kind in ("heading", "comment") or part.is_fenced:
        return True
    if above.kind in ("heading", "comment") or above.is_fenced:
        return True
    starts_anew = part.kind in ("label", "definition") or bool(STARTS_A_PART.match(part.lines[0]))
    return above.kind not in _TABLE and starts_anew


def _needs_a_gap(above: Part, part: Part, left: list[Part]) -> bool:
    """For two parts that have never been neighbours. The `left` parts end with `above`, and do not hold `part`."""
    if part.kind == "row" and above.kind in _TABLE:
        return False
    if not _may_touch(above, part):
        return True
    if part.marker and (above.marker or any(each.marker for each in left)):
        return _is_loose(part)
    opens_a_section = not left and above.kind in ("heading", "label")
    if (part.marker or opens_a_section) and above.gap_below is not None:
        return bool(above.gap_below)
    return bool(part.gap) or not part.above


def _takes_in(left: list[Part], above: Part, part: Part) -> Part | None:
    """Return one of the `left` parts that would be read as the parent of `part`, and that a rule would end."""
    is_indented_code = part.kind == "code" and part.leaf.kind == "indented"
    for outer in left:
        would_hold = outer.holds(part, is_next=outer is above) or (is_indented_code and bool(outer.marker))
        if would_hold and outer.kind != "heading":
            return outer
    return None


def _closer(part: Part, end: str) -> str:
    """A fence that was left open would take in whatever comes to stand after it."""
    return part.leaf.closer + end if part.leaf.closer else ""


def _between(above: Part, part: Part, left: list[Part], known_gap: str | None, end: str) -> str:
    is_as_parsed = part.above is above and part.first == above.end + part.gap.count("\n")
    closer = "" if is_as_parsed else _closer(above, end)
    outer = _takes_in(left, above, part)
    if outer and not (is_as_parsed and outer.marker):
        return f"{closer}{end}{outer.margin}{_BREAK}{end}{end}"
    if part.above is above:
        return closer + part.gap
    if known_gap is not None:
        return closer + known_gap
    return closer + (end if _needs_a_gap(above, part, left) else "")


def laid_out(parts: Iterable[Placed], end: str, spacing: Mapping[tuple[Part | None, Part], str]) -> str:
    """Join parts, from the first line of the first. `spacing` has the gaps between some that other versions have."""
    texts: list[str] = []
    open_parts: list[Part] = []
    for part, depth in parts:
        if open_parts:
            above = open_parts[-1]
            texts[-1] = ended(texts[-1], end)
            texts.append(_between(above, part, open_parts[depth:], spacing.get((above, part)), end))
        texts.append(part.text)
        open_parts[depth:] = [part]
    return "".join(texts)


def placed_under(root: Part, only: Collection[Part] | None = None) -> Iterator[Placed]:
    waiting = [Placed(child, 0) for child in reversed(root.children)]
    while waiting:
        placed = waiting.pop()
        if only is None or placed.part in only:
            yield placed
            waiting += (Placed(child, placed.depth + 1) for child in reversed(placed.part.children))


def _opening_gap(tree: Tree, first: Part) -> str:
    if (None, first) in tree.spacing:
        return tree.spacing[None, first]
    if tree.parts:
        return tree.parts[0].gap
    return tree.line_end if tree.head.strip("\ufeff") else ""


def text_of(tree: Tree, only: Collection[Part] | None = None) -> str:
    """Return the file as the tree now has it; or with `only` those parts, among which must be the parents of each."""
    parts = list(placed_under(tree.root, only))
    if not parts:
        return tree.head if tree.parts else tree.head + tree.tail
    first, last = parts[0].part, parts[-1].part
    body = _opening_gap(tree, first) + laid_out(parts, tree.line_end, tree.spacing)
    if tree.head.strip("\ufeff"):
        head = ended(tree.head, tree.line_end)
    else:
        would_open_frontmatter = first not in tree.parts[:1] and re.match(r"---\s", body)
        head = tree.head + (tree.line_end if would_open_frontmatter else "")
    if last in tree.parts[-1:]:
        return head + (ended(body, tree.line_end) + tree.tail if tree.tail else body)
    return head + ended(body, tree.line_end) + _closer(last, tree.line_end)
