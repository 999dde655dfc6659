"""Bring an archive in: its history is added to ours, and each store gets a plan that only adds."""

import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from memwarden.admin import archives
from memwarden.admin.archives import PackedFile, PackedStore
from memwarden.admin.relocating import Relocation, parse_maps
from memwarden.base.errors import Error, Refused, Unusable, as_error
from memwarden.base.files import decode_saved, write_atomic
from memwarden.base.paths import within
from memwarden.base.records import Json
from memwarden.base.state import Damaged
from memwarden.base.statefiles import DATABASE, UNPACKED
from memwarden.base.words import some
from memwarden.history import transfer
from memwarden.history.access import History
from memwarden.history.executor import date_files
from memwarden.history.maintenance import damage_in
from memwarden.history.plans import Draft, File, Plan, is_note_name
from memwarden.history.transfer import Purges
from memwarden.memory.listing import is_list
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.merge import merge_lists
from memwarden.upkeep.performing import Outcome, Refusal, perform


class Arrival(NamedTuple):
    old: Store
    events: int  # that history gains
    outcome: Outcome

    def to_json(self) -> Json:
        return self.outcome.to_json() | {
            "from": self.old.path,
            "project": self.outcome.plan.store.project,
            "events": self.events,
        }


class Unpacked(NamedTuple):
    plans: list[Arrival]
    refused: list[Refusal]
    unused_maps: list[str]
    applied: bool


@contextmanager
def _their_history(run: Run, archive: zipfile.ZipFile) -> Iterator[History]:
    with tempfile.TemporaryDirectory(prefix=UNPACKED.name, dir=run.history.directory) as folder, ExitStack() as held:
        with archive.open(archives.HISTORY) as file:
            write_atomic(DATABASE.path(folder), archives.chunks_of(file), durable=False)
        try:
            damage = damage_in(theirs := held.enter_context(transfer.open_copy(folder)))
        except Damaged:
            damage = ["it cannot be opened"]
        if damage:
            hint = "nothing was written; run `memwarden admin rebuild` on the old machine, and export again"
            raise Unusable(f"the archive's history is damaged: {damage[0]}", hint)
        for store in (known.store for known in theirs.stores.all()):
            if not all(map(is_note_name, [*theirs.snapshots.names_in_log(store), *theirs.pins.of(store)])):
                raise Unusable(
                    "the archive's history has a name that leads outside a store", "do not trust this archive"
                )
        yield theirs


def _plan(run: Run, archive: zipfile.ZipFile, files: Sequence[PackedFile], store: Store, purges: Purges) -> Plan:
    draft, lists, differing = Draft(store), {}, []
    for file in (file for file in files if draft.can_edit(file.name)):
        data, ours = purges.kept_of(store, file.name, packed := archive.read(file.member)), draft.file(file.name)
        if ours and ours.data == packed:
            continue
        if data not in (None, packed):
            draft.remarks.append(f"{file.name} comes without what was purged here.")
        if data is None:
            draft.remarks.append(f"{file.name} was purged here, and stays so.")
        elif not ours:
            draft.put(file.name, File(data, file.mode))
        elif ours.data != data and is_list(file.name):
            lists[file.name] = decode_saved(data)
        elif ours.data != data:
            differing.append(file)
    if lists:
        merge_lists(run, draft, lists)
    if differing:
        names, folder = some([file.name for file in differing], 20), "/".join(differing[0].member.split("/")[:2])
        draft.conflicts.append(f"left as it is here: {names}; the archive has another text, in {folder}")
    return draft.plan("import of an archive")


def _places(relocation: Relocation, stores: Sequence[PackedStore], refused: list[Refusal]) -> dict[Store, Store]:
    places = {}
    for store, _ in stores:
        try:
            places[store] = relocation.place_of(store)
        except Refused as error:
            refused.append(Refusal(store, error))
    return places


def _bring_in(run: Run, build: Callable[[], Plan], files: Sequence[PackedFile], store: Store, apply: bool) -> Outcome:
    if apply and files:
        os.makedirs(store.anchor, 0o700, exist_ok=True)
    outcome = perform(run, build, "apply" if apply else "preview")
    added = {step.name for step in outcome.plan.steps if not step.old}
    with suppress(OSError):
        date_files(store, {file.name: file.modified for file in files if outcome.event and file.name in added})
    return outcome


def unpack(run: Run, path: str, maps: Sequence[str], apply: bool) -> Unpacked:
    parsed, result = parse_maps(maps), Unpacked([], [], [], apply)
    with archives.open_archive(path) as (archive, manifest):
        relocation = Relocation(run, manifest, parsed)
        with _their_history(run, archive) as theirs:
            places = _places(relocation, manifest.stores, result.refused)
            gained = transfer.take_in(run.history, theirs, places, purges := Purges(run.history, unknown_to=theirs))
        (run.history.commit if apply else run.history.roll_back)()
        for old, files in (each for each in manifest.stores if each.store in places):
            build = partial(_plan, run, archive, files, places[old], purges)
            try:
                result.plans.append(Arrival(old, gained[old], _bring_in(run, build, files, places[old], apply)))
            except (Error, OSError) as error:
                result.refused.append(Refusal(places[old], error if isinstance(error, Error) else as_error(error)))
            if apply and (client := relocation.client_of(old)):
                run.history.homes.remember(client)
    paths = [path for store, _ in manifest.stores for path in (store.path, store.project) if path]
    return result._replace(unused_maps=[old for old in relocation.maps if not any(within(path, old) for path in paths)])
