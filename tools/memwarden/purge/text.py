"""Plan to remove a text for good, wherever it stands in a store and in all of history. The rest of each line stays."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote, quote_plus

from memwarden.base.errors import Usage
from memwarden.base.files import decode, decode_saved, edited, encode, is_utf16, read_file
from memwarden.base.paths import tilde
from memwarden.history.cleaner import PURGED
from memwarden.history.plans import Draft, Plan
from memwarden.history.purge import HistoryPurge, PurgedText
from memwarden.history.records import SavedPlan, Version
from memwarden.history.repository import History
from memwarden.history.snapshots import take_snapshot
from memwarden.history.texts import text_of
from memwarden.memory.stores import Store
from memwarden.run import Run

# The files in a store's folder that are not notes, such as an editor's backups. No purge changes them.


def other_files(store: Store, notes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each one's name and text."""
    for folder, inside, names in os.walk(store.path):
        inside[:] = sorted(set(inside) - {".git"})
        for name in sorted(os.path.relpath(f"{folder}/{name}", store.path) for name in names):
            if name not in notes:
                with suppress(OSError):
                    yield name, decode_saved(read_file(f"{store.path}/{name}", follow=False))


# The forms in which a text that is to be purged may stand in a store.

_WORD = r"[^\W_]+"
_SHORTEST_DISTINCTIVE = 8  # letters and digits


class OtherSpelling(NamedTuple):
    how: str
    places: int  # in the names and the versions that hold it
    text: str | None  # only if the patch was asked for


def _literals(text: str) -> list[str]:
    """As it is, as it is quoted in frontmatter, as it stands in a link or a URL, and with Markdown's escapes."""
    spaced = " ".join(text.split())
    in_urls = [quote(encode(spaced)), quote(encode(spaced), safe=""), quote_plus(encode(spaced))]
    escaped = re.sub(r"[_*`|\[\]]", r"\\\g<0>", spaced)
    return list(dict.fromkeys([spaced, json.dumps(spaced, ensure_ascii=False)[1:-1], *in_urls, escaped]))


def _distinctive_words(text: str) -> list[str]:
    """Its words, if they give the text away in any letter case. One ordinary word does not, nor a part of a phrase."""
    words = re.findall(_WORD, text)
    is_a_code = all(any(map(test, text)) for test in (str.isalpha, str.isdigit))
    is_a_whole_phrase = len(words) > 1 and text[0].isalnum() and text[-1].isalnum()
    return words if len("".join(words)) >= _SHORTEST_DISTINCTIVE and (is_a_code or is_a_whole_phrase) else []


def _pattern_for(text: str) -> re.Pattern[str]:
    """The text, however it is wrapped or quoted; and its words as a note's name or title has them."""
    patterns = [r"\s[\s>]*".join(map(re.escape, each.split())) for each in _literals(text)]
    if words := _distinctive_words(text):
        joints = (
            rf"(?:{re.escape(joint)}|[*`]{{0,2}}(?:[-_]|[ \t]*\r?\n[ \t>]*| )[*`]{{0,2}})"
            for joint in re.split(_WORD, text)[1:-1]
        )
        spelt = "".join(word + joint for word, joint in zip(words, [*joints, ""]))
        patterns.append(rf"(?<![^\W_])(?i:{spelt})(?![^\W_])")
    return re.compile("|".join(patterns))


def _how_it_differs(found: str, text: str) -> str:
    if found in _literals(text):
        return "escaped, as in frontmatter or a link"
    case = "" if re.findall(_WORD, found) == re.findall(_WORD, text) else "in another letter case"
    punctuation = "" if found.lower() == text.lower() else "with other punctuation or none"
    return ", ".join(filter(None, [case, punctuation]))


# The purge itself.


_SHORTEST = 4  # characters


class TextPurge:
    """A file that has the text in its name is renamed, so the links to it still hold."""

    def __init__(self, run: Run, store: Store, text: str) -> None:
        if len(text.strip()) < _SHORTEST or text.strip() in PURGED:
            raise Usage(
                f"the text is too short to purge: it needs {_SHORTEST} characters", hint="give it on standard input"
            )
        self.store, self.text, self.pattern = store, text.strip(), _pattern_for(text.strip())
        self.history: History = run.history
        take_snapshot(self.history, store, run.limits)
        for other in (other for other in run.stores() if other.path != store.path):
            with suppress(OSError):
                take_snapshot(self.history, other, run.limits)
        self.draft = Draft(store)
        self._text_holding = cache(self._read_if_holding)

    def without_text(self, text: str) -> str:
        return self.pattern.sub(PURGED, text)

    def _without_text(self, data: bytes) -> bytes:
        return edited(data, self.without_text)

    def _read_if_holding(self, version: Version | None) -> str:
        """Empty unless the version holds the text. Each is searched once."""
        data = self.history.copies.read(version) if version and not version.is_link else None
        text = decode_saved(data) if data and is_utf16(data) else decode(data or b"")
        return text if self.pattern.search(text) else ""

    def _present_holders(self, store: Store) -> dict[str, bytes]:
        """By name, the hash of each file that holds the text now."""
        present = self.history.snapshots.present(store).items()
        return {name: version.hash for name, version in present if self._text_holding(version)}

    def _holding_versions(self) -> Iterator[tuple[Store, Version]]:
        """What another store holds now is left: its next snapshot would only bring it back."""
        for store in [self.store, *self._other_stores()]:
            held_now = set() if store == self.store else set(self._present_holders(store).values())
            versions = (each for each in self.history.snapshots.versions(store) if each.hash not in held_now)
            yield from ((store, version) for version in versions if self._text_holding(version))

    def other_spellings(self, with_text: bool) -> list[OtherSpelling]:
        texts = map(self._text_holding, {version for _, version in self._holding_versions()})
        names = (
            name for store in [self.store, *self._other_stores()] for name in self.history.snapshots.names_in_log(store)
        )
        found = (re.sub(r"\s[\s>]*", " ", each) for text in chain(texts, names) for each in self.pattern.findall(text))
        given = _literals(self.text)[0]
        counts = Counter(each for each in found if each != re.sub(r"\s[\s>]*", " ", given)).most_common()
        return [OtherSpelling(_how_it_differs(each, given), n, each if with_text else None) for each, n in counts]

    def _other_stores(self) -> list[Store]:
        return [known.store for known in self.history.stores.all() if known.store.path != self.store.path]

    @property
    def versions(self) -> int:
        return len({version.hash for _, version in self._holding_versions()})

    def is_found(self) -> bool:
        logs = (self.history.snapshots.names_in_log(store) for store in [self.store, *self._other_stores()])
        return bool(self.versions or self.proposals() or any(self._new_name(n) != n for log in logs for n in log))

    def _new_name(self, name: str) -> str:
        stem, suffix = os.path.splitext(name)
        return self.without_text(stem) + suffix

    def _present_renames(self) -> dict[str, str]:
        """None takes the name of another file."""
        present = self.history.snapshots.present(self.store)
        old_names = {self._new_name(name): name for name, version in present.items() if not version.is_link}
        return {old: new for new, old in old_names.items() if new not in present}

    def plan(self, title: str) -> Plan:
        draft, renames = self.draft.copy(), self._present_renames()
        for name in {*self._present_holders(self.store), *renames}:
            if file := draft.file(name):
                draft.let_go(draft.read(name))
                draft.put(name, None)
                draft.put(renames.get(name, name), file._replace(data=self._without_text(file.data)))
        draft.let_unlink(draft.cut_off())  # the text was in a link
        return draft.plan(title)._replace(keeps_dates=True)

    def _quotes_it(self, plan: SavedPlan) -> bool:
        said = [plan.title, plan.reason or "", *plan.remarks, *plan.conflicts, *(step.name for step in plan.steps)]
        written = (text_of(self.history, side) for _, old, new in plan.steps for side in (old, new))
        return any(map(self.pattern.search, said)) or any(map(self.pattern.search, written))

    def proposals(self) -> list[SavedPlan]:
        """Those of any store that hold the text."""
        return list(filter(self._quotes_it, self.history.plans.proposals()))

    def in_history(self) -> HistoryPurge:
        read, snapshots = self.history.copies.read, self.history.snapshots
        rewritten = {
            (store, each.hash): self._without_text(read(each) or b"") for store, each in self._holding_versions()
        }
        renamed: dict[tuple[Store, str], str] = {}
        for store in [self.store, *self._other_stores()]:
            past_names = {*snapshots.names_in_log(store), *self.history.pins.of(store)} - snapshots.present(
                store
            ).keys()
            renamed |= {(store, name): new for name in past_names if (new := self._new_name(name)) != name}
        text = PurgedText(
            _literals(self.text), _distinctive_words(self.text), self.without_text, renamed, self.proposals()
        )
        return HistoryPurge({}, rewritten, text)

    def earlier_lines(self) -> list[tuple[str, int]]:
        """Where it stands in files that no longer hold it: the lines of the last version of each that does."""
        found = []
        for store in [self.store, *self._other_stores()]:
            for name in sorted(self.history.snapshots.names_in_log(store).keys() - self._present_holders(store).keys()):
                sides = (side for _, (_, old, new) in self.history.snapshots.trail(store, name) for side in (new, old))
                text = next(filter(None, map(self._text_holding, sides)), "")
                numbers = {text.count("\n", 0, match.start()) + 1 for match in self.pattern.finditer(text)}
                folder = "" if store.path == self.store.path else f"{tilde(store.path)}/"
                found += [(folder + self._new_name(name), number) for number in sorted(numbers)]
        return found

    def not_reached(self) -> Iterator[str]:
        for store in self._other_stores():
            named = filter(self.pattern.search, self.history.snapshots.present(store))
            for name in map(self._new_name, dict.fromkeys([*self._present_holders(store), *named])):
                yield f"{tilde(store.path)}/{name}, in another store: run `{store.command('purge --text')}` too"
        present, renames = self.history.snapshots.present(self.store), self._present_renames()
        for name, version in present.items():
            if version.is_link and self.pattern.search(self.draft.read(name)):
                yield f"{self._new_name(name)}, which is a symlink"
            elif self._new_name(name) != name and name not in renames:
                yield f"the name of a file, which cannot become {self._new_name(name)}: rename it, and purge again"
        for store in (
            each for each in [self.store, *self._other_stores()] if self.pattern.search(f"{each.path}\0{each.project}")
        ):
            yield f"the path of {self.without_text(store.label)}, by which history knows that store"
        for name, text in other_files(self.store, present):
            if self.pattern.search(text):
                yield f"{self.without_text(name)}, which is not a note"
