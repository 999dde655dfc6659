"""Memory that no session will load, because its project has moved on; and projects that share a store."""

import os
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.errors import cause
from memwarden.base.files import encode
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.base.words import some
from memwarden.guard.loading import Loading
from memwarden.guard.unloaded import merge_command, why_not_loaded
from memwarden.memory.listing import list_store
from memwarden.memory.resolving import resolve
from memwarden.memory.stores import Store
from memwarden.run import Run


class Stranding(NamedTuple):
    findings: list[Finding]  # why no session would load a store, if none would
    merged_into: Store | None  # the store that they load in its place


def _merged_into(run: Run, store: Store) -> Store | None:
    return run.history.events.merged_into(store) if run.records else None


def _heir(run: Run, store: Store, gone: str) -> tuple[str, str] | None:
    """The likely successor and why. The search is slow, so it is repeated only when there are new candidates."""
    from memwarden.memory.stranded import neighbours, successor

    parent, projects = os.path.dirname(gone), run.survey.projects
    if not run.records:
        return successor(gone, None, [*neighbours(gone), *projects])
    candidates = [zlib.crc32(encode("\0".join(projects))), os.path.isdir(parent) and os.stat(parent).st_mtime_ns]
    match run.history.meta.of_store(store, "successor"):
        case {"among": among, "heir": None} if among == candidates:
            return None
        case {"among": among, "heir": str(heir), "why": str(why)} if among == candidates and os.path.isdir(heir):
            return heir, why
    found = successor(gone, run.history.snapshots.last_commit(store), [*neighbours(gone), *projects])
    saved = {"among": candidates, "heir": found and found[0], "why": found and found[1]}
    run.history.meta.put_for_store(store, "successor", saved)
    return found


def _stranded(run: Run, store: Store, gone: str) -> Finding:
    heir, why = _heir(run, store, gone) or (None, None)
    message = "the project is gone, so no session loads this memory"
    message += f"; it may now be {tilde(heir)} ({why})" if heir else ""
    return findings.STRANDED.found(message, store, target=heir, remedy=merge_command(store, heir))


def _shared_slug(run: Run, store: Store) -> Iterator[Finding]:
    sharing = run.survey.roots.get(store.folder_name or "", [])
    if len(sharing) > 1 and len(distinct := sorted(set(map(os.path.realpath, sharing)))) > 1:
        message = f"{some([tilde(path) for path in distinct])} have the same slug, so they share this store"
        both_exist = sum(map(os.path.isdir, distinct)) > 1
        yield findings.SHARED_SLUG.found(message, store, severity="warning" if both_exist else "info")


def _is_excused(run: Run, store: Store) -> bool:
    is_named_by_a_variable = store.path == os.path.realpath(run.settings.named.forced_store or "/")
    return is_named_by_a_variable or (run.records and bool(run.history.meta.of_store(store, "by variable")))


def _of_a_project_that_is_gone(run: Run, store: Store, loading: Loading, gone: str) -> Finding | None:
    may_serve_another = not store.folder_name or store.path in run.survey.linked
    if may_serve_another and store.path in loading.loaded:
        return None
    found = _stranded(run, store, gone)
    moved_with_its_setting = found.target and resolve(found.target, loading.settings_of(store)).store.path == store.path
    return None if moved_with_its_setting else found


def _why_unloaded(run: Run, store: Store, loading: Loading) -> Finding | None:
    try:
        return why_not_loaded(run, store, loading)
    except PermissionError as error:
        message = f"its project cannot be read, nor so its settings: {cause(error)}"
        return findings.PROJECT_UNREADABLE.found(message, store)
    except OSError:
        return _of_a_project_that_is_gone(run, store, loading, store.project or "")


def stranding_of(run: Run, store: Store, loading: Loading) -> Stranding:
    why = _why_unloaded(run, store, loading)
    merged_into = _merged_into(run, store) if why else None
    is_settled = why and why.mended_by == "merge" and (merged_into or _is_excused(run, store))
    return Stranding([*_shared_slug(run, store), *([why] if why and not is_settled else [])], merged_into)


def _of_vanished_projects(run: Run) -> Iterator[tuple[Store, str]]:
    """Each such store, with where its project was."""
    for store in run.survey.stores:
        if store.kind == "project" and store.project and not os.path.isdir(store.project):
            yield store, store.project


def left_behind_by(run: Run, project: str) -> Iterator[tuple[Store, Finding]]:
    """The stranded stores that were probably this project's, under an earlier path."""
    loading = Loading(run)
    for store, _ in _of_vanished_projects(run):
        yield from ((store, found) for found in stranding_of(run, store, loading).findings if found.target == project)


def predecessor(run: Run, project: str) -> str | None:
    """For a project whose store is empty: a line about a stranded store that was probably its own."""
    from memwarden.memory.stranded import successor

    for store, gone in _of_vanished_projects(run):
        if _merged_into(run, store):
            continue
        if successor(gone, run.history.snapshots.last_commit(store), [project]) and list_store(store.path):
            return f"this project has no memory yet, but {tilde(gone)} had ({merge_command(store, project)})"
    return None
