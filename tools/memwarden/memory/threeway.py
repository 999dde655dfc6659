"""Merge what two machines have made of one file. git does it by lines; where that fails in a list, entries decide."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from tempfile import TemporaryDirectory
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.files import decode, encode, write_atomic
from memwarden.memory.arranging import Context, context_of, graft, loose_blocks, render
from memwarden.memory.entries import Block, blocks_of
from memwarden.memory.lines import ended, unpadded
from memwarden.memory.links import targets_in
from memwarden.memory.statements import body_start

MODIFIED = r"(?m)^[ \t]*modified: .*"
_MOST_COMPARISONS = 20_000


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


class _Entry(NamedTuple):
    context: Context
    text: str


def merged_lines(versions: Versions) -> str | None:
    """None if there is a conflict."""
    with TemporaryDirectory(prefix="memwarden-merge-") as folder:
        for name, text in versions._asdict().items():
            write_atomic(f"{folder}/{name}", encode(text), durable=False)
        merged = git.ask(folder, "merge-file", "--stdout", "ours", "base", "theirs")
    return None if merged is None else decode(merged)


def merged_note(versions: Versions) -> str | None:
    """The client stamps each edit, so two stamps always differ. That is no conflict, and the later one stands."""
    heads = [text[: body_start(text)] for text in versions]
    latest = max((stamp for head in heads for stamp in re.findall(MODIFIED, head)), key=str.strip, default="")
    stamped = (
        re.sub(MODIFIED, lambda _: latest, text[:end]) + text[end:] for text in versions for end in [body_start(text)]
    )
    return merged_lines(Versions(*stamped))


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

    def rewrites(self, base: "_Side", elsewhere: Collection[str]) -> dict[_Entry, _Entry]:
        """What each entry that this side has changed now is: it has the same note, the same start or like words."""
        gone = [entry for entry in base.numbers if entry not in self.numbers and entry.text not in elsewhere]
        new = {entry.text: entry for entry in self.numbers if entry not in base.numbers}
        found = {}
        by_subject = {_subject(text): text for text in new}
        is_affordable = len(gone) * len(new) <= _MOST_COMPARISONS
        for entry in gone:
            alike = [text for text in (entry.text, by_subject.get(_subject(entry.text), "")) if text in new]
            if not alike and is_affordable and not targets_in(entry.text):
                alike = get_close_matches(entry.text, [text for text in new if len(text) < 2000], 1, 0.7)
            if alike:
                found[entry] = new.pop(alike[0])
        return found


def _subject(text: str) -> str:
    first_line = text.partition("\n")[0]
    return next(iter(targets_in(first_line)), first_line)


class _EntryMerge:
    """Ours, with each of their changes made to it."""

    def __init__(self, versions: Versions, elsewhere: Elsewhere, theirs_win: bool) -> None:
        base, self.ours, self.theirs = map(_Side, versions)
        self.elsewhere, self.theirs_win, self.conflicts = elsewhere, theirs_win, 0
        self.kept = set(self.ours.numbers)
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
        text = texts.theirs if ours.text == old.text else merged_lines(texts)
        text = text or (texts.theirs if self._theirs_settles_it() else texts.ours)
        if text == texts.theirs and theirs.context != old.context:
            self.kept.discard(ours)
            return
        self.incoming.discard(theirs)
        block = self.ours.blocks[number := self.ours.numbers[ours][0]]
        indent = block.text[: len(block.text) - len(block.text.lstrip())]
        self.ours.blocks[number] = block._replace(
            text=indent + text.replace("\n", "\r\n" if "\r\n" in block.text else "\n")
        )

    def text(self) -> str:
        kept = render(self.ours.blocks, [number for entry in self.kept for number in self.ours.numbers[entry]])
        body = graft(
            kept, self.theirs.blocks, [number for entry in self.incoming for number in self.theirs.numbers[entry]]
        )
        head = self.ours.head if self.ours.blocks or self.ours.head else self.theirs.head
        return ended(head, "\n") + body if head.strip("\ufeff") else head + unpadded(body)


def merged_list(versions: Versions, elsewhere: Elsewhere, theirs_win: bool) -> Merged:
    """To git, changes that only touch are a conflict, as when both sides add to the end. Here they are not."""
    if (text := merged_lines(versions)) is not None:
        return Merged(text, 0)
    merge = _EntryMerge(versions, elsewhere, theirs_win)
    return Merged(merge.text(), merge.conflicts)
