"""What depends on the statements that go from a file: the lines that need them, and their own reasons and frames."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

from memwarden.base.text import indent_of
from memwarden.memory.parts import PROSE, Part
from memwarden.memory.statements import Statement, explains
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import Tree

Going = Collection[Statement]
_NAMES = 3  # a heading, a label or a lead-in of no more terms only names what stands under it


def terms_of_all(statements: Iterable[Statement]) -> set[str]:
    return {term for each in statements for term in terms_in(each.prose)}


def _is_only_a_frame(part: Part) -> bool:
    """Whether it has nothing to say once all that stands under it has gone."""
    if len(part.statements) != 1 or not part.children or part.statements[0].about:
        return False
    introduces = part.kind in ("heading", "label") or part.ends_in_a_colon
    return part.kind == "header" or (introduces and len(terms_of_all(part.statements)) <= _NAMES)


def _said_under(parts: Iterable[Part]) -> list[Statement]:
    """Return what the parts and all under them say, without the frames."""
    return [each for top in parts for part in top.walk() if not _is_only_a_frame(part) for each in part.statements]


def _explains_only_what_goes(reason: Part, rule: list[Part], going: Going, if_unclear: bool) -> bool:
    """`rule` is all that stands between the reason and the one before it, or the start of its section."""
    said = _said_under(rule)
    staying = [each for each in said if each not in going]
    if not staying:
        return bool(said)
    last = _said_under(rule[-1:])
    if rule[-1].kind != "paragraph" or not all(each in going for each in last):  # so a list keeps its reason
        return False
    terms = terms_of_all(_said_under([reason]))
    if terms & terms_of_all(staying):
        return False
    return bool(terms & terms_of_all(last)) or if_unclear


def _reasons_under(parent: Part, going: Going, if_unclear: bool) -> Iterator[Statement]:
    """Yield those that stand among the children of `parent`."""
    itself = [parent.with_lines(parent.lines)] if parent.statements else []
    rule = list(itself) if parent.marker else []
    has_a_reason = False
    for part in parent.children:
        if not part.statements or not explains(part.statements[0]):
            if has_a_reason:
                rule, has_a_reason = [], False
            rule.append(part)
            continue
        has_a_reason = True
        # A label or a heading stands over all that follows, which may be more than the reason.
        runs_on = any(child.kind in PROSE and not child.marker for child in part.children[1:])
        if not runs_on and _explains_only_what_goes(part, rule or itself, going, if_unclear):
            yield from (each for under in part.walk() for each in under.statements)


def reasons_for(tree: Tree, going: Going, *, if_unclear: bool = False) -> set[Statement]:
    """Return the statements of each Why and How to apply that belongs to nothing but what goes.

    After several paragraphs of which only the last goes, its words tell whose it is; `if_unclear` decides otherwise.
    """
    reasons: set[Statement] = set()
    for part in tree.parts:
        rule = list(takewhile(lambda each: not explains(each), part.statements))
        if rule and all(each in going for each in rule):
            reasons.update(part.statements[len(rule) :])
    going = {*going, *reasons}
    for part in (tree.root, *tree.parts):
        reasons.update(_reasons_under(part, going, if_unclear))
    return reasons


def emptied_parts(tree: Tree, going: Going) -> set[Part]:
    """Return the parts of which nothing is left, under them either."""
    emptied: set[Part] = set()
    for part in reversed(tree.parts):
        says_nothing = _is_only_a_frame(part) or (part.statements and all(each in going for each in part.statements))
        children = [child for child in part.children if child.kind != "rule"]
        if says_nothing and emptied.issuperset(children) and (children or part.statements[0] in going):
            emptied.add(part)
    return emptied


def _needed_in_code(part: Part, going: Going) -> Iterator[Statement]:
    """A line is needed by those that are indented under it, and by the rest of a command that runs over lines."""
    lines = [part.lines[each.line - 1 - part.first].rstrip() for each in part.statements]
    for at, statement in enumerate(part.statements):
        if statement not in going:
            continue
        is_continued = at > 0 and lines[at - 1].endswith("\\") and not lines[at].endswith("\\")
        needing = [at - 1] if is_continued else []
        for below in range(at + 1, len(lines)):
            if not lines[below - 1].endswith("\\") and indent_of(lines[below]) <= indent_of(lines[at]):
                break
            needing.append(below)
        if any(part.statements[other] not in going for other in needing):
            yield statement


def _gives_the_meaning(part: Part, going: Going) -> Statement | None:
    """For a part with children, the statement that goes and that they cannot do without."""
    if part.ends_in_a_colon:
        return part.statements[-1] if part.statements[-1] in going else None
    keeps_a_sentence = part.marker and any(each not in going for each in part.statements)
    return part.statements[0] if part.statements[0] in going and not keeps_a_sentence else None


def needed_statements(tree: Tree, going: Going) -> dict[Statement, Part]:
    """Return those that go, and without which a line that stays would stand under another meaning."""
    needed: dict[Statement, Part] = {}
    emptied = emptied_parts(tree, going)
    for part in tree.parts:
        if part in emptied or part is tree.title or not any(each in going for each in part.statements):
            continue
        if part.kind == "code":
            needed.update(dict.fromkeys(_needed_in_code(part, going), part))
        if not emptied.issuperset(part.children) and (statement := _gives_the_meaning(part, going)):
            needed[statement] = part
    return needed
