"""Stores that no session loads, each with the reason and where its notes belong; and projects that share a store."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import NamedTuple

from memwarden.base import findings, git
from memwarden.base.errors import cause
from memwarden.base.files import encode, names_in
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.base.words import quoted, some
from memwarden.check.store import LoadedStores
from memwarden.client.settings import Settings, is_path, memory_directory, strongest
from memwarden.client.slugs import project_root, slug
from memwarden.memory.listing import INDEX, list_store
from memwarden.memory.session_store import Resolved, agent_folder, resolve, store_for_every_project
from memwarden.memory.stores import Store
from memwarden.run import Run

# Stores that no session would load now, although their project is still there; each with the reason.


def merge_command(store: Store, into: str | None) -> str:
    return f"memwarden merge {quoted(store.path)} {quoted(into) if into else 'NEW_PROJECT'}"


def _finding(store: Store, why: str, into: str | None) -> Finding:
    message = f"no session loads this memory, because {why}"
    return findings.NOT_LOADED.found(message, store, target=into, remedy=merge_command(store, into))


def _of_an_agent(store: Store) -> Finding | None:
    parent, name = os.path.split(store.path)
    if name == agent_folder(name) or "/agent-memory" not in parent:
        return None
    why = f"the client calls that agent's folder {agent_folder(name)}"
    return _finding(store, why, f"{parent}/{agent_folder(name)}")


def _of_no_known_project(run: Run, store: Store, settings: Settings) -> Finding | None:
    now, name = store_for_every_project(settings, settings.scopes()), store.folder_name
    if name and name != slug(name) and (name.startswith("-") or slug(name) in run.survey.roots):
        twin = f"{os.path.dirname(os.path.dirname(store.path))}/{slug(name)}/memory"
        into = next(iter(run.survey.roots.get(slug(name), ())), twin)
        return _finding(store, "the client puts a dash for all but letters and digits in a folder's name", into)
    if now and now.store.path != store.path:
        return _finding(store, f"{now.chosen_by} names {tilde(now.store.path)}", now.store.path)
    if name and settings.moved_by and store.anchor != settings.home.memory_base:
        into = f"{settings.home.memory_base}/projects/{name}/memory"
        return _finding(store, f"{settings.moved_by} names another folder", into)
    is_forgotten = not name and not now and store.path not in run.survey.linked
    return _finding(store, "no setting names it any more", None) if is_forgotten else None


def _of_a_project(run: Run, store: Store, project: str, now: Resolved) -> Finding:
    root = project_root(project)
    if now.chosen_by:
        return _finding(store, f"{now.chosen_by} makes them load {tilde(now.store.path)}", project)
    if not store.folder_name and store.path not in run.survey.linked:
        return _finding(store, "no setting that applies names it any more", root)
    if os.path.realpath(project) != project:
        return _finding(store, f"{tilde(project)} is a symlink's name for {tilde(os.path.realpath(project))}", root)
    if os.path.isfile(f"{project}/.git"):
        message = f"this store is left over from a worktree, whose sessions now use the store of {tilde(root)}"
        return findings.WORKTREE_STORE.found(message, store, target=root, remedy=merge_command(store, root))
    return _finding(store, f"the project is now part of the repository {tilde(root)}", root)


def why_not_loaded(run: Run, store: Store, loaded_stores: LoadedStores) -> Finding | None:
    """An OSError if its project cannot be seen."""
    if store.kind != "project":
        return _of_an_agent(store) if store.kind == "agent" else None
    found_in, project, name = run.survey.settings.get(store.path), store.project, store.folder_name
    settings = loaded_stores.settings_of(store)
    if not project:
        return _of_no_known_project(run, store, settings) if found_in or not name else None
    if loaded_stores.is_the_default_of(store, project):
        return None
    os.stat(project)
    now = resolve(project, settings)
    has_the_right_name = name and not found_in and name == now.store.folder_name  # in a home that we do not know
    if now.store.path == store.path or has_the_right_name or store.path in loaded_stores.loaded:
        return None
    return _of_a_project(run, store, project, now)


# Where a project that is gone has most likely moved to.


_ALIKE = 8  # how many similar names are considered
_ASKED = 100  # how many repositories git is asked about


def successor(gone: str, commit: str | None, candidates: Iterable[str]) -> tuple[str, str] | None:
    """The best of `candidates` and why, given the project's old path and a commit that it was at."""
    if (main := gone.partition("/.claude/worktrees/")[0]) != gone and os.path.isdir(main):
        return main, "it was a worktree of that"
    existing = [path for path in dict.fromkeys(candidates) if path != gone and os.path.isdir(path)]
    by_name = {os.path.basename(path).casefold(): path for path in existing}
    name = os.path.basename(gone).casefold()
    alike = [by_name[close] for close in get_close_matches(name, by_name, _ALIKE, 0.75)]
    alike += [
        path for other, path in by_name.items() if min(len(name), len(other)) > 3 and (name in other or other in name)
    ]
    # The client lists projects in the order that it met them, so the newest are the likeliest.
    repositories = [path for path in dict.fromkeys([*alike, *reversed(existing)]) if os.path.isdir(f"{path}/.git")]
    for path in repositories[:_ASKED]:
        if commit and git.ask(path, "cat-file", "-e", commit) is not None:
            return path, "the same git history"
    return (alike[0], "a similar name") if alike else None


def neighbours(gone: str) -> list[str]:
    """A renamed project that the client has not been started in yet is still beside its old place."""
    parent = os.path.dirname(gone)
    return [os.path.join(parent, name) for name in names_in(parent)[:1000] if not name.startswith(".")]


# Memory that no session will load, because its project has moved on; and projects that share a store.


class Unloaded(NamedTuple):
    findings: list[Finding]  # why no session would load a store, if none would
    merged_into: Store | None  # the store that they load in its place


def _merged_into(run: Run, store: Store) -> Store | None:
    return run.history.events.merged_into(store) if run.records else None


def _likely_successor(run: Run, store: Store, gone: str) -> tuple[str, str] | None:
    """The likely successor and why. The search is slow, so it is repeated only when there are new candidates."""

    parent, projects = os.path.dirname(gone), run.survey.projects
    if not run.records:
        return successor(gone, None, [*neighbours(gone), *projects])
    candidates = [zlib.crc32(encode("\0".join(projects))), os.path.isdir(parent) and os.stat(parent).st_mtime_ns]
    saved = run.history.meta.of_store(store, "successor")
    if isinstance(saved, dict) and saved.get("among") == candidates:
        if (moved_to := saved.get("heir")) is None:
            return None
        if isinstance(moved_to, str) and os.path.isdir(moved_to):
            return moved_to, str(saved.get("why"))
    found = successor(gone, run.history.snapshots.last_commit(store), [*neighbours(gone), *projects])
    saved = {"among": candidates, "heir": found and found[0], "why": found and found[1]}
    run.history.meta.put_for_store(store, "successor", saved)
    return found


def _stranded(run: Run, store: Store, gone: str) -> Finding:
    moved_to, why = _likely_successor(run, store, gone) or (None, None)
    message = "the project is gone, so no session loads this memory"
    message += f"; it may now be {tilde(moved_to)} ({why})" if moved_to else ""
    return findings.STRANDED.found(message, store, target=moved_to, remedy=merge_command(store, moved_to))


def _shared_slug(run: Run, store: Store) -> Iterator[Finding]:
    sharing = run.survey.roots.get(store.folder_name or "", [])
    if len(sharing) > 1 and len(distinct := sorted(set(map(os.path.realpath, sharing)))) > 1:
        message = f"{some([tilde(path) for path in distinct])} have the same slug, so they share this store"
        both_exist = sum(map(os.path.isdir, distinct)) > 1
        yield findings.SHARED_SLUG.found(message, store, severity="warning" if both_exist else "info")


def _ignored_directory(store: Store, loaded_stores: LoadedStores) -> Iterator[Finding]:
    if store.kind != "project" or not store.project or not store.folder_name:
        return
    scope = strongest(loaded_stores.settings_of(store).scopes(store.project), "autoMemoryDirectory")
    if scope and not memory_directory(scope) and (value := scope.values["autoMemoryDirectory"]):
        meant = os.path.normpath(os.path.join(store.project, str(value).replace("\0", "")))
        meant = meant if is_path(meant) and len(meant) > 2 and str(value)[0] not in "~$" else "NEW_FOLDER"
        message = (
            f"the client ignores autoMemoryDirectory in {tilde(scope.file)}, which is no full path, so notes land here"
        )
        remedy = f"set it to {meant}, then: {merge_command(store, meant)}"
        yield findings.SETTING_IGNORED.found(message, store, target=scope.file, remedy=remedy)


def _is_excused(run: Run, store: Store) -> bool:
    is_named_by_a_variable = store.path == os.path.realpath(run.settings.named.forced_store or "/")
    return is_named_by_a_variable or (run.records and bool(run.history.meta.of_store(store, "by variable")))


def _of_a_project_that_is_gone(run: Run, store: Store, loaded_stores: LoadedStores, gone: str) -> Finding | None:
    may_serve_another = not store.folder_name or store.path in run.survey.linked
    if may_serve_another and store.path in loaded_stores.loaded:
        return None
    found = _stranded(run, store, gone)
    moved_with_its_setting = (
        found.target and resolve(found.target, loaded_stores.settings_of(store)).store.path == store.path
    )
    return None if moved_with_its_setting else found


def _reason(run: Run, store: Store, loaded_stores: LoadedStores) -> Finding | None:
    try:
        return why_not_loaded(run, store, loaded_stores)
    except PermissionError as error:
        message = f"its project cannot be read, nor so its settings: {cause(error)}"
        return findings.PROJECT_UNREADABLE.found(message, store)
    except OSError:
        return _of_a_project_that_is_gone(run, store, loaded_stores, store.project or "")


def why_unloaded(run: Run, store: Store, loaded_stores: LoadedStores) -> Unloaded:
    why = _reason(run, store, loaded_stores)
    merged_into = _merged_into(run, store) if why else None
    is_settled = why and why.mended_by == "merge" and (merged_into or _is_excused(run, store))
    found = [
        *_shared_slug(run, store),
        *_ignored_directory(store, loaded_stores),
        *([why] if why and not is_settled else []),
    ]
    return Unloaded(found, merged_into)


def _of_vanished_projects(run: Run) -> Iterator[tuple[Store, str]]:
    """Each such store, with where its project was."""
    for store in run.survey.stores:
        if store.kind == "project" and store.project and not os.path.isdir(store.project):
            yield store, store.project


def left_behind_by(run: Run, project: str) -> Iterator[Finding]:
    """The stranded stores that were probably this project's, under an earlier path."""
    loaded_stores = LoadedStores(run)
    for store, _ in _of_vanished_projects(run):
        yield from (found for found in why_unloaded(run, store, loaded_stores).findings if found.target == project)


def in_other_client_folders(run: Run, own: Store) -> Iterator[Store]:
    """The stores of the same project under another folder of the client, which have not been merged."""
    for store in run.stores():
        is_its_like = store.folder_name and store.folder_name == own.folder_name and store.path != own.path
        if is_its_like and os.path.exists(f"{store.path}/{INDEX}") and not _merged_into(run, store):
            yield store


def predecessor(run: Run, own: Store) -> str | None:
    """For a project whose store is empty: a line about another store that was probably its own."""
    project = own.project or ""
    for store in in_other_client_folders(run, own):
        return (
            f"this project has no memory here, but has some in {tilde(store.anchor)} ({merge_command(store, own.path)})"
        )
    for store, gone in _of_vanished_projects(run):
        if _merged_into(run, store):
            continue
        if successor(gone, run.history.snapshots.last_commit(store), [project]) and list_store(store.path):
            return f"this project has no memory yet, but {tilde(gone)} had ({merge_command(store, project)})"
    return None
