"""Which store a path or a name means."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from memwarden.base.commands import COMMAND_NAMES
from memwarden.base.errors import NotFound, Usage
from memwarden.base.paths import tilde, within, working_directory
from memwarden.base.words import some, suggestion
from memwarden.client.settings import Settings
from memwarden.client.slugs import Roots, project_root, slug
from memwarden.memory.listing import INDEX
from memwarden.memory.session_store import resolve
from memwarden.memory.stores import Store, kind_of, store_at

_NOT_SEARCHED = (".git", "node_modules", "__pycache__", ".venv", ".tox")


def names_an_index(path: str) -> bool:
    """Whether a path that exists names an index file, and not a store or a project."""
    return os.path.lexists(path) and (not os.path.isdir(path) or os.path.basename(path) == INDEX)


def store_called(name: str, stores: Sequence[Store]) -> Store:
    """By its project's or its agent's name, or by a part that only one has. A project comes before its agents."""
    wanted, labelled = name.casefold(), {store.path: store for store in stores}.values()
    exact = [store for store in labelled if wanted == store.name.casefold()]
    found = exact or [store for store in labelled if wanted and wanted in store.label.casefold()]
    projects = [store for store in found if store.kind == "project"]
    if len(projects) == 1 and all(store.project == projects[0].project for store in found):
        return projects[0]
    if len(found) > 1:
        paths = some([tilde(store.path) for store in found], 4)
        raise Usage(f"{name} could mean {len(found)} stores: {paths}", hint="give more of the name, or the path")
    if not found:
        # After a flag, a mistyped command is taken for the name of a store.
        otherwise = suggestion(name, COMMAND_NAMES, "name a directory; `memwarden check` lists them")
        hint = suggestion(name, [store.name for store in labelled], otherwise)
        raise NotFound(f"{name} is neither a store nor a project", hint)
    return found[0]


def _is_another_spelling(path: str, other: str) -> bool:
    """On a disk that ignores case, a real path keeps the case that it was typed in."""
    return (
        path.casefold() == other.casefold() and all(map(os.path.isdir, (path, other))) and os.path.samefile(path, other)
    )


def _by_name(name: str, by_path: dict[str, Store], roots: Roots, settings: Settings) -> Store:
    """A project's name means what its path does, whatever stores it has had, unless another has that name too."""
    namesakes = (project for known in roots.values() for project in known if os.path.basename(project) == name)
    projects = [project for project in namesakes if os.path.isdir(project) and project_root(project) == project]
    loaded = {store.path: store for store in (resolve(project, settings).store for project in projects)}
    others = (store for store in by_path.values() if store.name == name and store.path not in loaded)
    has_a_rival = any(store.project not in projects or store.is_of_another_home for store in others)
    if len(loaded) == 1 and not has_a_rival:
        path, store = loaded.popitem()
        return by_path.get(path, store)
    return store_called(name, [*loaded.values(), *by_path.values()])


def store_named(name: str | None, stores: Sequence[Store], roots: Roots, settings: Settings) -> Store:
    """What a name, or the path of a store, a project or an index file means; with none, the working directory.

    A folder is a store if it is a known one, or has an index and is no repository's root. Any other is a project.
    """
    if name is None:
        name = working_directory()
        is_in_a_store = os.path.lexists(f"{name}/{INDEX}") and kind_of(name) != "extra"
        if not is_in_a_store:
            return resolve(name, settings).store
    given = os.path.expanduser(name)
    is_index = names_an_index(given)
    path = os.path.realpath((os.path.dirname(given) or ".") if is_index else given)
    by_path = {store.path: store for store in stores}
    if known := by_path.get(path) or next(
        (by_path[each] for each in by_path if _is_another_spelling(path, each)), None
    ):
        return known
    if is_index or (os.path.lexists(f"{path}/{INDEX}") and not os.path.lexists(f"{path}/.git")):
        return store_at(path, kind_of(path), None)
    base = settings.home.memory_base
    if kind_of(path) == "project" and os.path.basename(path) == "memory" and within(path, base):
        return store_at(path, "project", next(iter(roots.get(path.split("/")[-2], ())), None), base)
    if kind_of(path) == "agent" and os.path.isdir(os.path.dirname(path)):
        return store_at(path, "agent", None)
    if os.path.isdir(path):
        return resolve(path, settings).store
    for store in by_path.values():  # a project that has been moved or deleted
        if store.kind == "project" and (store.project == path or store.path.endswith(f"/{slug(path)}/memory")):
            return store
    if given.startswith(("/", "./", "../")):
        raise NotFound(
            f"{name} is neither a store nor a project", hint="name a directory; `memwarden check` lists them"
        )
    return _by_name(name, by_path, roots, settings)


def stores_below(top: str) -> Iterator[Store]:
    """The folders with an index, and subagents' folders. An index below a store is its own, unless in a repository."""
    owners: list[str] = []
    for folder, inside, names in os.walk(os.path.realpath(top)):
        is_an_agents = kind_of(folder) == "agent" and any(name.endswith(".md") for name in names)
        if is_an_agents or (INDEX in names and not any(within(folder, owner) for owner in owners)):
            yield store_at(folder, kind_of(folder), None)
            owners += [] if ".git" in (*inside, *names) else [folder]
        inside[:] = sorted(name for name in inside if name not in _NOT_SEARCHED)
