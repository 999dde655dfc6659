"""Memory that no session will load, because its project has moved on; and projects that share a store."""

import os
import stat
import zlib
from collections.abc import Iterator

from memwarden.base.files import encode
from memwarden.base.findings import Finding, Severity
from memwarden.base.paths import tilde
from memwarden.base.state import State
from memwarden.base.words import quoted, some
from memwarden.client.slugs import project_root
from memwarden.history.events import was_merged
from memwarden.memory.listing import list_store
from memwarden.memory.stores import Store, Survey


def _last_commit(state: State | None, store: Store) -> str | None:
    query = (
        "SELECT git_commit FROM snapshots JOIN stores ON stores.id = store WHERE path = ? AND git_commit IS NOT NULL"
    )
    return state.value(f"{query} ORDER BY snapshots.id DESC", store.path) if state else None


def _heir(state: State | None, store: Store, gone: str, projects: list[str]) -> list[str]:
    """The likely successor and why. The search is slow, so it is repeated only when there are new candidates."""
    parent = os.path.dirname(gone)
    key = [zlib.crc32(encode("\0".join(projects))), os.path.isdir(parent) and os.stat(parent).st_mtime_ns]
    cached = state.recall(f"successor {store.path}") if state else None
    if cached and cached[:2] == key and all(map(os.path.isdir, cached[2:3])):
        return list(cached[2:])
    from memwarden.memory.stranded import neighbours, successor

    found = list(successor(gone, _last_commit(state, store), [*neighbours(gone), *projects]) or ())
    if state:
        state.keep(f"successor {store.path}", [*key, *found])
    return found


def _merge(store: Store, into: str | None) -> str:
    return f"memwarden merge {quoted(store.path)} {quoted(into) if into else 'NEW_PROJECT'}"


def stranding_findings(state: State | None, store: Store, around: Survey) -> Iterator[Finding]:
    project = store.project
    if store.kind != "project" or not project:
        return
    sharing = around.roots.get(os.path.basename(os.path.dirname(store.path)), [])
    if len(sharing) > 1 and len(distinct := sorted(set(map(os.path.realpath, sharing)))) > 1:
        severity: Severity = "warning" if sum(map(os.path.isdir, distinct)) > 1 else "info"
        message = f"{some([tilde(path) for path in distinct])} have the same slug, so they share this store"
        remedy = "give each its own autoMemoryDirectory in its .claude/settings.local.json"
        yield Finding("shared-slug", severity, message, remedy, store.path)
    try:
        is_worktree = not stat.S_ISDIR(os.stat(f"{project}/.git").st_mode)
    except (FileNotFoundError, NotADirectoryError):
        if not os.path.isdir(project) and not (state and was_merged(state, store.path)):
            heir = _heir(state, store, project, around.projects)
            message = "the project is gone, so no session loads this memory"
            message += f"; it may now be {tilde(heir[0])} ({heir[1]})" if heir else ""
            yield Finding(
                "stranded",
                "warning",
                message,
                _merge(store, heir[0] if heir else None),
                store.path,
                target=heir[0] if heir else None,
            )
    except OSError:
        return
    else:
        if (
            is_worktree
            and (main := project_root(project)) != project
            and sharing
            and not (state and was_merged(state, store.path))
        ):
            message = f"this store is left over from a worktree, whose sessions now use the store of {tilde(main)}"
            yield Finding("worktree-store", "warning", message, _merge(store, main), store.path, target=main)


def predecessor(state: State, project: str, stores: list[Store]) -> str | None:
    """For a project whose store is empty: a line about a stranded store that was probably its own."""
    from memwarden.memory.stranded import successor

    for store in stores:
        gone = store.project if store.kind == "project" and store.project and not os.path.isdir(store.project) else None
        if (
            gone
            and not was_merged(state, store.path)
            and successor(gone, _last_commit(state, store), [project])
            and list_store(store.path)
        ):
            return f"this project has no memory yet, but {tilde(gone)} had ({_merge(store, project)})"
    return None
