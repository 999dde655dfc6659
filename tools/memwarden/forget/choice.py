"""Which statements some words name. Where that is not clear, or they cannot go alone, more words are asked for."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from itertools import combinations

from memwarden.base.errors import NotFound, Usage
from memwarden.base.words import count, shortened, some
from memwarden.history.plans import Draft
from memwarden.history.rules.repeats import Claim, by_entry, hook_of, is_a_summary, note_of, wording
from memwarden.index.dependence import Going, needed_statements, terms_of_all
from memwarden.memory.listing import is_list
from memwarden.memory.statements import Statement, finder, key_of
from memwarden.memory.terms import negations_in, terms_in
from memwarden.memory.tree import Tree, statements_in

_MOST = 10  # different statements; TEXT that more of them hold names a topic, and not a mistake
_VARIANT = 0.7  # a statement of which another has this share of the terms may be its correction, or a narrower one
_RESTATES = 0.5  # the share of a summary's terms that the sentence which it sums up has


def quoted(statement: Statement) -> str:
    """Return a statement for a message, with its place and its nearest context."""
    under = f", under “{shortened(statement.context[-1], 40)}”" if statement.context else ""
    return f"“{shortened(statement.text, 100)}” ({statement.file}:{statement.line}{under})"


def holding(draft: Draft, text: str) -> list[Statement]:
    """Return the statements that hold the words; or if the text runs over several, the whole of each that it has."""
    holds, given = finder(text), {each.key for each in statements_in("", text)}
    if "\n" in text:  # the lines of a block of code may come without their fence
        given |= set(map(key_of, text.split("\n")))
    found = []
    for name in sorted(draft.names()):
        if holds(whole := draft.read(name)):
            for statement in statements_in(name, whole):
                is_given = len(given) > 1 and statement.key in given
                if is_given or holds(statement.text):
                    found += [each for each in by_entry([statement]) if holds(each.text)] or [statement]
    return [each for each in found if each.key and (holds(each.prose) or each.key in given)]


def _under_a_context(draft: Draft, text: str) -> Iterator[Statement]:
    """For "CONTEXT: WORDS", yield the statements that hold the words and stand under that context."""
    for colon in (at for at, character in enumerate(text) if character in ":："):
        context, words = key_of(text[:colon]), text[colon + 1 :]
        if context and len(key_of(words)) > 2:
            found = _whole_if_any(holding(draft, words), words)
            yield from (each for each in found if f" {context} " in f" {' '.join(each.context)} ")


def _whole_if_any(found: list[Statement], text: str) -> list[Statement]:
    """If the text is a whole statement, a longer one that has its words is another statement."""
    whole = [each for each in found if wording(each.text) == wording(text)]
    as_typed = [each for each in whole if each.kind == "code" and each.text == " ".join(text.split())]
    if as_typed:
        return [each for each in whole if each.kind != "code" or each in as_typed]
    return whole if any(each.kind != "heading" and not is_a_summary(each) for each in whole) else found


def _may_disagree(one: Statement, other: Statement) -> bool:
    if wording(one.text) == wording(other.text):
        return one.kind == other.kind == "code" and one.text != other.text
    if bool(negations_in(one.prose)) != bool(negations_in(other.prose)):
        return True
    fewer, more = sorted((terms_of_all([one]), terms_of_all([other])), key=len)
    return len(fewer & more) >= _VARIANT * len(fewer) > 1


def _check_they_agree(found: Sequence[Statement], text: str) -> None:
    """Several may go at once, unless one may be the correction of another, or a narrower statement that is true."""
    in_bodies = {each.file for each in found if not is_a_summary(each)}
    own = [each for each in found if not is_a_summary(each) or note_of(each) not in in_bodies]
    if (amount := len({each.key for each in own})) > _MOST:
        files = some(list(dict.fromkeys(each.file for each in own)))
        raise Usage(f"{count(amount, 'statement')} hold that text, in {files}", hint="give more of its words")
    holds = finder(text)
    different = {each.text: each for each in own if each.kind != "heading" and holds(each.prose)}
    for one, other in combinations(different.values(), 2):
        are_of_one_note = note_of(one) == note_of(other) and is_a_summary(one)
        if not are_of_one_note and _may_disagree(one, other):
            message = f"statements that differ hold that text: {quoted(one)} and {quoted(other)}"
            raise Usage(message, hint="give more words of the one that is wrong, or all of them")


def _check_for_twins(found: Sequence[Statement]) -> None:
    """The same words under two headings of one note are two statements, of which one may be true."""
    first: dict[tuple[str, str], Statement] = {}
    for other in (each for each in found if each.context and not is_a_summary(each)):
        one = first.setdefault((other.file, wording(other.text)), other)
        if parting := next((ours for ours, theirs in zip(one.context, other.context) if ours != theirs), None):
            example = shlex.quote(f"{parting}: {one.text}")
            message = f"those words are two statements: {quoted(one)} and {quoted(other)}"
            raise Usage(message, hint=f"say which, by what it stands under: memwarden forget {example}")


def _check_summary(draft: Draft, summary: Statement) -> None:
    """A description or an entry is not forgotten alone while its note goes on saying the same."""
    name, terms = note_of(summary), set(terms_in(hook_of(summary)))
    body = [each for each in statements_in(name, draft.read(name)) if each.kind == "prose" and not is_list(name)]
    closest = max(body, key=lambda each: len(terms & terms_of_all([each])), default=None)
    if not closest or wording(closest.text) == wording(hook_of(summary)):
        return
    shared = terms & terms_of_all([closest])
    has_another_number = any(not term.isalpha() for term in terms - shared)
    if shared and len(shared) >= _RESTATES * len(terms) and not has_another_number:
        message = f"{quoted(summary)} only sums up {quoted(closest)}, which would stay"
        hint = f"give that statement's words, or the name {name}; if only the summary is wrong, reword it"
        raise Usage(message, hint)


def is_brief(statement: Statement) -> bool:
    """Whether it means too little by itself to be kept out of other notes, such as "Yes" or `cd app`."""
    return len(terms_of_all([statement])) < (3 if statement.kind == "code" else 2)


def named_by(draft: Draft, text: str, *, is_whole: bool) -> list[Claim]:
    """Return the statements that the text names. If it `is_whole`, no longer statement is among them."""
    found = _whole_if_any(holding(draft, text), text)
    if is_whole:
        found = [each for each in found if each.key in key_of(text)]
    has_a_context = not found and not is_whole
    if has_a_context:
        found = list(dict.fromkeys(_under_a_context(draft, text)))
    if not found:
        hint = "give its words in a row, as they stand; `memwarden search` finds them"
        raise NotFound(f"no statement in {draft.store.label} holds that text", hint)
    _check_they_agree(found, text.rpartition(":")[2] if has_a_context else text)
    _check_for_twins(found)
    if all(map(is_a_summary, found)):
        for summary in found:
            _check_summary(draft, summary)
    if has_a_context:
        return [Claim(each, "context") for each in found]
    return [Claim(each, "note" if is_brief(each) else "store") for each in found]


def check_they_can_go(tree: Tree, going: Going) -> bool:
    """Refuse if a line that stays needs one of them. Returns whether an item goes whose children can do without it."""
    needed = needed_statements(tree, {each for each in going if not each.about})
    for statement, part in needed.items():
        is_a_finished_item = part.kind == "item" and statement.text.rstrip("*_`)\"'”")[-1:] in ".!。！"
        if not is_a_finished_item:
            hint = f"give the words of those lines too, or forget them first; or reword it in {tree.file}"
            raise Usage(f"{quoted(statement)} gives other lines their meaning, so it cannot go alone", hint)
    return bool(needed)
