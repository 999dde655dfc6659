"""Take statements out of a store, with the frames that they leave empty and the summaries that speak of them.

Nothing else goes, and no line comes to stand under another meaning: where one needs a statement that goes, "…" takes
that statement's place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from memwarden.base.files import is_utf16
from memwarden.base.words import shortened
from memwarden.history.plans import Draft
from memwarden.history.rules.repeats import by_entry, hook_of, with_words_replaced
from memwarden.index.dependence import (
    Going,
    emptied_parts,
    needed_statements,
    reasons_for,
    terms_of_all,
)
from memwarden.index.entries import keep_reachable
from memwarden.memory.layout import text_of
from memwarden.memory.lines import says_something
from memwarden.memory.links import Link, link_to, pointers_in
from memwarden.memory.listing import is_list
from memwarden.memory.notes import frontmatter, with_field
from memwarden.memory.parts import Part
from memwarden.memory.pieces import Piece, is_divisible, pieces_of, with_pieces
from memwarden.memory.pointers import as_one_line, leads_to, take_entries, unlinked
from memwarden.memory.statements import Statement, explains
from memwarden.memory.terms import negations_in, terms_in
from memwarden.memory.tree import Tree, statements_in

Goes = Callable[[Statement], bool]
Replacements = dict[Statement, str]  # for each statement that goes, what is left in its place; mostly nothing

BLANK = "…"
_SUMS_UP = 0.6  # the share of a summary's terms that what it sums up must have
_SHORT_LABEL = re.compile(r"\*\*(?:[^\s*]+ ){0,2}[^\s*]+?(?:[:：]\*\*|\*\*[:：])")
_COMMENT_MARKS = re.compile(r"<!--|-->")


# One file.


def _blank_for(statement: Statement, part: Part) -> str:
    """It keeps the marks by which the lines that follow depend on the statement."""
    if part.kind in ("header", "row"):
        return re.sub(r"(?:\\\||[^|])+", f" {BLANK} ", statement.text).strip()
    if part.kind == "label":
        return f"**{BLANK}:**" if part.ends_in_a_colon else f"**{BLANK}**"
    if part.kind == "code" and statement.text.endswith("\\"):
        return f"{BLANK} \\"
    return f"{BLANK}:" if part.ends_in_a_colon and statement == part.statements[-1] else BLANK


def _name_in_words(name: str) -> str:
    return re.sub(r"[-_]+", " ", name.rpartition("/")[2][:-3])


def _links_only(entry: Statement, goes: Goes) -> str:
    """An entry keeps its links, if need be under their notes' names. A row keeps its cells too."""

    def plain(link: Link) -> str:
        says_it = goes(entry._replace(text=link.label, about=link.target))
        return link_to(link.target, _name_in_words(link.target) if says_it else link.label)

    if entry.kind != "row":
        return ", ".join(map(plain, pointers_in(entry.text)))
    cells = entry.text.split("|")
    return "|".join(cell and f" {', '.join(map(plain, pointers_in(cell)))} " for cell in cells)


def _left_of(statement: Statement, goes: Goes) -> str | None:
    """Return what stays of a statement; None if all of it does."""
    if not statement.about:
        return "" if goes(statement) else None
    entries = list(by_entry([statement]))
    going = list(filter(goes, entries)) or (entries if goes(statement) else [])
    text = statement.text
    for entry in going:
        text = text.replace(entry.text, _links_only(entry, goes) or (BLANK if len(entries) > 1 else ""), 1)
    return text if going else None


def _shared_label(part: Part, replacements: Replacements) -> str:
    """The label that opens a paragraph, such as "**Staging:**", is that of its later sentences too."""
    first = part.statements[0]
    label = _SHORT_LABEL.match(first.text) if part.kind != "code" and replacements.get(first) == "" else None
    return f"{label[0]} " if label and not negations_in(label[0]) else ""


def _pieces_after(part: Part, replacements: Replacements) -> list[Piece]:
    pieces = []
    for piece in pieces_of(part):
        if piece.statement not in replacements:
            pieces.append(piece)
        elif new := replacements[piece.statement]:
            pieces.append(piece._replace(text=with_words_replaced(piece.text, piece.statement, new)))
    if (label := _shared_label(part, replacements)) and not _SHORT_LABEL.match(pieces[0].text):
        pieces[0] = pieces[0]._replace(text=label + pieces[0].text)
    return pieces


def _lines_after(part: Part, replacements: Replacements) -> list[str]:
    """For a part of which something is left."""
    if is_divisible(part):
        return with_pieces(part, _pieces_after(part, replacements))
    lines = list(part.lines)
    for statement in filter(replacements.__contains__, part.statements):
        at = statement.line - 1 - part.first
        marks = " ".join(_COMMENT_MARKS.findall(statement.text)) if part.kind == "comment" else ""
        lines[at] = with_words_replaced(lines[at], statement, marks or replacements[statement])
    return [line for line, old in zip(lines, part.lines) if line.strip() or not old.strip()]


def _blanks(tree: Tree, going: Going) -> Replacements:
    """Return what takes the place of each statement that a line or a reason that stays would miss."""
    needed = needed_statements(tree, going)
    staying_reasons = sorted(reasons_for(tree, going, if_unclear=True).difference(going))
    rules = {each: part for part in tree.parts for each in part.statements if each in going and each.kind != "code"}
    for reason in filter(explains, staying_reasons):
        if earlier := [each for each in rules if each.line <= reason.line and not explains(each)]:
            needed[earlier[-1]] = rules[earlier[-1]]
    return {statement: _blank_for(statement, part) for statement, part in needed.items()}


def _without(draft: Draft, name: str, goes: Goes) -> str:
    """Return a file's text without the statements of its body that go."""
    text = draft.text(name)
    tree = Tree(name, text)
    left = {each: _left_of(each, goes) for part in tree.parts for each in part.statements}
    replacements = {each: rest for each, rest in left.items() if rest is not None}
    if not replacements:
        return text
    replacements |= _blanks(tree, {each for each, rest in replacements.items() if not rest})
    gone = emptied_parts(tree, {each for each, rest in replacements.items() if not rest})
    if tree.title and replacements.get(tree.title.statements[0]) == "":
        gone.add(tree.title)
    for part in reversed([tree.root, *tree.parts]):
        part.children = [kept for child in part.children for kept in (child.children if child in gone else [child])]
        if part not in gone and any(each in replacements for each in part.statements):
            part.rewrite(_lines_after(part, replacements))
            if part.children:  # they keep their parent, though that now says less
                draft.let_rearrange([name])
    return text_of(tree)


# A note, and what its description and its entries say of it.


class _Terms(NamedTuple):
    gone: set[str]  # those of the statements that have gone from a note
    left: set[str]

    def are_summed_up_by(self, summary: str) -> bool:
        terms = set(terms_in(summary))
        return len(terms & self.gone - self.left) >= 2 and len(terms & self.gone) >= _SUMS_UP * len(terms)


def _new_description(name: str, body: list[Statement], gone: set[str]) -> str:
    """The note's first sentence, if that stands by itself and has little of what went. Otherwise the note's name."""
    first = next((each for each in body if each.kind != "heading"), None)
    if not first or first.kind != "prose" or first.context or explains(first):
        return _name_in_words(name)
    terms = terms_of_all([first])
    is_another_matter = 2 * len(terms & gone) < len(terms)
    return shortened(as_one_line(first.prose), 120) if is_another_matter else _name_in_words(name)


def _body_of(name: str, text: str) -> list[Statement]:
    return [each for each in statements_in(name, text) if each.kind != "description"]


def _take_out_of_note(draft: Draft, name: str, goes: Goes) -> _Terms:
    old = draft.text(name)
    new = _without(draft, name, goes)
    body = _body_of(name, new)
    kept = {each.key for each in body}
    terms = _Terms(terms_of_all(each for each in _body_of(name, old) if each.key not in kept), terms_of_all(body))
    description = Tree(name, old).description
    if description and (goes(description) or terms.are_summed_up_by(description.text)):
        terms.gone.update(terms_in(description.text))
        new = with_field(new, "description", _new_description(name, body, terms.gone))
    title = frontmatter(old).fields.get("name", "")
    if " " in title and terms.are_summed_up_by(title):  # a new entry would quote it
        new = with_field(new, "name", _name_in_words(name))
    if new != old:
        draft.let_go(old)
        if says_something(new) or not says_something(old):
            draft.write(name, new)
        else:
            draft.put(name, None)
    return terms


def _can_edit(draft: Draft, name: str) -> bool:
    if draft.can_edit(name) and (file := draft.file(name)) and is_utf16(file.data):
        draft.conflicts.append(f"{name} is saved as UTF-16, so it is left as it is: save it as UTF-8, and try again")
        return False
    return name in draft.names() and not any(name in conflict for conflict in draft.conflicts)


def _edit_lists(draft: Draft, names: Collection[str], goes: Goes) -> None:
    """Edit the lists among `names`, and those that lead to the notes among them. A removed note's entries go."""
    notes = [name for name in names if not is_list(name)]
    is_removed = leads_to(set(notes) - draft.names())
    for name in filter(is_list, sorted(draft.names())):
        leads_to_one = any(link.target in notes for link in pointers_in(draft.read(name)))
        if (name in names or leads_to_one) and _can_edit(draft, name):
            old = draft.text(name)
            draft.let_go(old)
            draft.write(name, unlinked(take_entries(_without(draft, name, goes), is_removed).rest, is_removed))
    keep_reachable(draft)


def take_out(draft: Draft, names: Collection[str], goes: Goes) -> None:
    """Take what `goes` from the files with those `names`, and from what the index and its lists say of them."""
    editable = (name for name in sorted(names) if not is_list(name) and _can_edit(draft, name))
    terms = {name: _take_out_of_note(draft, name, goes) for name in editable}

    def goes_from_a_list(each: Statement) -> bool:
        sums_it_up = each.about in terms and terms[each.about or ""].are_summed_up_by(hook_of(each))
        return sums_it_up or (each.file in names and goes(each))

    _edit_lists(draft, [*terms, *filter(is_list, names)], goes_from_a_list)


def take_note_out(draft: Draft, name: str) -> None:
    """Remove a note with its entries."""
    draft.file(name)  # this refuses a symlink
    draft.let_go(draft.read(name))
    draft.put(name, None)
    _edit_lists(draft, [name], lambda _: False)
