"""Put parts of earlier versions back into a file's text, where they stood. No present word is taken away.

Ancestors that are gone come too. A paragraph or a code block that still stands in part gets what it lacks.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memwarden.memory.lines import appended, line_end, split_lines
from memwarden.memory.outline import TOP, Outline, Part
from memwarden.memory.statements import sentences_as_written
from memwarden.restore.excerpts import Excerpt, lines_of_part
from memwarden.restore.positions import LeftOut, Present, family, places_of

_END = re.compile(r"""([.!?:。！？])["'”)*_]{0,3}[>\s]*$""")


class _Addition(NamedTuple):
    part: Part
    version: Outline
    lines: list[str]
    children: dict[object, _Addition]

    def flattened(self) -> Iterator[_Addition]:
        yield self
        yield from _in_order(self.children)


def _in_order(siblings: dict[object, _Addition]) -> Iterator[_Addition]:
    """Headings come last, or they would take in what follows them."""
    for each in sorted(siblings.values(), key=lambda each: each.part.kind == "heading"):
        yield from each.flattened()


def _gaps_in_code(now: list[str], then: list[str]) -> dict[int, list[str]] | None:
    """If a block has only lost lines, by position in it the lines that make it what it was."""
    gaps, at = dict[int, list[str]](), 1
    for line in then[1:-1]:
        if at < len(now) - 1 and line == now[at]:
            at += 1
        else:
            gaps.setdefault(at, []).append(line)
    return gaps if at == len(now) - 1 else None


def _ended(sentence: str, like: str) -> str:
    """One that has lost its full stop would run into the next."""
    if _END.search(sentence):
        return sentence.rstrip()
    earlier_end = _END.search(like)
    return sentence.rstrip() + (earlier_end[1] if earlier_end else ".")


def _with_sentences(now: list[tuple[str, str]], then: list[tuple[str, str]], wanted: Collection[str]) -> None:
    """Both are sentences as written, after their keys. Each wanted one goes in after the one that it followed."""
    places = {key: at for at, (key, _) in reversed(list(enumerate(now)))}
    runs: list[list[tuple[str, str]]] = [
        [],
        *([each] for each in now),
    ]  # each of those that stand, with what follows it
    at = next((places[key] for key, _ in then if key in places), len(now))
    for number, (key, text) in enumerate(then):
        if key in places:
            at = places[key] + 1
        elif key in wanted:
            if at == len(now):  # the space between the two belonged to the earlier one
                before, (last_key, last) = then[number - 1][1] if number else " ", runs[at][-1]
                runs[at][-1] = last_key, _ended(last, before) + before[len(before.rstrip("> \t\n")) :]
            is_run_together = at < len(now) and number == len(then) - 1 and text[-1:].isascii()
            runs[at].append((key, text + " " * is_run_together))
    now[:] = (each for run in runs for each in run)


def _sentences(lines: list[str], part: Part) -> list[tuple[str, str]]:
    keys = (each.key for each in part.statements)
    return list(zip(keys, sentences_as_written(lines[part.first : part.end])[1:]))


class _Additions:
    def __init__(self, present: Present) -> None:
        self._present = present
        self.in_code: dict[int, list[str]] = {}  # by position
        self.trees: dict[tuple[int, int], dict[object, _Addition]] = {}  # by position and present parent
        self._in_prose: dict[int, list[tuple[str, str]]] = {}  # by present part, the sentences that it is to have
        self._mended_code: set[int] = set()

    def _mends_code(self, number: int, version: Outline, part: Part) -> bool:
        """A line that has a newer value counts as standing."""
        present, then = self._present, lines_of_part(version, part, ())
        block = present.parts[number]
        standing = {each.key: present.lines[each.line - 1] for each in block.statements}
        for each in part.statements:
            at = each.line - 1 - part.first
            then[at] = standing.get(present.left_out.get(each.key) or "\0", then[at])
        gaps = _gaps_in_code(present.lines[block.first : block.end], then)
        if gaps is None or number in self._mended_code:
            return False
        self._mended_code.add(number)
        self.in_code |= {block.first + at: more for at, more in gaps.items()}
        return True

    def _mends(self, number: int, version: Outline, part: Part, wanted: Collection[str]) -> bool:
        """Whether the present part of that number takes in what the earlier `part` has lost."""
        if family(part) != "prose":
            return part.kind == "code" and self._mends_code(number, version, part)
        present = self._present
        now = self._in_prose.get(number) or _sentences(present.lines, present.parts[number])
        then = [(present.left_out.get(key) or key, text) for key, text in _sentences(version.lines, part)]
        if not {key for key, _ in now}.intersection(key for key, _ in then):  # it only took the other's place
            return False
        _with_sentences(self._in_prose.setdefault(number, now), then, wanted)
        return True

    def paragraphs(self) -> Iterator[tuple[Part, str]]:
        """The present ones that gain sentences, each with its new text."""
        for number, sentences in self._in_prose.items():
            part = self._present.parts[number]
            marker = sentences_as_written(self._present.lines[part.first : part.end])[0]
            yield part, (marker + "".join(text for _, text in sentences)).rstrip().removesuffix("\n>")

    def _lines(self, version: Outline, part: Part, wanted: Collection[str]) -> list[str]:
        keys, present = {each.key for each in part.statements}.difference(wanted), self._present
        return lines_of_part(version, part, [key for key in keys if key in present.keys or key in present.left_out])

    def add(self, excerpt: Excerpt) -> None:
        version, present = excerpt.version, self._present
        matches = present.matches(version)
        places = places_of(present, excerpt, matches)
        for number, wanted in excerpt.wanted.items():
            part = version.parts[number]
            if number in matches and self._mends(matches[number], version, part, wanted):
                continue
            gone = [number]
            while version.parts[gone[-1]].parent not in matches:
                gone.append(version.parts[gone[-1]].parent)
            top = version.parts[gone[-1]]
            parent = matches[top.parent]
            siblings = self.trees.setdefault((places.get(gone[-1], present.end_of(parent, top)), parent), {})
            for each in reversed(gone):
                part = version.parts[each]
                lines = self._lines(version, part, excerpt.wanted.get(each, ()))
                siblings = siblings.setdefault(tuple(lines), _Addition(part, version, lines, {})).children


def _runs_on(above: Part | None, line_above: str, addition: _Addition) -> bool:
    """Whether a part goes on the very next line after the one `above` it."""
    part, version = addition.part, addition.version
    if above is None:  # the line belongs to no part, as one that closes frontmatter
        return part.first > 0 and version.lines[part.first - 1] == line_above
    if part.kind == "row":
        return above.kind in ("header", "row")
    was_close = not version.follows_a_blank_line(part)
    stays_apart = part.kind in ("item", "code", "heading") or above.kind in ("heading", "code")
    opened_a_close_list = all(map(str.strip, version.lines[part.end : part.end + 1]))
    return (was_close and stays_apart) or (part.kind == above.kind == "item" and opened_a_close_list)


def as_text(excerpt: Excerpt, left_out: LeftOut | None = None) -> str:
    """The wanted parts under their ancestors, as they would come back into an empty file."""
    version, wanted = excerpt
    needed = sorted({each for number in wanted for each in (number, *version.ancestors(number))})
    renumbered = {number: at for at, number in enumerate(needed)} | {TOP: TOP}
    parts = [version.parts[number]._replace(parent=renumbered[version.parts[number].parent]) for number in needed]
    small = Excerpt(Outline(version.lines, parts), {renumbered[number]: keys for number, keys in wanted.items()})
    return with_excerpts("", "", [small], left_out)  # in time that does not grow with the rest of the version


def with_excerpts(name: str, text: str, excerpts: Sequence[Excerpt], left_out: LeftOut | None = None) -> str:
    """`text` with the wanted parts. Sentences beside the wanted ones come too, unless they are to be left out."""
    present = Present(name, text, left_out or {})
    additions = _Additions(present)
    for excerpt in excerpts:
        additions.add(excerpt)
    added, ending, starting = additions.in_code, {p.end: p for p in present.parts}, {p.first: p for p in present.parts}
    last: dict[int, Part] = {}
    for at, parent in sorted(additions.trees, key=lambda place: (place[0], -place[1])):  # the deepest parent first
        here = added.setdefault(at, [])
        for addition in _in_order(additions.trees[at, parent]):
            line_above = present.lines[at - 1] if at else ""
            is_under_text = bool(here or line_above.strip())
            needs_a_gap = is_under_text and not _runs_on(last.get(at, ending.get(at)), line_above, addition)
            here += [""] * needs_a_gap + addition.lines
            last[at] = addition.part
    for at, part in last.items():
        below = starting.get(at)
        continues_it = below and below.kind == part.kind and part.kind in ("item", "row")
        added[at] += [""] * (at < len(present.lines) and bool(present.lines[at].strip()) and not continues_it)
    lines, end = split_lines(text), line_end(text)
    for part, paragraph in additions.paragraphs():
        lines[part.first : part.end] = [paragraph.replace("\n", end) + end, *[""] * (part.end - part.first - 1)]
    at_the_end = added.pop(len(lines), [])
    for at, more in added.items():
        lines[at] = "".join(line + end for line in more) + lines[at]
    return appended("".join(lines), at_the_end)
