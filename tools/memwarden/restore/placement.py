"""Put parts of earlier versions back into a file's text, where they stood. No present word is taken away.

A part goes under its parent, after the nearest earlier sibling that still stands. If none stands, it goes first if it
stood first, and else last. Ancestors that are gone come with it.
A paragraph or a code block that still stands in part gets what it lacks.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from memwarden.memory.lines import appended, line_end, split_lines
from memwarden.memory.outline import TOP, Outline, Part, outline
from memwarden.memory.statements import sentences_as_written
from memwarden.restore.excerpts import Excerpt, lines_of_part

Matches = dict[int, int]  # for each part of an earlier version that still stands, its number in the present text
LeftOut = Mapping[str, str]  # by key, the statements that must not come back; with the key of a newer value, if any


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


def _family(part: Part) -> str:
    return "prose" if part.kind in ("item", "paragraph") else part.kind


class _Present:
    """The text that things are put into."""

    def __init__(self, name: str, text: str, left_out: LeftOut) -> None:
        self.left_out = left_out
        self.lines, self.parts = outline(name, text)
        self.keys = {each.key for part in self.parts for each in part.statements}
        self.ends = {TOP: len(self.lines)}  # by part, where its last descendant ends
        self.first_headings: dict[int, int] = {}  # by part, the first heading under it
        self.own_starts: dict[int, int] = {}  # by part, where the first child that is no heading starts
        self.own_ends: dict[int, int] = {}  # by part, where it ends without its subheadings
        self.holders: dict[tuple[str, str], dict[int, int]] = {}  # by family and key, then by parent, the first part
        for number, part in reversed(list(enumerate(self.parts))):
            self.ends.setdefault(part.parent, self.ends.setdefault(number, part.end))
            if part.kind == "heading":
                self.first_headings[part.parent] = number
            else:
                self.own_starts[part.parent] = part.first
                self.own_ends.setdefault(part.parent, self.ends[number])
            for statement in part.statements:
                self.holders.setdefault((_family(part), statement.key), {})[part.parent] = number

    def _find(self, part: Part, parent: int | None) -> int | None:
        """Words that stand in several places, such as a usual heading, count only under the same parent."""
        keys = (self.left_out.get(each.key) or each.key for each in part.statements)
        places = [self.holders.get((_family(part), key), {}) for key in keys if key]
        under_its_parent = (each[parent] for each in places if parent is not None and parent in each)
        only_once = (number for each in places if len(each) == 1 for number in each.values())
        return next(under_its_parent, next(only_once, None))

    def matches(self, version: Outline) -> Matches:
        found, taken = {TOP: TOP}, {TOP}
        for is_strict in (True, False):  # a part that stands under its own parent has the first claim
            for number, part in enumerate(version.parts):
                now = None if number in found else self._find(part, found.get(part.parent))
                if now is not None and (
                    self.parts[now].parent == found.get(part.parent) if is_strict else now not in taken
                ):
                    found[number] = now
                    taken.add(now)
        for number, part in reversed(list(enumerate(version.parts))):  # a parent that was only reworded
            parent = self.parts[found[number]].parent if number in found else TOP
            is_new_text = part.parent not in found and parent not in taken
            if is_new_text and self.parts[parent].kind == version.parts[part.parent].kind:
                found[part.parent] = parent
                taken.add(parent)
        return found

    def end_of(self, parent: int, part: Part) -> int:
        """Where a last child goes."""
        if part.kind == "heading" or parent not in self.first_headings:
            return self.ends[parent]
        first = self.first_headings[parent]
        is_a_title = parent == TOP and first == 0 and self.parts[first].depth == 1
        if is_a_title:
            return self.end_of(first, part)
        return self.own_ends.get(parent, self.parts[first].first if parent == TOP else self.parts[parent].end)


def _places(present: _Present, version: Outline, matches: Matches) -> dict[int, int]:
    """For the parts that have a sibling in place, how many of the present lines come before them."""
    places: dict[int, int] = {}
    for is_forwards in (False, True):
        nearest: dict[tuple[int, bool], int] = {}
        for number, part in list(enumerate(version.parts))[:: 1 if is_forwards else -1]:
            siblings, now = (part.parent, part.kind == "heading"), matches.get(number)
            if now is not None and present.parts[now].parent == matches.get(part.parent):
                nearest[siblings] = present.ends[now] if is_forwards else present.parts[now].first
            if siblings in nearest:
                places[number] = nearest[siblings]
    return places


def _opening_places(present: _Present, excerpt: Excerpt, matches: Matches) -> dict[int, int]:
    """The same for those that stood before every sibling that is not wanted, and so may stand in other words."""
    parts = excerpt.version.parts
    returning = {each for number in excerpt.wanted for each in (number, *excerpt.version.ancestors(number))}
    first_other: dict[int, int] = {}  # by parent
    for number, part in enumerate(parts):
        if number not in returning and part.kind != "heading":
            first_other.setdefault(part.parent, number)
    opening = (number for number in returning if number < first_other.get(parts[number].parent, 0))
    parents = {number: matches.get(parts[number].parent) for number in opening}
    return {number: present.own_starts[parent] for number, parent in parents.items() if parent in present.own_starts}


def _gaps_in_code(now: list[str], then: list[str]) -> dict[int, list[str]] | None:
    """If a block has only lost lines, by position in it the lines that make it what it was."""
    gaps, at = dict[int, list[str]](), 1
    for line in then[1:-1]:
        if at < len(now) - 1 and line == now[at]:
            at += 1
        else:
            gaps.setdefault(at, []).append(line)
    return gaps if at == len(now) - 1 else None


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
                runs[at][-1] = last_key, last.rstrip() + before[len(before.rstrip("> \t\n")) :]
            is_run_together = at < len(now) and number == len(then) - 1 and text[-1:].isascii()
            runs[at].append((key, text + " " * is_run_together))
    now[:] = (each for run in runs for each in run)


def _sentences(lines: list[str], part: Part) -> list[tuple[str, str]]:
    keys = (each.key for each in part.statements)
    return list(zip(keys, sentences_as_written(lines[part.first : part.end])[1:]))


class _Additions:
    def __init__(self, present: _Present) -> None:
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
        if _family(part) != "prose":
            return part.kind == "code" and self._mends_code(number, version, part)
        present = self._present
        now = self._in_prose.setdefault(number, _sentences(present.lines, present.parts[number]))
        then = [(present.left_out.get(key) or key, text) for key, text in _sentences(version.lines, part)]
        _with_sentences(now, then, wanted)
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
        places = _opening_places(present, excerpt, matches) | _places(present, version, matches)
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


def _runs_on(above: Part | None, addition: _Addition) -> bool:
    """Whether a part goes on the very next line after the one `above` it."""
    part, version = addition.part, addition.version
    if above is None or part.kind == "row":
        return above is not None and above.kind in ("header", "row")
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
    present = _Present(name, text, left_out or {})
    additions = _Additions(present)
    for excerpt in excerpts:
        additions.add(excerpt)
    added, ending, starting = additions.in_code, {p.end: p for p in present.parts}, {p.first: p for p in present.parts}
    last: dict[int, Part] = {}
    for at, parent in sorted(additions.trees, key=lambda place: (place[0], -place[1])):  # the deepest parent first
        here = added.setdefault(at, [])
        for addition in _in_order(additions.trees[at, parent]):
            is_under_text = bool(here or (at and present.lines[at - 1].strip()))
            here += [""] * (is_under_text and not _runs_on(last.get(at, ending.get(at)), addition)) + addition.lines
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
