"""Memory that no session will load, because its project has moved on; and projects that share a store."""

import os
import zlib
from collections.abc import Iterator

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


def _was_merged(run: Run, store: Store) -> bool:
    return run.records and run.history.events.merged_into(store) is not None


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


def stranding_findings(run: Run, store: Store, loading: Loading) -> Iterator[Finding]:
    """Why no session would load a store, if none would."""
    yield from _shared_slug(run, store)
    found = _why_unloaded(run, store, loading)
    if found and not (found.mended_by == "merge" and (_was_merged(run, store) or _is_excused(run, store))):
        yield found


def replacement_of(run: Run, store: Store, loading: Loading) -> Store | None:
    """For a store that no session loads, the one that it has been merged into."""
    into = run.history.events.merged_into(store)
    return into if into and _why_unloaded(run, store, loading) else None


def left_behind_by(run: Run, project: str) -> Iterator[tuple[Store, Finding]]:
    """The stranded stores that were probably this project's, under an earlier path."""
    loading = Loading(run)
    for store in run.survey.stores:
        if store.kind == "project" and store.project and not os.path.isdir(store.project):
            yield from ((store, found) for found in stranding_findings(run, store, loading) if found.target == project)


def predecessor(run: Run, project: str) -> str | None:
    """For a project whose store is empty: a line about a stranded store that was probably its own."""
    from memwarden.memory.stranded import successor

    for store in run.survey.stores:
        gone = store.project
        if store.kind != "project" or not gone or os.path.isdir(gone) or _was_merged(run, store):
            continue
        if successor(gone, run.history.snapshots.last_commit(store), [project]) and list_store(store.path):
            return f"this project has no memory yet, but {tilde(gone)} had ({merge_command(store, project)})"
    return None
