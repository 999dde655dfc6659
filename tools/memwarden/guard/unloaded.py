"""Stores that no session would load now, although their project is still there; each with the reason."""

import os

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.base.words import quoted
from memwarden.client.settings import Settings
from memwarden.client.slugs import project_root, slug
from memwarden.guard.loading import Loading
from memwarden.memory.resolving import Resolved, agent_folder, resolve, store_for_every_project
from memwarden.memory.stores import Store
from memwarden.run import Run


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


def why_not_loaded(run: Run, store: Store, loading: Loading) -> Finding | None:
    """An OSError if its project cannot be seen."""
    if store.kind != "project":
        return _of_an_agent(store) if store.kind == "agent" else None
    found_in, project, name = run.survey.settings.get(store.path), store.project, store.folder_name
    settings = loading.settings_of(store)
    if not project:
        return _of_no_known_project(run, store, settings) if found_in or not name else None
    if loading.is_the_default_of(store, project):
        return None
    os.stat(project)
    now = resolve(project, settings)
    has_the_right_name = name and not found_in and name == now.store.folder_name  # in a home that we do not know
    if now.store.path == store.path or has_the_right_name or store.path in loading.loaded:
        return None
    return _of_a_project(run, store, project, now)
