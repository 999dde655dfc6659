"""Take statements out of a store, with what repeats them and what they leave empty."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from memwarden.base.files import is_utf16
from memwarden.base.words import shortened
from memwarden.history.plans import Draft
from memwarden.index.entries import keep_reachable
from memwarden.memory.layout import text_of
from memwarden.memory.lines import line_end, says_something
from memwarden.memory.links import Link, link_to, pointers_in, replaced
from memwarden.memory.listing import is_list
from memwarden.memory.notes import body_start
from memwarden.memory.parts import PROSE, Part, bare
from memwarden.memory.pieces import lines_keeping
from memwarden.memory.pointers import as_one_line, leads_to, take_entries, unlinked
from memwarden.memory.statements import Statement
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import Tree, statements_in

Goes = Callable[[Statement], bool]
_EXPLAINS = re.compile(r"(?i)\W*(?:why|how to apply)\W{0,3}:")  # the client has Claude write these after a rule
_SUMS_UP = 0.6  # the share of a summary's terms that what it sums up must have
_DESCRIPTION = re.compile(r"(?mi)^([ \t]*)description ?:.*(?:\n\1[ \t]+\S.*)*")


def _whole_parts(parts: list[Part], goes: Goes) -> set[Part]:
    """Those that go whole, with what stands under them or explains them, and the parents that this leaves empty."""
    gone: set[Part] = set()
    for part in parts:
        is_wanted = part.statements and (all if part.kind in PROSE else any)(map(goes, part.statements))
        depends = part.parent in gone and part.parent.kind != "heading"
        explains = part.above in gone and part.above.kind != "heading" and _EXPLAINS.match(part.text)
        if is_wanted or depends or explains:
            gone.add(part)
    for part in reversed(parts[1:]):
        is_a_frame = part.kind != "item" and len(part.statements) == 1
        if is_a_frame and part.children and gone.issuperset(part.children):
            gone.add(part)
    return gone


def _with_plain_entry(part: Part, goes: Goes) -> str:
    """An entry that says what must go keeps its link, if need be under its note's name."""

    def plain(link: Link) -> str:
        says_it = goes(part.statements[0]._replace(text=link.label, about=None))
        return link_to(link.target, re.sub(r"[-_]+", " ", link.target[:-3]) if says_it else link.label)

    first, text = part.lines[0].rstrip("\r\n"), part.text
    if part.kind == "row":
        return "|".join(
            replaced(cell, links, plain) if (links := pointers_in(cell)) else " " * bool(cell)
            for cell in first.split("|")
        )
    return first.removesuffix(bare(first)) + ", ".join(map(plain, pointers_in(text)))


def _without(name: str, text: str, goes: Goes) -> str:
    tree = Tree(name, text)
    gone = _whole_parts(tree.parts, lambda each: not each.about and goes(each))
    for part in reversed([tree.root, *tree.parts]):
        part.children = [kept for child in part.children for kept in (child.children if child in gone else [child])]
        going = list(map(goes, part.statements))
        if part in gone or not any(going):
            continue
        if part.statements[0].about and (going[0] or part.kind == "row"):
            part.rewrite([_with_plain_entry(part, goes) + tree.line_end])
        else:
            part.rewrite(lines_keeping(part, lambda each: not goes(each)))
    return text_of(tree)


def _terms(statements: Sequence[Statement]) -> set[str]:
    return {term for each in statements for term in terms_in(each.prose)}


def _summarises(summary: str, gone: set[str], left: set[str]) -> bool:
    terms = set(terms_in(summary))
    return len(terms & gone - left) >= 2 and len(terms & gone) >= _SUMS_UP * len(terms)


def _take_out_of_note(draft: Draft, name: str, goes: Goes) -> Callable[[str], bool]:
    """Returns the test of whether a summary of the note speaks of what has gone."""
    old = draft.text(name)
    new = _without(name, old, goes)
    before, after = ([each for each in statements_in(name, text) if each.kind != "description"] for text in (old, new))
    kept = {each.key for each in after}
    gone, left = _terms([each for each in before if each.key not in kept]), _terms(after)
    description = next((each for each in statements_in(name, old) if each.kind == "description"), None)
    if description and (goes(description) or _summarises(description.text, gone, left)):
        lead = next((each.prose for each in after if each.kind != "heading"), name[:-3])
        summary, start = shortened(re.sub(r'["\\]', "", as_one_line(lead)), 120), body_start(new)
        ending = line_end(new)[:-1]
        new = _DESCRIPTION.sub(lambda m: f'{m[1]}description: "{summary}"{ending}', new[:start], count=1) + new[start:]
    if new != old:
        draft.let_go(old)
        if says_something(new) or not says_something(old):
            draft.write(name, new)
        else:
            draft.put(name, None)
    return lambda summary: _summarises(summary, gone, left)


def _can_edit(draft: Draft, name: str) -> bool:
    if draft.can_edit(name) and (file := draft.file(name)) and is_utf16(file.data):
        draft.conflicts.append(f"{name} is saved as UTF-16, so it is left as it is: save it as UTF-8, and try again")
        return False
    return name in draft.names() and not any(name in conflict for conflict in draft.conflicts)


def take_out(draft: Draft, names: Collection[str], goes: Goes) -> None:
    """From the files with those `names`, and from what the index and its lists say of them."""
    notes = [name for name in names if not is_list(name) and _can_edit(draft, name)]
    speaks_of_it = {name: _take_out_of_note(draft, name, goes) for name in notes}
    removed = [name for name in notes if not draft.file(name)]

    def goes_from_a_list(each: Statement) -> bool:
        words = each.prose.partition("]")[2] if each.text.startswith("[") else each.prose
        return (each.file in names and goes(each)) or (
            each.about in speaks_of_it and speaks_of_it[each.about or ""](words)
        )

    for name in filter(is_list, sorted(draft.names())):
        if (name in names or any(note in draft.read(name) for note in notes)) and _can_edit(draft, name):
            old = draft.text(name)
            rest = unlinked(take_entries(old, leads_to(removed)).rest, leads_to(removed)) if removed else old
            draft.let_go(old)
            draft.write(name, _without(name, rest, goes_from_a_list))
    keep_reachable(draft)
