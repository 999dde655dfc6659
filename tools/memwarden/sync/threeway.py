"""Merge what two machines have made of one file. git does it by lines; where that fails in a list, entries decide."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import Unusable
from memwarden.base.files import decode, encode, write_atomic
from memwarden.memory.differences import lines_of
from memwarden.memory.entries import Block, blocks_of
from memwarden.memory.index_text import Context, context_of, loose_blocks, render, with_blocks
from memwarden.memory.inline_entries import entries_on
from memwarden.memory.lines import ended, unpadded
from memwarden.memory.links import links_in, targets_in
from memwarden.memory.notes import body_start

MODIFIED = r"(?m)^[ \t]*modified: .*"
_MOST_COMPARISONS = 20_000
_MARKER = 61  # the length of git's conflict markers; no note has such a line
_MOST_CONFLICTS = 127  # git's exit status counts them


class Versions(NamedTuple):
    base: str  # the last that both sides had
    ours: str
    theirs: str


class Elsewhere(NamedTuple):
    """The entries that each side has in its other lists. One that is there was moved, and not removed."""

    ours: Collection[str]
    theirs: Collection[str]


class Merged(NamedTuple):
    text: str
    conflicts: int  # the entries that both sides changed, each in its own way
    blended: list[str]  # our entries that have given way to one with the changes of both sides


class _Entry(NamedTuple):
    context: Context
    text: str


def _hunks(versions: Versions) -> Iterator[Versions]:
    """git's merge, piece by piece. In a piece that is no conflict, all three are the merged text."""
    with TemporaryDirectory(prefix="memwarden-merge-") as folder:
        for name, text in versions._asdict().items():
            write_atomic(f"{folder}/{name}", encode(text), durable=False)
        flags = ("--stdout", "--diff3", f"--marker-size={_MARKER}")
        try:
            merged = decode(git.run(folder, "merge-file", *flags, "ours", "base", "theirs", worst=_MOST_CONFLICTS))
        except Unusable:  # to git, a file with a NUL in it is no text
            yield versions
            return
    pieces = re.split(
        rf"(?m)^(?:<{{{_MARKER}}} ours|\|{{{_MARKER}}} base|={{{_MARKER}}}|>{{{_MARKER}}} theirs)\r?\n", merged
    )
    for at in range(0, len(pieces), 4):
        yield Versions(*3 * [pieces[at]])
        if pieces[at + 1 :]:
            yield Versions(ours=pieces[at + 1], base=pieces[at + 2], theirs=pieces[at + 3])


def _joined(hunks: Iterable[Versions]) -> Versions:
    return Versions(*map("".join, zip(*hunks)))


def merged_lines(versions: Versions) -> str | None:
    """None if there is a conflict."""
    merged = _joined(_hunks(versions))
    return merged.ours if merged.ours == merged.theirs else None


def _holds_the_changes(text: str, base: str, other: str) -> bool:
    """Whether `text` has all the lines that `other` added, and none that it removed: someone has merged by hand."""
    has, had, others = lines_of(text), lines_of(base), lines_of(other)
    return bool(others - had) and others - had < has - had and not has & (had - others)


def merged_note(versions: Versions) -> str | None:
    """The client stamps each edit, so two stamps always differ. That is no conflict, and the later one stands."""
    heads = [text[: body_start(text)] for text in versions]
    latest = max((stamp for head in heads for stamp in re.findall(MODIFIED, head)), key=str.strip, default="")
    base, ours, theirs = (
        re.sub(MODIFIED, lambda _: latest, head) + text[len(head) :] for head, text in zip(heads, versions)
    )
    by_hand = (text for text, other in ((ours, theirs), (theirs, ours)) if _holds_the_changes(text, base, other))
    return merged_lines(Versions(base, ours, theirs)) or next(by_hand, None)


def _text_of(block: Block) -> str:
    return block.text.strip().replace("\r\n", "\n")


def entry_texts(text: str) -> set[str]:
    return set(map(_text_of, blocks_of(text[body_start(text) :])))


class _Side:
    def __init__(self, text: str) -> None:
        start = body_start(text) or int(text.startswith("\ufeff"))
        self.head, self.blocks = text[:start], blocks_of(text[start:])
        definitions = [number for number, block in enumerate(self.blocks) if block.kind == "definition"]
        self.numbers: dict[_Entry, list[int]] = {}
        for number in sorted({*loose_blocks(self.blocks), *definitions}):
            context = () if number in definitions else context_of(self.blocks, number)
            self.numbers.setdefault(_Entry(context, _text_of(self.blocks[number])), []).append(number)

    def rewrites(self, base: _Side, elsewhere: Collection[str]) -> dict[_Entry, _Entry]:
        """What each entry that this side has changed now is: it has the same note, the same start or like words."""
        gone = [entry for entry in base.numbers if entry not in self.numbers and entry.text not in elsewhere]
        new = {entry.text: entry for entry in self.numbers if entry not in base.numbers}
        found = {}
        by_subject = {_subject(text): text for text in new}
        following = dict(zip([None, *self.numbers], self.numbers))
        in_place_of = {entry: following.get(previous) for previous, entry in zip([None, *base.numbers], base.numbers)}
        is_affordable = len(gone) * len(new) <= _MOST_COMPARISONS
        for entry in gone:
            alike = [text for text in (entry.text, by_subject.get(_subject(entry.text), "")) if text in new]
            if not alike and is_affordable and not targets_in(entry.text):
                alike = get_close_matches(entry.text, [text for text in new if len(text) < 2000], 1, 0.7)
            if (
                not alike
                and (replacement := in_place_of[entry])
                and replacement.text in new
                and _opens_alike(replacement, entry)
            ):
                alike = [replacement.text]
            if alike:
                found[entry] = new.pop(alike[0])
        return found


def _opens_alike(one: _Entry, other: _Entry) -> bool:
    first_words = (re.findall(r"\w+", entry.text[:100])[:1] for entry in (one, other))
    return one.context == other.context and not targets_in(one.text + other.text) and operator.eq(*first_words)


class _SharedLine(NamedTuple):
    lead: str
    pointers: dict[str, str]  # by the note that each leads to
    divider: str  # empty if there is only one
    tail: str


def _as_shared_line(line: str) -> _SharedLine | None:
    """None unless it is one line of nothing but pointers, each to another note."""
    entries = entries_on(line, links_in(line)) if "\n" not in line.strip() else []
    pointers = {entry.link.target: line[entry.start : entry.end] for entry in entries if entry.link}
    if not entries or len(pointers) != len(entries):
        return None
    divider = line[entries[0].end : entries[1].start] if entries[1:] else ""
    return _SharedLine(line[: entries[0].start], pointers, divider, line[entries[-1].end :])


def _merged_shared_line(lines: Versions) -> str | None:
    """For a line of several pointers, of which each side has changed, added or removed others."""
    base, ours, theirs = map(_as_shared_line, lines)
    if not base or not ours or not theirs or len(ours.pointers) < 2 or base.lead != theirs.lead:
        return None
    merged: dict[str, str | None] = dict(ours.pointers)
    for note in base.pointers | theirs.pointers:
        was, our_text, their_text = (line.pointers.get(note) for line in (base, ours, theirs))
        if their_text == was:
            continue
        if our_text not in (was, their_text):
            return None
        merged[note] = their_text
    pointers = ours.divider.join(filter(None, merged.values()))
    return pointers and ours.lead + pointers + ours.tail


def _subject(text: str) -> str:
    first_line = text.partition("\n")[0]
    return next(iter(targets_in(first_line)), first_line)


class _EntryMerge:
    """Ours, with each of their changes made to it."""

    def __init__(self, versions: Versions, elsewhere: Elsewhere, theirs_win: bool) -> None:
        base, self.ours, self.theirs = map(_Side, versions)
        self.head = self.theirs.head if self.ours.head == base.head else self.ours.head
        self.elsewhere, self.theirs_win, self.conflicts = elsewhere, theirs_win, 0
        self.kept, self.blended = set(self.ours.numbers), list[str]()
        self.incoming = self.theirs.numbers.keys() - base.numbers.keys() - self.kept
        our_rewrites, their_rewrites = (
            self.ours.rewrites(base, elsewhere.ours),
            self.theirs.rewrites(base, elsewhere.theirs),
        )
        for old in (entry for entry in base.numbers if entry not in self.theirs.numbers):
            self._follow(old, old if old in self.kept else our_rewrites.get(old), their_rewrites.get(old))

    def _theirs_settles_it(self) -> bool:
        self.conflicts += 1
        return self.theirs_win

    def _follow(self, old: _Entry, ours: _Entry | None, theirs: _Entry | None) -> None:
        """`ours` and `theirs` are what each side has made of an entry that they have changed."""
        if ours and theirs and theirs in self.incoming:
            self._rewrite(old, ours, theirs)
        elif ours == old:
            self.kept.discard(old)
        elif ours and not theirs:
            they_removed_what_we_edited = ours.text != old.text and old.text not in self.elsewhere.theirs
            if they_removed_what_we_edited and self._theirs_settles_it():
                self.kept.discard(ours)
        elif theirs and not ours:
            we_removed_it = old.text not in self.elsewhere.ours
            if we_removed_it and (theirs.text == old.text or not self._theirs_settles_it()):
                self.incoming.discard(theirs)

    def _rewrite(self, old: _Entry, ours: _Entry, theirs: _Entry) -> None:
        texts = Versions(*(entry.text + "\n" for entry in (old, ours, theirs)))
        text = texts.theirs if ours.text == old.text else merged_lines(texts) or _merged_shared_line(texts)
        self.blended += [ours.text] if text and ours.text != old.text else []
        text = text or (texts.theirs if self._theirs_settles_it() else texts.ours)
        if text == texts.theirs and theirs.context != old.context:
            self.kept.discard(ours)
            return
        self.incoming.discard(theirs)
        number = self.ours.numbers[ours][0]
        block = self.ours.blocks[number]
        indent = block.text[: len(block.text) - len(block.text.lstrip())]
        self.ours.blocks[number] = block._replace(
            text=indent + text.replace("\n", "\r\n" if "\r\n" in block.text else "\n")
        )

    def text(self) -> str:
        kept = render(self.ours.blocks, [number for entry in self.kept for number in self.ours.numbers[entry]])
        body = with_blocks(
            kept, self.theirs.blocks, [number for entry in self.incoming for number in self.theirs.numbers[entry]]
        )
        return ended(self.head, "\n") + body if self.head.strip("\ufeff") else self.head + unpadded(body)


def merged_list(versions: Versions, elsewhere: Elsewhere, theirs_win: bool) -> Merged:
    """To git, changes that only touch are a conflict, as when both sides add to the end. Here they are not."""
    hunks = list(_hunks(versions))
    narrowed = _joined(hunks)
    if narrowed.ours == narrowed.theirs:
        return Merged(narrowed.ours, 0, [])
    before, after = (Counter(map(str.strip, each.base.split("\n"))) for each in (versions, narrowed))
    in_conflict = lines_of(*(text for hunk in hunks if hunk.ours != hunk.theirs for text in hunk))
    has_moved_a_line_in_conflict = in_conflict.intersection((before - after) + (after - before))
    merge = _EntryMerge(versions if has_moved_a_line_in_conflict else narrowed, elsewhere, theirs_win)
    return Merged(merge.text(), merge.conflicts, merge.blended)
