"""From what transcripts show of one file to its past versions."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple

from memwarden.base.files import MAX_FILE, decode, encode
from memwarden.client.edits import after_edit, with_line_ends
from memwarden.client.transcripts import EXACT, Edit, Text, TranscriptRecord
from memwarden.history.cleaner import Purges
from memwarden.history.imports import PastVersion
from memwarden.history.records import Author, Version, digest
from memwarden.history.repository import History
from memwarden.memory.differences import lines_of
from memwarden.memory.listing import is_list
from memwarden.memory.stores import Store

_HALF_A_PAIR = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # the other surrogates stand for bytes that are not UTF-8
_RECENT = 20  # versions in which one that a session saw is looked for


class TempFile:
    """Values in a file that has no name, since all the texts of a year would not fit in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, value: object) -> int:
        offset = self._file.seek(0, 2)
        self._file.write(json.dumps(value).encode() + b"\n")
        return offset

    def get(self, offset: int) -> Any:
        self._file.seek(offset)
        return json.loads(self._file.readline())


class SavedRecord(NamedTuple):
    time: float
    place: int  # in the temporary file
    is_an_edit: bool
    is_a_copy: bool
    author: Author
    seen: dict[str, str]  # that of its transcript's `ReadOffset`


def save_record(temp: TempFile, record: TranscriptRecord, seen: dict[str, str]) -> SavedRecord:
    author = Author(record.session or "unknown", record.agent, certain=record.wrote)
    is_a_copy = isinstance(record.shows, Text) and record.shows.extent == "copied"
    return SavedRecord(record.time, temp.put(record.shows), isinstance(record.shows, Edit), is_a_copy, author, seen)


def _as_read(text: str) -> str:
    return text.replace("\r\n", "\n")


def _key(text: str) -> str:
    """It is the same for a file and for what reading it shows."""
    shown = _as_read(text).removeprefix("\ufeff").replace("\ufffd", "?")  # as a byte that is not UTF-8 is encoded next
    return digest(shown.encode("utf-8", "replace")).hex()


class Replay:
    def __init__(self, history: History, store: Store, name: str, temp: TempFile) -> None:
        self._history, self._store, self._name, self._temp = history, store, name, temp
        self._path_hash, self._trail = (
            digest(encode(f"{store.path}/{name}")).hex(),
            list(history.snapshots.trail(store, name)),
        )
        self._last: Text | None = None  # as the transcripts so far have shown it, with its own line ends
        self._copies: dict[str, int] = {}  # by key, where each text from the client's file history is in `temp`

    def _held(self, moment: float) -> Iterator[str]:
        """What history holds, the nearest in time first."""
        nearest = sorted(
            self._trail, key=lambda dated: (dated.snapshot.time > moment, abs(dated.snapshot.time - moment))
        )
        versions = (new for snapshot, (_, _, new) in nearest if new and snapshot.exact and not new.is_link)
        return (decode(self._history.copies.read(version) or b"") for version in islice(versions, _RECENT))

    def _before(self, each: SavedRecord) -> Text | None:
        """An edit is exact only on a text that its own session had seen whole."""
        seen = each.seen.get(self._path_hash)
        if self._last and self._last.extent in EXACT and _key(self._last.text) == seen:
            return Text(_as_read(self._last.text), "read")
        if held := seen and next((text for text in self._held(each.time) if _key(text) == seen), None):
            return Text(_as_read(held), "read")
        guess = self._last.text if self._last else next(self._held(each.time), None)
        return None if guess is None else Text(_as_read(guess), "about")

    def _as_on_disk(self, shown: Text, moment: float, edit: Edit | None) -> Text:
        """Reading a file shows neither its CRLF nor its byte order mark, but an earlier version may."""
        if shown.extent in ("written", "copied"):
            return shown
        if shown.extent == "read" and (copied := self._copies.get(_key(shown.text))) is not None:
            return Text(*self._temp.get(copied))
        earlier = self._last.text if self._last else next(self._held(moment), "")
        if _key(earlier) == _key(shown.text) and (earlier.startswith("\ufeff") or shown.text[:1] != "\ufeff"):
            return shown._replace(text=earlier)
        return with_line_ends(shown._replace(text=_as_read(shown.text)), earlier, edit)

    def _text_after(self, each: SavedRecord) -> Text:
        saved = self._temp.get(each.place)
        edit = Edit(*saved) if each.is_an_edit else None
        if edit and edit.is_stale:
            each.seen.pop(self._path_hash, None)
        shown = (
            after_edit(self._before(each), edit, may_be_stamped=self._store.kind != "agent") if edit else Text(*saved)
        )
        text = self._as_on_disk(shown, each.time, edit)
        if text.extent in EXACT:
            each.seen[self._path_hash], self._last = _key(text.text), text
        elif each.author.certain:
            each.seen.pop(self._path_hash, None)
            self._last = text if text.extent == "about" else None
        elif not (self._last and lines_of(self._last.text) >= lines_of(text.text)):  # it has changed unseen
            each.seen.pop(self._path_hash, None)
            self._last = text if text.extent == "about" else self._last
        return text

    def versions(self, records: Iterable[SavedRecord], purges: Purges) -> Iterator[PastVersion]:
        """Their copies are put in history. One that is not exact counts only if it has a line that no other has."""
        found: list[tuple[SavedRecord, bool, int]] = []
        lines = lines_of(*self._held(0), *self._held(float("inf")))
        records = sorted(records, key=lambda each: (each.time, each.place))
        self._copies = {_key(self._temp.get(each.place)[0]): each.place for each in records if each.is_a_copy}
        for each in records:
            with suppress(LookupError, TypeError, AttributeError):  # a diff that makes no sense
                text, extent = self._text_after(each)
                data = purges.cleaned(self._store, self._name, each.time, encode(_HALF_A_PAIR.sub("?", text)))
                if data is None and not is_list(self._name):  # it was purged, perhaps under a later name
                    found.clear()
                if extent == "part" and purges.may_hold_part_of_a_text(each.time):
                    continue
                if data is not None and len(data) <= MAX_FILE:
                    found.append((each, is_exact := extent in EXACT, self._temp.put(decode(data))))
                    lines |= lines_of(decode(data)) if is_exact else set()
        for each, is_exact, place in found:
            text = self._temp.get(place)
            if is_exact or not lines_of(text) <= lines:
                lines |= set() if is_exact else lines_of(text)
                copy = self._history.copies.keep(text.encode("utf-8", "surrogateescape"))
                if each.author.certain and not self._history.copies.date(self._store, Version(copy, 0)):
                    self._history.copies.note_date(self._store, Version(copy, 0), each.time)
                yield PastVersion(each.time, copy, is_exact, each.author)
