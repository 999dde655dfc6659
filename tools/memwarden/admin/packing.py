"""Write every store and the whole history to one archive."""

import json
import os
import tempfile
import time
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.admin import archives
from memwarden.admin.archives import Manifest, PackedFile, PackedStore
from memwarden.base.errors import Usage, cause
from memwarden.base.files import write_atomic
from memwarden.base.paths import home, tilde
from memwarden.base.records import to_json
from memwarden.base.statefiles import DATABASE, UNPACKED
from memwarden.history.maintenance import totals
from memwarden.history.recording import take_snapshot
from memwarden.history.transfer import save_copy
from memwarden.memory.listing import Listing
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.performing import finish_interrupted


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
            archives.member_for(number, store, name),
            stats[name][2] / 1e9 if name in stats else time.time(),
        )
        archives.add_member(archive, member, data, modified)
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
    archive.write(DATABASE.path(folder), archives.HISTORY)
    with open(DATABASE.path(folder), "rb") as file:
        clients = [settings.home for settings in run.all_settings]
        manifest = Manifest(archives.FORMAT, os.path.realpath(home()), clients, stores, archives.sha256_of(file))
    archives.add_member(archive, archives.MANIFEST, json.dumps(to_json(manifest), indent=1).encode(), time.time())
    return manifest


def pack(run: Run, given: str) -> Packed:
    path, left_out = os.path.realpath(given), list[str]()
    if not os.path.isdir(os.path.dirname(path)):
        raise Usage(f"there is no folder {tilde(os.path.dirname(path))}", hint="make it first")
    is_free = not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path))
    if not is_free and not archives.is_an_archive(path):
        raise Usage(f"{tilde(path)} exists, and is not an earlier archive", hint="name another file")
    with (
        tempfile.TemporaryDirectory(prefix=UNPACKED.name, dir=run.history.directory) as folder,
        tempfile.TemporaryFile(dir=folder) as staged,
    ):
        with zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED) as archive:
            stores = _pack(run, folder, archive, left_out).stores
        staged.seek(0)
        write_atomic(path, archives.chunks_of(staged))
    return Packed(path, len(stores), sum(len(each.files) for each in stores), totals(run.history).events, left_out)
