"""Fill history from the client's transcripts. This writes in no store."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple
from zlib import crc32

from memwarden.backfill.versions import Replay, SavedRecord, TempFile, save_record
from memwarden.base.errors import cause
from memwarden.base.paths import tilde
from memwarden.base.records import Json, fields_of
from memwarden.base.state import private_directory
from memwarden.client.settings import Settings
from memwarden.client.slugs import slugs_of
from memwarden.client.transcripts import Reader, transcripts_in
from memwarden.history.cleaner import Purges
from memwarden.history.imports import changes_for, judge_changes, record_imported
from memwarden.history.records import DatedChange, ReadOffset
from memwarden.history.snapshots import take_snapshot
from memwarden.memory.file_names import is_note_name
from memwarden.memory.session_store import resolve
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_ignored, is_trusted, store_at
from memwarden.run import Run

# Which store a path in a transcript belongs to. A transcript can say anything, so no other path is accepted.


_USUAL = re.compile(r"(?s)(.*?)/(projects/[^/]+/memory|agent-memory(?:-local)?/[^/]+)/(.*)")
_REMEMBERED = 10_000  # paths


class StoreFile(NamedTuple):
    store: Store
    name: str


class Locator:
    def __init__(self, run: Run) -> None:
        self._config = run.config
        self._known = {store.path: store for store in run.stores(emptied=True)}
        self._bases = {home.memory_base for settings in run.all_settings for home in (settings.home, settings.named)}
        self._found: dict[str, StoreFile | None] = {}

    def _usual_store(self, base: str, folder: str) -> Store | None:
        """It may be gone, folder and all."""
        base, kind = os.path.realpath(base), "agent" if folder.startswith(AGENT_FOLDERS) else "project"
        if base in self._bases:
            return store_at(f"{base}/{folder}", kind, None, base)
        project, name = os.path.split(base)
        if kind == "agent" and name == ".claude" and os.path.isdir(project):
            store = store_at(f"{base}/{folder}", kind, project, project)
            return store if is_trusted(store) else None
        return None

    def _locate(self, path: str) -> StoreFile | None:
        if "\0" in path or os.path.normpath(path) != path or not path.startswith("/"):
            return None
        if (usual := _USUAL.fullmatch(path)) and (store := self._usual_store(usual[1], usual[2])):
            return StoreFile(self._known.get(store.path, store), usual[3])
        folder = os.path.dirname(path)
        while folder not in self._known and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        return StoreFile(self._known[folder], path[len(folder) + 1 :]) if folder in self._known else None

    def _is_ours_to_keep(self, store: Store, name: str) -> bool:
        """The text behind a symlink is never copied."""
        is_inside = is_note_name(name) and os.path.realpath(f"{store.path}/{name}") == f"{store.path}/{name}"
        return is_inside and not is_ignored(store, self._config)

    def find(self, path: str) -> StoreFile | None:
        if path not in self._found:
            if len(self._found) > _REMEMBERED:
                self._found.clear()
            found = self._locate(path)
            self._found[path] = found if found and self._is_ours_to_keep(*found) else None
        return self._found[path]


def with_projects(stores: Iterable[Store], start_folders: Iterable[str]) -> list[Store]:
    """Those of the stores that had only a slug, and for which a session's folder or one above it has that slug."""
    roots: dict[str, str] = {}
    for folder in start_folders:
        while os.path.isabs(folder) and folder != os.path.dirname(folder):
            roots |= dict.fromkeys(slugs_of(folder), folder)
            folder = os.path.dirname(folder)
    nameless = (store for store in stores if not store.project and store.folder_name in roots)
    return [store._replace(project=roots[store.folder_name or ""]) for store in nameless]


# Reading the transcripts into history.


class LostText(NamedTuple):
    file: str
    line: int
    text: str


class Backfilled(NamedTuple):
    store: Store
    versions: int
    inexact: int  # of those
    gone: list[str]  # files that are no longer in the store
    lost: list[LostText]  # the likeliest first
    unreachable: list[str]  # notes that the index once led to
    losses: list[int]  # the events to review, once it is applied

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner()


class Backfill(NamedTuple):
    transcripts: int
    bytes_read: int
    skipped_lines: int
    unreadable: list[str]
    stores: list[Backfilled]
    named: list[Store]  # those whose project has been learnt
    applied: bool


def _checksum(file: BinaryIO, offset: int) -> int:
    file.seek(start := max(0, offset - 256))
    return crc32(file.read(offset - start))


class _Scan:
    """What the transcripts hold beyond the offsets up to which they have been read."""

    def __init__(self, run: Run, temp: TempFile) -> None:
        self._run, self._temp, self._locator = run, temp, Locator(run)
        self._earlier = run.history.transcripts.offsets()
        self._folders = {home.folder: each for each in run.all_settings for home in (each.home, each.named)}
        self.offsets: dict[str, ReadOffset] = {}
        self.records: dict[Store, dict[str, list[SavedRecord]]] = {}
        self.start_folders: set[str] = set()
        self.unreadable: list[str] = []
        self.bytes_read = self.skipped_lines = 0

    def read(self, path: str, settings: Settings, place: str) -> None:
        def store_for(folder: str) -> str:
            return resolve(folder, settings).store.path

        with open(path, "rb", buffering=1 << 20) as file:
            earlier = self._earlier.get(path)
            earlier = (
                earlier if earlier and _checksum(file, earlier.offset) == earlier.checksum else ReadOffset(0, 0, {})
            )
            reader = Reader(path, lambda path: bool(self._locator.find(path)), store_for, earlier.offset)

            def progress(at: int) -> None:
                self._run.progress(f"reading transcript {place}, {(self.bytes_read + at - earlier.offset) >> 20:,} MiB")

            progress(earlier.offset)
            for record in reader.records(file, progress):
                if (found := self._locator.find(record.path)) and record.time <= time.time():
                    its = self.records.setdefault(found.store, {}).setdefault(found.name, [])
                    its.append(save_record(self._temp, record, earlier.seen))
            self.bytes_read += (has_grown := file.tell() - earlier.offset)
            self.offsets[path] = ReadOffset(reader.offset, _checksum(file, reader.offset), earlier.seen)
        self.skipped_lines += reader.skipped
        self.start_folders.update([reader.start_folder] if has_grown and reader.start_folder else [])

    def read_all(self) -> None:
        paths = {path: settings for folder, settings in self._folders.items() for path in transcripts_in(folder)}
        for number, path in enumerate(paths, 1):
            try:
                self.read(path, paths[path], f"{number:,} of {len(paths):,}")
            except OSError as error:
                self.unreadable.append(f"{tilde(path)}: {cause(error)}")


def _in_sight(run: Run, stores: list[Store], scan: _Scan) -> Iterator[Store]:
    """History must know what a store holds now, or all that it once held would seem to be gone."""
    for store in stores:
        with suppress(OSError):
            if take_snapshot(run.history, store, run.limits):
                yield store
                continue
        scan.unreadable.append(f"{store.label}: the store cannot be read")


def _fill(
    run: Run, store: Store, records: dict[str, list[SavedRecord]], temp: TempFile, purges: Purges, apply: bool
) -> Backfilled:
    history, changes = run.history, list[DatedChange]()
    for written_as, its in sorted(records.items()):
        name = purges.name_for(written_as)
        past = list(Replay(history, store, name, temp).versions(its, purges))
        changes += changes_for(history, store, name, past)
    imported, present = judge_changes(history, store, changes), history.snapshots.present(store)
    added = {
        (name, new): by.exact
        for by, (name, _, new) in changes
        if new and not history.snapshots.has_held(store, name, new.hash)
    }
    statements = (each.statement for each in imported.loss.statements.values() if not each.changed)
    return Backfilled(
        store,
        versions=len(added),
        inexact=sum(not is_exact for is_exact in added.values()),
        gone=sorted({name for name, _ in added} - present.keys()),
        lost=[LostText(each.file, each.line, each.text) for each in statements],
        unreachable=imported.loss.unreachable,
        losses=record_imported(history, store, imported, run.config.sensitivity) if apply else [],
    )


def _fill_history(run: Run, known: list[Store], scan: _Scan, temp: TempFile, apply: bool) -> Backfill:
    history = run.history
    named = {store.path: store for store in with_projects({*known, *scan.records}, scan.start_folders)}
    wanted = {*scan.records, *(each for each in known if each.path in named)}
    stores = list(_in_sight(run, sorted(wanted, key=str), scan))
    purges = Purges(history)
    filled = [_fill(run, store, scan.records.get(store, {}), temp, purges, apply) for store in stores]
    filled = [each._replace(store=named.get(each.store.path, each.store)) for each in filled if each.versions]
    if apply:
        for store in named.values():
            history.stores.save(history.stores.get(store)._replace(store=store))
        if scan.records.keys() <= set(stores):  # otherwise the next run must read the same again
            history.transcripts.keep(scan.offsets)
        history.retention.sweep()
        history.commit()
        for event in (event for each in filled for event in each.losses):
            history.events.write_diff(event)
            history.events.mark_shown([history.events.get(event)])
    else:
        history.roll_back()
    counts = (len(scan.offsets), scan.bytes_read, scan.skipped_lines)
    return Backfill(*counts, scan.unreadable, filled, sorted(named.values(), key=str), apply)


def backfill(run: Run, apply: bool) -> Backfill:
    """Find past versions in the transcripts, and with `apply` add them to history. This takes the lock."""
    run.find_limits()  # may run the client, so do it before locking
    with tempfile.TemporaryFile(dir=private_directory(run.config.state_dir)) as file:
        temp = TempFile(file)
        with run.locked():
            known = run.stores(emptied=True)
            scan = _Scan(run, temp)
        scan.read_all()  # with no lock, since hooks must not wait for this
        with run.locked():
            return _fill_history(run, known, scan, temp, apply)
