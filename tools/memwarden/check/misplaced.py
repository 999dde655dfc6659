"""The searches for notes that are out of reach. They are too slow for every check."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from itertools import chain
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.files import decode_saved, encode, names_in, read_file
from memwarden.base.findings import Finding, Rule
from memwarden.base.paths import tilde
from memwarden.base.remotes import remote_of
from memwarden.base.times import DAY
from memwarden.base.words import count, quoted
from memwarden.check.unloaded import in_other_client_folders, merge_command
from memwarden.client.settings import Settings, strongest
from memwarden.memory.conflict_copies import conflict_copies, lacking
from memwarden.memory.listing import INDEX, list_store
from memwarden.memory.notes import TYPES, read_notes
from memwarden.memory.session_store import resolve
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_ignored
from memwarden.memory.tree import statements_in
from memwarden.run import Run

_LOOKS_RIGHT = ("memory", "Memory", "memories", ".memory")
_FOREIGN_FOR = 30 * DAY  # by then, a note that nobody has moved is where it should be
_TRANSCRIPT_BYTES = 200_000_000


def _text_of(path: str) -> str:
    try:
        return decode_saved(read_file(path))
    except OSError:
        return ""


# Folders and indexes in places that look right, and that the client never reads.


def _holds_memory(folder: str) -> bool:
    prefixes = tuple(f"{kind}_" for kind in TYPES)
    return any(name == INDEX or (name.startswith(prefixes) and name.endswith(".md")) for name in names_in(folder))


def _is_put_to_use(path: str, top: str) -> bool:
    """Whether a CLAUDE.md imports it or points Claude to it, as people do who keep it there on purpose."""
    instructions = "".join(_text_of(f"{top}/{name}") for name in ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"))
    name = os.path.relpath(path, top).removeprefix(".claude/") + "/" * os.path.isdir(path)
    return name in instructions


class _Place(NamedTuple):
    """Where memory may have been put, why no session loads it from there, and where it belongs."""

    path: str
    top: str  # the folder whose CLAUDE.md may put it to use
    rule: Rule
    reason: str
    remedy: str
    belongs_in: Callable[[], Store | None] = lambda: None


def _places_in_a_project(run: Run, project: str) -> Iterator[_Place]:
    if any(project == os.path.dirname(home.folder) for home in run.homes):
        return
    slugs = (f".claude/projects/{name}/memory" for name in names_in(f"{project}/.claude/projects"))
    indexes = (f".claude/{folder}{INDEX}" for folder in ("", *(f"{name}/" for name in AGENT_FOLDERS)))
    reason = "looks like memory, but no session loads it from there"
    for name in ("memory", *(f".claude/{name}" for name in _LOOKS_RIGHT), *slugs, *indexes):
        remedy = f"unless it is a copy: memwarden merge {quoted(f'{project}/{name}')} {quoted(project)}"
        store = partial(run.find_and_snapshot, project)
        yield _Place(f"{project}/{name}", project, findings.IN_PROJECT, reason, remedy, store)


def _places_for_all_projects(settings: Settings) -> Iterator[_Place]:
    top, base = settings.home.folder, settings.home.memory_base
    reason = "looks like memory for all projects, but the client never loads it"
    for folder in (top, f"{base}/projects", f"{base}/agent-memory"):
        for path in (f"{folder}/{name}" for name in (*_LOOKS_RIGHT, INDEX)):
            index = path if path.endswith(INDEX) else f"{path}/{INDEX}"
            for_all = f"add the line @{tilde(index)} to {tilde(top)}/CLAUDE.md"
            remedy = f"{for_all}; or for one project: memwarden merge {quoted(path)} PROJECT"
            yield _Place(path, top, findings.MISPLACED, reason, remedy)


def _places_beside(run: Run, settings: Settings, name: str) -> Iterator[_Place]:
    """Beside a project's store: a folder of a similar name, or an index that lies one folder too high."""
    folder = f"{settings.home.memory_base}/projects/{name}"
    store = Store(
        f"{folder}/memory", "project", next(iter(run.survey.roots.get(name, ())), None), settings.home.memory_base
    )
    for path in (f"{folder}/{each}" for each in names_in(folder) if each in (*_LOOKS_RIGHT[1:], INDEX)):
        reason = f"is not loaded: the client looks in {tilde(store.path)}"
        remedy = f"memwarden merge {quoted(path)} {quoted(store.project or store.path)}"
        yield _Place(path, settings.home.folder, findings.MISPLACED, reason, remedy, lambda: store)


def _places(run: Run, only: Store | None, projects: Iterable[str]) -> Iterator[_Place]:
    for project in projects:
        yield from _places_in_a_project(run, project)
    for settings in run.all_settings:
        if not only:
            yield from _places_for_all_projects(settings)
        for name in filter(None, [only.folder_name]) if only else names_in(f"{settings.home.memory_base}/projects"):
            yield from _places_beside(run, settings, name)


def _is_stray(run: Run, place: _Place) -> bool:
    """Whether it holds memory that has not been merged into a store."""
    path = place.path
    if not (os.path.isfile(path) if path.endswith(INDEX) else _holds_memory(path)):
        return False
    real = os.path.realpath(path)
    is_in_a_store = any(real in (each.path, f"{each.path}/{INDEX}") for each in run.stores())
    if is_in_a_store or _is_put_to_use(path, place.top) or is_ignored(Store(real, "extra", None), run.config):
        return False
    if os.path.isdir(path):
        return True
    notes = read_notes(store.path).values() if (store := place.belongs_in()) else ()
    said = {each.key for note in notes for each in statements_in(note.name, note.text)}
    return any(each.key not in said and each.kind != "heading" for each in statements_in(INDEX, _text_of(path)))


def _misplaced(run: Run, places: Iterable[_Place]) -> Iterator[Finding]:
    for place in (each for each in places if _is_stray(run, each)):
        message = f"{tilde(place.path)} {place.reason}"
        yield place.rule.found(message, place.belongs_in(), target=place.path, remedy=place.remedy)


def _in_other_client_folders(run: Run, projects: Iterable[str]) -> Iterator[Finding]:
    """Of a project that has no memory under the present folder. One that has some is among `_second_stores`."""
    for project in filter(os.path.isdir, projects) if run.homes[1:] else ():
        own = resolve(project, run.settings).store
        for store in () if names_in(own.path) else in_other_client_folders(run, own):
            message = f"{tilde(project)} has notes in {tilde(store.anchor)}, but none under the client's present folder"
            remedy = f"unless you keep them apart: {merge_command(store, own.path)}"
            yield findings.SECOND_STORE.found(message, store, target=own.path, remedy=remedy)


# Settings that were meant to move memory, and that the client ignores. A wrong value is found by every check.


def _ignored_settings(settings: Settings, projects: Sequence[str]) -> Iterator[Finding]:
    for key in settings.global_config.ignored_keys:
        file, remedy = settings.global_config.env.file, f"move it to {tilde(settings.home.user_settings)}"
        yield findings.SETTING_IGNORED.found(f"the client ignores {key} in {tilde(file)}", file=file, remedy=remedy)
    for scope in [settings.user, *(scope for project in projects for scope in settings.of_project(project))]:
        for key in (
            key for key in scope.values if "memory" in key.lower() and "autoMemoryDirectory" not in scope.values
        ):
            if re.search("(?i)dir|path|folder", key) and get_close_matches(key, ["autoMemoryDirectory"], 1, 0.5):
                message = f"the client knows no setting {key}, which {tilde(scope.file)} has"
                yield findings.SETTING_IGNORED.found(message, file=scope.file, remedy="call it autoMemoryDirectory")


# Stores that each know a part of one project.


def _notes_in(store: Store) -> int:
    try:
        return len([name for name in list_store(store.path) if name.endswith(".md") and name != INDEX])
    except OSError:
        return 0


def _second_stores(run: Run) -> Iterator[Finding]:
    """Of another checkout, or under another folder of the client. A store that a setting names is apart on purpose."""
    by_project: dict[str, list[Store]] = {}
    for store in run.survey.stores:
        if store.folder_name and store.project and os.path.isdir(store.project) and _notes_in(store):
            is_chosen = strongest(
                run.survey.settings.get(store.path, run.settings).scopes(store.project), "autoMemoryDirectory"
            )
            if (
                not is_chosen
                and not os.path.isfile(f"{store.project}/.git")
                and not run.history.events.merged_into(store)
            ):
                by_project.setdefault(remote_of(store.project) or store.project, []).append(store)
    for stores in by_project.values():
        largest, *others = sorted(stores, key=lambda store: (-_notes_in(store), store.path))
        for store in (each for each in others if run.history.events.merged_into(largest) != each):
            how = "under another folder of the client" if store.project == largest.project else "in another checkout"
            notes = count(_notes_in(store), "note")
            message = f"{store.label} has {notes} that {largest.label} does not load: it is the same project, {how}"
            remedy = f"unless you keep them apart: {merge_command(store, largest.path)}"
            yield findings.SECOND_STORE.found(message, store, target=largest.path, remedy=remedy)


def foreign_notes(run: Run, store: Store) -> Iterator[Finding]:
    """Those that a session of another project has added, as a hook saw, and that its own store still lacks."""
    for name, (own, project, moment) in (run.history.meta.of_store(store, "foreign notes") or {}).items():
        path = f"{store.path}/{name}"
        if os.path.exists(path) and not os.path.exists(f"{own}/{name}") and time.time() - moment < _FOREIGN_FOR:
            message = (
                f"a session in {tilde(project)} saved {name} in the memory of {store.label}, which it does not load"
            )
            remedy = f"memwarden merge {quoted(path)} {quoted(project)}"
            yield findings.WRONG_STORE.found(message, store, name, target=own, remedy=remedy)


def conflict_findings(store: Store) -> Iterator[Finding]:
    """A copy whose name does not end in .md is never removed by a plan, so it counts only while it has more to say."""
    for name, original in conflict_copies(store.path).items():
        if name.lower().endswith(".md") or lacking(store.path, name):
            yield findings.SYNC_CONFLICT.found(f"a sync tool's copy of {original}", store, name, 1, target=original)


# A store that was emptied before there was any history, as when a container is rebuilt.


def _transcripts_of_empty_stores(run: Run, only: Store | None) -> Iterator[tuple[float, str, Store]]:
    read = run.history.transcripts.offsets()
    for base in dict.fromkeys(settings.home.memory_base for settings in run.all_settings):
        for name in [only.folder_name or ""] if only else names_in(f"{base}/projects"):
            folder = f"{base}/projects/{name}"
            store = Store(f"{folder}/memory", "project", next(iter(run.survey.roots.get(name, ())), None), base)
            if names_in(store.path) or is_ignored(store, run.config) or run.history.snapshots.names_in_log(store):
                continue
            for path in (f"{folder}/{each}" for each in names_in(folder) if each.endswith(".jsonl")):
                with suppress(OSError):
                    yield from [(os.path.getmtime(path), path, store)] if path not in read else ()


def _only_in_transcripts(run: Run, only: Store | None) -> Iterator[Finding]:
    """The newest transcripts are searched for the record of a write there. Nothing else is taken from them."""
    found, budget = dict[Store, None](), _TRANSCRIPT_BYTES
    for _, path, store in sorted(_transcripts_of_empty_stores(run, only), key=lambda each: each[:2], reverse=True):
        with suppress(OSError):
            if store not in found and budget > 0:
                budget -= len(data := read_file(path, _TRANSCRIPT_BYTES // 10, truncate=True))
                if (
                    re.search(rb'"filePath": ?"' + re.escape(encode(store.path)) + b"/", data)
                    or b'"store_kind":"personal"' in data
                ):
                    found[store] = None
    for store in found:
        lasting = tilde(os.path.join(store.anchor, "state"))
        message = (
            f"{store.label} has no memory, but its transcripts show notes; if a rebuilt container lost them, set"
            f" XDG_STATE_HOME={lasting} to keep memwarden's history on the same volume"
        )
        yield findings.ONLY_IN_TRANSCRIPTS.found(message, store)


def search(run: Run, only: Store | None) -> Iterator[Finding]:
    """About one store, or all. `lint` finds the conflict copies by itself."""
    projects = list(filter(None, [only.project])) if only else run.survey.projects
    yield from _misplaced(run, _places(run, only, projects))
    yield from _in_other_client_folders(run, projects)
    yield from _ignored_settings(run.settings, projects)
    of_stores = chain(_second_stores(run), *(foreign_notes(run, store) for store in run.stores()))
    yield from (each for each in of_stores if not only or only.path in (each.store, each.target))
    yield from _only_in_transcripts(run, only)
