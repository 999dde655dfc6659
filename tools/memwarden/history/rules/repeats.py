"""Whether a statement says again what a forgotten one said. A correction must never be taken for that.

A repeat has the same words in the same order. Only its case, its markup, its articles, an opening such as "Note:" and
the word that it negates with may differ.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal, NamedTuple

from memwarden.memory.inline_entries import entries_on
from memwarden.memory.links import links_in, pointers_in, replaced
from memwarden.memory.statements import Statement, key_of
from memwarden.memory.terms import negations_in, terms_in

# Where a forgotten statement is kept out. Its note is the one that it stood in, or for an entry led to.
Scope = Literal["store", "note", "context"]
SCOPES: tuple[Scope, ...] = ("store", "note", "context")

_OPENING = re.compile(r"(?i)^\W*(?:(?:always|please|remember|note that|(?:note|important|rule)[*_]*:)\W+)+")
_ARTICLE = re.compile(r"(?<![\w/.-])(?:[Tt]he|[Aa]n|a|^A) (?=[\w`*\"'])")
_SPELLED_OUT = {"can't": "can not", "cannot": "can not", "won't": "will not", "don't": "not", "do not": "not"}
_CONTRACTION = re.compile(rf"\b(?:{'|'.join(_SPELLED_OUT)})\b|n't\b")


class Claim(NamedTuple):
    """A statement, and where it is kept out."""

    statement: Statement
    scope: Scope = "store"

    @property
    def place(self) -> str:
        """The same for two claims whose scope is the same note, or the same context."""
        if self.scope == "note":
            return f"in {note_of(self.statement)}\n"
        return f"under {' > '.join(self.statement.context)}\n" if self.scope == "context" else ""

    @property
    def hash(self) -> str:
        """What is recorded of it, and sent to other machines."""
        return sha256((self.place + self.statement.key).encode(errors="surrogateescape")).hexdigest()


def hash_of(statement: Statement) -> str:
    return Claim(statement).hash


def note_of(statement: Statement) -> str:
    return statement.about or statement.file


def is_a_summary(statement: Statement) -> bool:
    """Whether it is a note's description, or an entry for a note."""
    return statement.kind == "description" or bool(statement.about)


def by_entry(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Yield the statements, but in the place of a line that several entries share, each of those."""
    for statement in statements:
        text = statement.text
        entries = entries_on(text, links_in(text)) if statement.about and text.count("](") > 1 else []
        if len(entries) < 2:
            yield statement
            continue
        for link, start, end, _ in entries:
            yield statement._replace(text=text[start:end], about=link.target if link else statement.about)


def hook_of(summary: Statement) -> str:
    """Return what an entry says besides its links, or all of a description."""
    return replaced(summary.text, pointers_in(summary.text), lambda _: " ")


def with_words_replaced(text: str, statement: Statement, new: str) -> str:
    """Return `text` with `new` for the statement, however its words are spaced, or wrapped in a quote.

    With nothing in its place its line ends stay, so that all else stays on its line.
    """
    pattern = r"[\s>]+".join(map(re.escape, statement.text.split()))
    return re.sub(pattern, lambda found: new or "\n" * found[0].count("\n"), text, count=1)


def wording(text: str) -> str:
    """Return what is the same for a text and its repeats."""
    plain = _ARTICLE.sub("", _OPENING.sub("", text)).casefold().replace("’", "'")
    plain = _CONTRACTION.sub(lambda found: _SPELLED_OUT.get(found[0], " not"), plain)
    words = ("not" if negations_in(word) == [word] else word for word in key_of(plain).split())
    return " ".join(words)


def _wordings(statement: Statement) -> list[str]:
    """An entry can also say a thing in its hook alone, or in its link's label."""
    texts = [statement.text]
    if statement.about:
        texts += [hook_of(statement), *(link.label for link in pointers_in(statement.text))]
    return [each for each in map(wording, texts) if each]


def _wordings_kept_out(statement: Statement) -> list[str]:
    """A hook that is a single word, or only its note's name again, may well be written of a true note too."""
    has_its_own_hook = statement.about and says_more_than_a_name(hook_of(statement), statement.about)
    return [wording(statement.text), *([wording(hook_of(statement))] if has_its_own_hook else [])]


def says_more_than_a_name(summary: str, name: str) -> bool:
    return len(set(terms_in(summary)).difference(terms_in(name))) >= 2


def _is_written_alike(forgotten: Statement, other: Statement) -> bool:
    """What is struck out is withdrawn, and in code every mark counts."""
    if forgotten.kind == other.kind == "code":
        return forgotten.text.removeprefix("$ ") == other.text.removeprefix("$ ")
    return ("~~" in forgotten.text) == ("~~" in other.text)


class Forgotten:
    """Ask it with `in`."""

    def __init__(self, claims: Iterable[Claim], hashes: Iterable[str] = ()) -> None:
        """Of those forgotten on other machines only the `hashes` are known, so they count word for word."""
        self.claims, self.hashes = list(claims), set(hashes)
        self._by_wording: dict[str, list[Claim]] = {}
        for claim in self.claims:
            for words in filter(None, _wordings_kept_out(claim.statement)):
                self._by_wording.setdefault(words, []).append(claim)
        # A repeat must have the longest word of what it repeats.
        self._clues = {max(re.sub(r"\bnot\b", "", words).split(" "), key=len) for words in self._by_wording}

    @property
    def statements(self) -> list[Statement]:
        return [claim.statement for claim in self.claims]

    def __bool__(self) -> bool:
        return bool(self.claims or self.hashes)

    def __contains__(self, other: Statement) -> bool:
        return bool(self.repeated_by(other))

    def repeated_by(self, other: Statement) -> list[str]:
        """Return the hashes of the forgotten statements that `other` repeats."""
        if not self.may_be_in(other.text):
            return []
        alike = (claim for words in _wordings(other) for claim in self._by_wording.get(words, ()))
        found = [
            claim.hash
            for claim in alike
            if claim.place == Claim(other, claim.scope).place and _is_written_alike(claim.statement, other)
        ]
        if self.hashes and "~~" not in other.text:
            found += (hashed for scope in SCOPES if (hashed := Claim(other, scope).hash) in self.hashes)
        return found

    def may_be_in(self, text: str) -> bool:
        """Quicker than parsing it."""
        folded = text.casefold() if self._clues else ""
        return bool(self.hashes) or any(clue in folded for clue in self._clues)
