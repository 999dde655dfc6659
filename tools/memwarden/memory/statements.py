"""Statements: the sentences, list items, table rows and lines of code that memory is made of. `tree` finds them."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from itertools import groupby
from sys import intern
from typing import Literal, NamedTuple, Optional

from memwarden.base.errors import Usage
from memwarden.memory.terms import CJK, is_cjk

Kind = Literal["prose", "row", "code", "heading", "description"]
# What gives a statement its meaning: the keys of its headings, labels, lead-ins, parent items and table header, the
# outermost first. A file's title is not among them, since it changes freely.
Context = tuple[str, ...]

_SPACED_LETTER = rf"[^\W_{CJK}]"  # or digit, of a script that sets its words apart
_WORD = rf"{_SPACED_LETTER}+|(?:(?=[{CJK}])\w)+"  # not compiled until it is needed, which takes milliseconds
_KEY_WORD = re.compile(r"[^\W_]+")
_NO_ABBREVIATION = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bincl)(?<!\bapprox)(?<!\b[A-Z])"
_SENTENCE_END = re.compile(rf"""(?=[.!?]){_NO_ABBREVIATION}[.!?]["'”)*_]{{0,3}}\s+|[。！？]\s*""")
# Before a small letter, a full stop ends a sentence only after a whole word, as in "It is slow. npm is to blame."
_WHOLE_WORD = re.compile(r"(?<![\w.])[^\W\d_]{2,40}$|[`)]$|\w{2}\d$")
_ABBREVIATIONS = """
    abbr al allg alt apr aug avg bspw bzgl bzw ca co corp dec def dept ej env eq esp est etc evtl ex excl ext feb fig
    ggf inc inkl jan jul jun ltd mar max min misc no nov nr oct opt orig pp prev ref req resp sec sep sept sog std str
    temp usw ver vgl viz vol zzgl
"""
_SHORTENED = frozenset(_ABBREVIATIONS.split())
_EXPLAINS = r"(?i)\W*(?:why|how to apply)(?:\W{0,3}[:：]|\W*$)"  # the client has Claude write these
_BACKTICKS = re.compile(r"`+")
# Marks that change what is said: a one-letter flag, a number's sign, a comparison, C++ and C#, a tick and a cross.
_SIGNS = re.compile(
    r"(?=[-+#<>=!≤≥≠✅❌✓✗🚫])"
    r"(?:(?<![\w-])-[A-Za-z]\b|(?<![\w-])[-+](?=\d)|(?<= )[<>]=?(?= ?\d| )|[=!]=|(?<=\w)(?:\+\+|#(?!\w))|[≤≥≠✅❌✓✗🚫])"
)
_DESTINATION = re.compile(r"\]\([^()]{0,300}\.md(?:#[^()]{0,200})?\)")


class Statement(NamedTuple):
    file: str
    line: int
    text: str
    kind: Kind
    lines: tuple[int, int]  # the first and last of its paragraph, item or row
    about: Optional[str] = None  # in a list, the note that its entry points to
    under: str = ""  # the headings above it, a line for each
    context: Context = ()
    is_twin: bool = False  # it is lost, and the same words stood under another context too: only its place tells which

    @property
    def prose(self) -> str:
        """Its text without the destinations of links, which change whenever a note is renamed."""
        return _prose(self.text)

    @property
    def key(self) -> str:
        """What is the same for two statements that differ only in case, markup, and punctuation that is no sign."""
        return key_of(self.text)

    @property
    def place(self) -> tuple[str, Context]:
        return self.file, self.context

    @property
    def identity(self) -> str:
        """What a lost statement is known by: its key, and for a twin its place as well."""
        return twin_identity(self.key, *self.place) if self.is_twin else self.key

    def as_twin(self) -> "Statement":
        return self._replace(is_twin=True)


def twin_identity(key: str, file: str, context: Context) -> str:
    """Its first line is the key. The place is hashed, since a parent can be as long as a file."""
    return f"{key}\n{_hash_of_place(file, context)}"


@lru_cache(maxsize=1024)
def _hash_of_place(file: str, context: Context) -> str:
    return sha256(ascii([file, *context]).encode()).hexdigest()


def identities_of(statements: Iterable[Statement]) -> set[str]:
    """Return the identity of every lost statement that one of these would be."""
    identities: set[str] = set()
    for statement in statements:
        key = statement.key
        identities.update((key, twin_identity(key, statement.file, statement.context)))
    return identities


def explains(statement: Statement) -> bool:
    """Whether it opens a rule's Why, or its How to apply."""
    return statement.kind != "code" and bool(re.match(_EXPLAINS, statement.text))


def running_text(statements: Iterable[Statement]) -> str:
    """Return them with a line for each paragraph, item, row or line of code."""
    blocks = groupby(statements, lambda each: (each.file, each.lines))
    return "\n".join(" ".join(each.text for each in block) for _, block in blocks)


def _prose(text: str) -> str:
    return _DESTINATION.sub("]", text) if "](" in text else text


@lru_cache(maxsize=4096)  # the versions of a file share most of their statements
def key_of(text: str) -> str:
    prose = _prose(text)
    return intern(" ".join([*_KEY_WORD.findall(prose.casefold()), *_SIGNS.findall(prose)]))


def finder(given: str) -> Callable[[str], bool]:
    """Whether a text holds the `given` words in a row, whatever their case and markup. The last may be begun only."""
    words = re.findall(_WORD, given.casefold())
    if len("".join(words)) < (3 if given.isascii() else 2):
        raise Usage(f"{given!r} is too little to look for", hint="give some words of the statement")
    start = "" if is_cjk(words[0][0]) else rf"(?<!{_SPACED_LETTER})"
    end = rf"(?!{_SPACED_LETTER})" if words[-1][-1].isdigit() else ""  # port 80 is not port 8080
    pattern = start + re.escape(words[0])
    for before, word in zip(words, words[1:]):
        needs_a_space = not is_cjk(before[-1]) and not is_cjk(word[0])
        pattern += (r"[\W_]+" if needs_a_space else r"[\W_]*") + re.escape(word)
    search = re.compile(pattern + end).search
    return lambda text: bool(search(text.casefold()))


def code_spans(text: str) -> Iterator[range]:
    """A run of backticks opens one, which the next run of the same length closes."""
    runs = list(_BACKTICKS.finditer(text))
    closers: dict[int, int] = {}
    last_of_length: dict[int, int] = {}
    for number, run in enumerate(runs):
        if len(run[0]) in last_of_length:
            closers[last_of_length[len(run[0])]] = number
        last_of_length[len(run[0])] = number
    number = 0
    while number < len(runs):
        if number in closers:
            yield range(runs[number].start(), runs[closers[number]].end())
            number = closers[number]
        number += 1


def _goes_on(text: str, stop: re.Match[str]) -> bool:
    """Whether the sentence goes on after what looks like its end."""
    is_before_a_small_letter = "a" <= text[stop.end() : stop.end() + 1] <= "z"
    if not is_before_a_small_letter or stop[0][0] in "。！？":
        return False
    word = _WHOLE_WORD.search(text[max(0, stop.start() - 42) : stop.start()])
    return stop[0].strip() != "." or not word or word[0].lower() in _SHORTENED


def sentence_ends(text: str) -> list[int]:
    """Where each sentence of a paragraph ends, with the space after it. The last is the end of the text."""
    spans = code_spans(text) if "`" in text else iter(())
    span = next(spans, None)
    ends = []
    for stop in _SENTENCE_END.finditer(text):
        while span and span.stop <= stop.start():
            span = next(spans, None)
        is_in_code = span is not None and stop.start() in span
        if not is_in_code and not _goes_on(text, stop) and stop.end() < len(text):
            ends.append(stop.end())
    return [*ends, len(text)]
