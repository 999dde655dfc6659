"""Which store a session uses, and which one a path means. Only `Run` asks."""

import os
import re
from collections.abc import Sequence

from memwarden.base.errors import NotFound
from memwarden.base.paths import within, working_directory
from memwarden.client.settings import Settings, memory_directory, strongest
from memwarden.client.slugs import project_root, slug
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import AGENT_FOLDERS, Store, kind_of, store_at
from memwarden.memory.survey import Roots, is_trusted


def project_store(directory: str, settings: Settings) -> Store:
    """The store that a session started in `directory` uses. It may not exist yet."""
    root, home = project_root(directory), settings.home
    if home.forced_store:
        return store_at(home.forced_store, "project", root)
    scopes = settings.scopes(os.path.realpath(directory))
    if not any(scope.repository for scope in scopes):
        scopes = settings.scopes(root)
    scope = strongest(scopes, "autoMemoryDirectory")
    if scope and (path := memory_directory(scope)) and (not scope.repository or os.path.lexists(f"{path}/{INDEX}")):
        return store_at(path, "project", root if scope.repository else None)
    path = f"{home.memory_base}/projects/{home.project_name or slug(root)}/memory"
    return store_at(path, "project", root, home.memory_base)


def subagent_stores(directory: str, agent_type: str, settings: Settings) -> list[Store]:
    """The three places where a subagent started in `directory` may keep its store."""
    project, base = os.path.realpath(directory), settings.home.memory_base
    name = re.sub("[^A-Za-z0-9_-]", "-", agent_type)
    local = [store_at(f"{project}/.claude/{folder}/{name}", "agent", project, project) for folder in AGENT_FOLDERS]
    return [store_at(f"{base}/agent-memory/{name}", "agent", None, base), *filter(is_trusted, local)]


def names_an_index(path: str) -> bool:
    """Whether a path that exists names an index file, and not a store or a project."""
    return os.path.lexists(path) and (not os.path.isdir(path) or os.path.basename(path) == INDEX)


def store_named(name: str | None, stores: Sequence[Store], roots: Roots, settings: Settings) -> Store:
    """What the path of a store, a project or an index file means; with none, the working directory."""
    if name is None:
        name = working_directory()
        is_in_a_store = os.path.lexists(f"{name}/{INDEX}") and kind_of(name) != "extra"
        if not is_in_a_store:
            return project_store(name, settings)
    given = os.path.expanduser(name)
    is_index = names_an_index(given)
    path = os.path.realpath((os.path.dirname(given) or ".") if is_index else given)
    by_path = {store.path: store for store in stores}
    if path in by_path:
        return by_path[path]
    if is_index or (os.path.lexists(f"{path}/{INDEX}") and not os.path.lexists(f"{path}/.git")):
        return store_at(path, kind_of(path), None)
    base = settings.home.memory_base
    if kind_of(path) == "project" and os.path.basename(path) == "memory" and within(path, base):
        return store_at(path, "project", next(iter(roots.get(path.split("/")[-2], ())), None), base)
    if os.path.isdir(path):
        return project_store(path, settings)
    for store in by_path.values():  # a project that has been moved or deleted
        if store.kind == "project" and (store.project == path or store.path.endswith(f"/{slug(path)}/memory")):
            return store
    raise NotFound(f"{name} is neither a store nor a project", hint="name a directory; `memwarden check` lists them")
