"""Write an archive: a zip file of a manifest, each store's files as they are, and a copy of the history."""

import hashlib
import json
import os
import re
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

from memwarden.base.errors import Unusable, Usage, cause
from memwarden.base.files import MAX_FILE, write_atomic
from memwarden.base.paths import home, tilde
from memwarden.base.records import Json, fields_of, from_fields, to_json
from memwarden.base.statefiles import DATABASE, UNPACKED
from memwarden.client.homes import ClientHome
from memwarden.history.imports import save_copy
from memwarden.history.snapshots import take_snapshot
from memwarden.memory.file_names import is_file_name
from memwarden.memory.listing import Listing
from memwarden.memory.stores import KINDS, Store
from memwarden.plans.apply import finish_interrupted
from memwarden.run import Run

FORMAT = 1
MANIFEST, HISTORY = "memwarden.json", "history.sqlite"
_LARGEST_MANIFEST = 256 << 20


class PackedFile(NamedTuple):
    name: str  # in its store
    member: str  # in the zip
    sha256: str
    mode: int
    modified: float


class PackedStore(NamedTuple):
    store: Store
    files: list[PackedFile]

    def to_json(self) -> Json:
        return self.store._asdict() | fields_of(self, without=("store",))


class Manifest(NamedTuple):
    format: int
    home: str
    clients: list[ClientHome]  # the one in use first
    stores: list[PackedStore]
    history_sha256: str


def member_for(number: int, store: Store, name: str) -> str:
    """A name that any tool can unpack."""
    folder = re.sub(r"[^\w-]+", "-", store.name.encode("utf-8", "replace").decode())[:60]
    return f"stores/{number}-{folder}/{name.encode('utf-8', 'backslashreplace').decode().replace(chr(92), '%')}"


def add_member(archive: zipfile.ZipFile, member: str, data: bytes, modified: float) -> None:
    """It is unpacked as private as the archive is."""
    info = zipfile.ZipInfo(member, time.localtime(min(max(modified, 4e8), 4e9))[:6])
    info.external_attr, info.compress_type = 0o100600 << 16, zipfile.ZIP_DEFLATED
    archive.writestr(info, data)


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(1 << 20), b"")


def sha256_of(file: IO[bytes]) -> str:
    hashed = hashlib.sha256()
    for chunk in chunks_of(file):
        hashed.update(chunk)
    return hashed.hexdigest()


def is_an_archive(path: str) -> bool:
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def _is_a_plain_path(path: str) -> bool:
    return path.startswith("/") and os.path.normpath(path) == path and b"\0" not in os.fsencode(path)


def _packed_store(saved: Json) -> PackedStore:
    files = [from_fields(PackedFile, file) for file in saved["files"]]
    files = [file._replace(mode=0o100000 | file.mode & 0o777, modified=min(abs(file.modified), 4e9)) for file in files]
    return PackedStore(from_fields(Store, saved), files)


def _makes_sense(store: Store) -> bool:
    paths = (store.path, store.anchor, "" if store.project is None else store.project)
    return store.kind in KINDS and bool(store.path) and all(isinstance(path, str) for path in paths)


def _names_that_lead_outside(archive: zipfile.ZipFile, manifest: Manifest) -> Iterator[str]:
    yield from (name for name in archive.namelist() if name.startswith("/") or ".." in re.split(r"[/\\]", name))
    folders = [manifest.home, *(path for client in manifest.clients for path in client[:3])]
    for store, files in manifest.stores:
        folders += filter(None, [store.path, store.project])
        yield from (file.name for file in files if not is_file_name(file.name))
    yield from (folder for folder in folders if not _is_a_plain_path(folder or ""))


def _checked_manifest(archive: zipfile.ZipFile) -> Manifest:
    with archive.open(MANIFEST) as file:
        saved = json.loads(file.read(_LARGEST_MANIFEST))
    if saved["format"] > FORMAT:
        raise Unusable(f"the archive is from a newer memwarden (format {saved['format']})", hint="upgrade memwarden")
    clients, stores = [from_fields(ClientHome, each) for each in saved["clients"]], map(_packed_store, saved["stores"])
    manifest = from_fields(Manifest, saved | {"clients": clients, "stores": list(stores)})
    if not clients or not all(_makes_sense(each.store) for each in manifest.stores):
        raise ValueError("its manifest makes no sense")
    for name in _names_that_lead_outside(archive, manifest):
        raise Unusable(f"the archive has a name that leads outside a store: {name}", hint="do not trust this archive")
    hashes = {file.member: file.sha256 for each in manifest.stores for file in each.files}
    if any(archive.getinfo(member).file_size > MAX_FILE for member in hashes):
        raise ValueError("a note in it is too large")
    for member, expected in (hashes | {HISTORY: manifest.history_sha256}).items():
        with archive.open(member) as file:
            if sha256_of(file) != expected:
                raise ValueError(f"{member} has been altered")
    return manifest


@contextmanager
def open_archive(path: str) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Every byte of it is checked first."""
    if not os.path.isfile(path):
        raise Unusable(f"there is no file {tilde(path)}", hint="make one with `memwarden export --archive FILE`")
    with open(path, "rb") as file:
        try:
            manifest = _checked_manifest(archive := zipfile.ZipFile(file))
        except Unusable:
            raise
        except Exception as error:  # zipfile, zlib, lzma and json each have errors of their own
            message = f"{tilde(path)} is damaged, cut short or not memwarden's: {cause(error)}"
            raise Unusable(message, hint="nothing was written; copy it again, or export it anew") from error
        yield archive, manifest


# Write every store and the whole history to one archive.


class Packed(NamedTuple):
    archive: str
    stores: int
    files: int
    events: int
    left_out: list[str]


def _snapshot_all(run: Run, left_out: list[str]) -> dict[str, Listing]:
    """By path, each store's stats."""
    stats = {}
    for store in run.stores():
        try:
            reading = take_snapshot(run.history, store, run.limits)
        except OSError as error:
            left_out.append(f"what has changed in {store.label}, which cannot be read: {cause(error)}")
            continue
        stats[store.path] = reading.stats if reading else {}
        left_out += [
            f"{tilde(store.path)}/{name}, which cannot be read" for name in (reading.unreadable if reading else ())
        ]
    return stats


def _pack_files(
    run: Run, archive: zipfile.ZipFile, number: int, store: Store, stats: Listing, left_out: list[str]
) -> Iterator[PackedFile]:
    """They are taken from history, so that they agree with it whatever a session writes meanwhile."""
    for name, version in sorted(run.history.snapshots.present(store).items()):
        if version.is_link or (data := run.history.copies.read(version)) is None:
            left_out.append(f"{tilde(store.path)}/{name}, which is {'a symlink' if version.is_link else 'not kept'}")
            continue
        member, modified = (
            member_for(number, store, name),
            stats[name][2] / 1e9 if name in stats else time.time(),
        )
        add_member(archive, member, data, modified)
        yield PackedFile(name, member, version.hash.hex(), version.mode, modified)


def _pack(run: Run, folder: str, archive: zipfile.ZipFile, left_out: list[str]) -> Manifest:
    finish_interrupted(run)
    stats, history = _snapshot_all(run, left_out), run.history
    stores = [
        PackedStore(store, list(_pack_files(run, archive, number, store, stats.get(store.path, {}), left_out)))
        for number, store in enumerate((known.store for known in history.stores.all()), 1)
        if history.snapshots.names_in_log(store)
    ]
    save_copy(history, folder)
    archive.write(DATABASE.path(folder), HISTORY)
    with open(DATABASE.path(folder), "rb") as file:
        clients = [settings.home for settings in run.all_settings]
        manifest = Manifest(FORMAT, os.path.realpath(home()), clients, stores, sha256_of(file))
    add_member(archive, MANIFEST, json.dumps(to_json(manifest), indent=1).encode(), time.time())
    return manifest


def pack(run: Run, given: str) -> Packed:
    path, left_out = os.path.realpath(given), list[str]()
    if not os.path.isdir(os.path.dirname(path)):
        raise Usage(f"there is no folder {tilde(os.path.dirname(path))}", hint="make it first")
    is_free = not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path))
    if not is_free and not is_an_archive(path):
        raise Usage(f"{tilde(path)} exists, and is not an earlier archive", hint="name another file")
    with ExitStack() as held:
        folder = held.enter_context(tempfile.TemporaryDirectory(prefix=UNPACKED.name, dir=run.history.directory))
        staged = held.enter_context(tempfile.TemporaryFile(dir=folder))
        with zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED) as archive:
            stores = _pack(run, folder, archive, left_out).stores
        staged.seek(0)
        write_atomic(path, chunks_of(staged))
    return Packed(
        path, len(stores), sum(len(each.files) for each in stores), run.history.retention.totals().events, left_out
    )
