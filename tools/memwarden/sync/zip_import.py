"""Bring an archive in: its history is added to ours, and each store gets a plan that only adds."""

from __future__ import annotations

import os
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from memwarden.base.errors import Error, Refused, Unusable, Usage, as_error
from memwarden.base.files import decode_saved, write_atomic
from memwarden.base.paths import home, tilde, within
from memwarden.base.records import Json
from memwarden.base.state import Damaged
from memwarden.base.statefiles import DATABASE, UNPACKED
from memwarden.base.words import some
from memwarden.client.homes import ClientHome
from memwarden.client.slugs import project_root, slug, slugs_of
from memwarden.history.cleaner import Purges
from memwarden.history.executor import date_files
from memwarden.history.imports import import_history, open_copy
from memwarden.history.maintenance import damage_in
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.repository import History
from memwarden.memory.file_names import is_file_name
from memwarden.memory.listing import is_list
from memwarden.memory.session_store import resolve
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_trusted, store_at
from memwarden.plans.apply import Outcome, Refusal, preview_or_apply
from memwarden.run import Run
from memwarden.sync.merge import merge_lists
from memwarden.sync.zip_export import HISTORY, Manifest, PackedFile, PackedStore, chunks_of, open_archive

# Where each store of an archive belongs on this machine.


def parse_maps(given: Sequence[str]) -> dict[str, str]:
    maps = {}
    for each in given:
        old, _, new = each.partition("=/" if "=/" in each else "=")
        new = f"/{new}" if "=/" in each else new
        if not old.startswith(("/", "~")) or not new:
            raise Usage(f"{each!r} is not OLD=NEW with a full path for OLD", hint="such as --map ~/src=/work")
        maps[os.path.normpath(old)] = os.path.realpath(os.path.expanduser(new))
    return maps


class Relocation:
    def __init__(self, run: Run, manifest: Manifest, maps: dict[str, str]) -> None:
        self._run, self._home, self._clients = run, os.path.realpath(home()), manifest.clients
        self.maps = {manifest.home + old[1:] if old[0] == "~" else old: new for old, new in maps.items()}
        self._prefixes = {manifest.home: self._home} | self.maps
        # The client folder that was in use there is the one in use here, unless that would mix two accounts.
        first, *others = (self.path(client.memory_base) for client in manifest.clients)
        has_its_own_place = run.home.memory_base in others or any(first == each.memory_base for each in run.homes)
        if not has_its_own_place:
            self._prefixes = {manifest.clients[0].memory_base: run.home.memory_base} | self._prefixes

    def path(self, old: str) -> str:
        """The longest prefix counts."""
        prefix = max((each for each in self._prefixes if within(old, each)), key=len, default=None)
        return os.path.normpath(f"{self._prefixes[prefix]}/{old[len(prefix) :]}") if prefix else old

    def _slug(self, old: str) -> str:
        """For a store whose project is not known. A slug starts as the slugs of the folders above it do."""
        starts = {slug(prefix): slug(new) for prefix, new in self._prefixes.items()}
        start = max((each for each in starts if f"{old}-".startswith(f"{each}-")), key=len, default=None)
        return starts[start] + old[len(start) :] if start else old

    def client_of(self, store: Store) -> ClientHome | None:
        """The client home here for one of theirs that held the store."""
        theirs = next((each for each in self._clients if each.memory_base == store.anchor), None)
        if theirs and self.path(theirs.memory_base) == self._run.home.memory_base:
            return self._run.home
        return theirs and ClientHome(*map(self.path, (theirs.folder, theirs.global_config, theirs.memory_base)))

    def _may_write_in(self, path: str) -> bool:
        """An archive must not choose a place where Markdown means something else, such as ~/.claude/commands."""
        is_plain = path != self._home and within(path, self._home) and "/." not in path[len(self._home) :]
        return is_plain or path in self.maps.values() or any(path == each.path for each in self._run.stores())

    def _in_a_client_home(self, store: Store, base: str, project: str | None) -> Store | None:
        if not within(base, self._home) and not os.path.isdir(base):
            return None
        if store.path == f"{store.anchor}/agent-memory/{store.name}":
            return store_at(f"{base}/agent-memory/{store.name}", "agent", None, base)
        if store.path != f"{store.anchor}/projects/{store.folder_name}/memory":
            return None
        is_named_after_it = project and store.folder_name in slugs_of(store.project or "")
        if project and is_named_after_it and project != store.project and os.path.isdir(project):
            project = project_root(project)  # it may be a worktree here
        folder = slugs_of(project)[0] if project and is_named_after_it else self._slug(store.folder_name or "")
        return store_at(f"{base}/projects/{folder}/memory", "project", project, base)

    def _in_a_project(self, store: Store, project: str) -> Store | None:
        if store.kind == "project":
            return resolve(project, self._run.settings).store
        if store.path not in (f"{store.project}/.claude/{folder}/{store.name}" for folder in AGENT_FOLDERS):
            return None
        if not os.path.isdir(project):
            hint = "put the project there and import again, or give its place with --map"
            raise Refused(f"{tilde(project)} is not on this machine, so its agent {store.name} is left out", hint)
        here = store_at(project + store.path[len(store.project or "") :], "agent", project, project)
        return here if is_trusted(here) else None

    def place_of(self, store: Store) -> Store:
        project = store.project and os.path.realpath(self.path(store.project))
        if store.path not in self.maps:
            if (client := self.client_of(store)) and (
                here := self._in_a_client_home(store, client.memory_base, project)
            ):
                return here
            if project and (here := self._in_a_project(store, project)):
                return here
        if not self._may_write_in(path := os.path.realpath(self.path(store.path))):
            raise Refused(f"the store {store.path} has no place here", hint=f"name one with --map {store.path}=FOLDER")
        return store_at(path, store.kind, project)


# The import itself.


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
        with archive.open(HISTORY) as file:
            write_atomic(DATABASE.path(folder), chunks_of(file), durable=False)
        try:
            damage = damage_in(theirs := held.enter_context(open_copy(folder)))
        except Damaged:
            damage = ["it cannot be opened"]
        if damage:
            hint = "nothing was written; run `memwarden admin rebuild` on the old machine, and export again"
            raise Unusable(f"the archive's history is damaged: {damage[0]}", hint)
        for store in (known.store for known in theirs.stores.all()):
            if not all(map(is_file_name, [*theirs.snapshots.names_in_log(store), *theirs.pins.of(store)])):
                raise Unusable(
                    "the archive's history has a name that leads outside a store", "do not trust this archive"
                )
        yield theirs


def _plan(run: Run, archive: zipfile.ZipFile, files: Sequence[PackedFile], store: Store, purges: Purges) -> Plan:
    draft, lists, differing = Draft(store), {}, []
    renamed = (file._replace(name=purges.name_for(file.name)) for file in files)
    living: set[str] = set()
    for file in sorted((file for file in renamed if draft.can_edit(file.name)), key=lambda file: is_list(file.name)):
        packed, ours = archive.read(file.member), draft.file(file.name)
        if (data := purges.kept_of(store, file.name, packed, living)) is not None:
            living.add(file.name)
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
    # What an archive still holds after a purge that it knows of has been written again since.
    return draft.plan("import of an archive")._replace(written_since_purge=sorted(draft.edits()))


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
    outcome = preview_or_apply(run, build, "apply" if apply else "preview")
    added = {step.name for step in outcome.plan.steps if not step.old}
    with suppress(OSError):
        date_files(store, {file.name: file.modified for file in files if outcome.event and file.name in added})
    return outcome


def unpack(run: Run, path: str, maps: Sequence[str], apply: bool) -> Unpacked:
    """Bring an archive in. This takes the lock, once the archive has proved sound."""
    parsed = parse_maps(maps)
    result = Unpacked([], [], [], apply)
    run.find_limits()  # may run the client, so do it before locking
    with open_archive(path) as (archive, manifest), run.locked() as history:
        relocation = Relocation(run, manifest, parsed)
        with _their_history(run, archive) as theirs:
            places = _places(relocation, manifest.stores, result.refused)
            purges = Purges(history, unknown_to=theirs)
            gained = import_history(history, theirs, places, purges)
        if apply:
            history.commit()
        else:
            history.roll_back()
        for old, files in (each for each in manifest.stores if each.store in places):
            build = partial(_plan, run, archive, files, places[old], purges)
            try:
                result.plans.append(Arrival(old, gained[old], _bring_in(run, build, files, places[old], apply)))
            except (Error, OSError) as error:
                result.refused.append(Refusal(places[old], error if isinstance(error, Error) else as_error(error)))
            if apply and (client := relocation.client_of(old)):
                history.homes.remember(client)
    paths = [path for store, _ in manifest.stores for path in (store.path, store.project) if path]
    return result._replace(unused_maps=[old for old in relocation.maps if not any(within(path, old) for path in paths)])
