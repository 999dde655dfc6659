"""Find every store, and tell which one a directory means."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import NotFound, cause
from memwarden.base.files import names_in
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import Json
from memwarden.base.paths import home, tilde, within
from memwarden.client.settings import Settings, is_path, memory_directory, strongest
from memwarden.client.slugs import project_root, slug
from memwarden.memory.listing import INDEX

_AGENT_FOLDERS = ("agent-memory", "agent-memory-local")


class Store(NamedTuple):
    path: str  # the real path
    kind: str  # project, agent or extra
    project: str | None
    anchor: str  # while this directory is missing too, a missing store is only out of sight

    @property
    def label(self) -> str:
        return label(self.path, self.kind, self.project)


class Survey(NamedTuple):
    stores: list[Store]  # those that may hold something
    empty: list[str]
    projects: list[str]
    roots: dict[str, list[str]]  # the known projects behind each slug
    dream: Json
    settings: Settings


def label(path: str, kind: str, project: str | None) -> str:
    """What a person knows a store by: its project."""
    if kind == "agent":
        return f"{tilde(project) + ', ' if project else ''}agent {os.path.basename(path)}"
    return tilde(project or path)


def _kind_of(path: str) -> str:
    parent = os.path.dirname(path)
    if os.path.basename(parent) in _AGENT_FOLDERS:
        return "agent"
    return "project" if os.path.basename(os.path.dirname(parent)) == "projects" else "extra"


def _store(path: str, kind: str, project: str | None, anchor: str | None = None) -> Store:
    real = os.path.realpath(path)
    return Store(real, kind, project, anchor if anchor and real == path else os.path.dirname(real))


def _base(settings: Settings) -> str:
    remote = os.environ.get("CLAUDE_CODE_REMOTE_MEMORY_DIR")
    return os.path.realpath(remote) if remote else settings.folder


def _by_slug(projects: Iterable[str]) -> dict[str, list[str]]:
    roots: dict[str, list[str]] = {}
    for project in projects:
        roots.setdefault(slug(project), []).append(project)
    return roots


def _default_stores(base: str, roots: dict[str, list[str]], empty: list[str], problems: list[Finding]) -> list[Store]:
    """The stores under `projects/`. There may be thousands, nearly all empty, so each costs one listing."""
    try:
        entries = sorted((entry.name, entry.is_symlink()) for entry in os.scandir(f"{base}/projects"))
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            message = f"{tilde(base)}/projects cannot be listed: {cause(error)}"
            problems.append(Finding("unreadable", "error", message, "fix its owner and mode", file=f"{base}/projects"))
        return []
    filled, plain = [], not os.path.islink(f"{base}/projects")
    for name, linked in entries:
        path = f"{base}/projects/{name}/memory"
        try:
            with os.scandir(path) as inside:
                holds_something = next(inside, None) is not None
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            holds_something = True  # the check will say what is wrong with it
        if holds_something:
            filled.append((name, path, plain and not linked and not os.path.islink(path)))
        else:
            empty.append(path)
    if any(name not in roots for name, _, _ in filled):  # perhaps the client was only ever started in a subfolder
        stored = {path.split("/")[-2] for path in (*empty, *(path for _, path, _ in filled))}
        roots = _by_slug({project_root(project) for name in roots.keys() - stored for project in roots[name]}) | roots
    stores = []
    for name, path, real in filled:
        found = roots.get(name, [])
        project = max(found, key=os.path.isdir) if len(found) > 1 else next(iter(found), None)
        stores.append(Store(path, "project", project, base) if real else _store(path, "project", project))
    return stores


def _agent_stores(folder: str, project: str | None, anchor: str) -> Iterator[Store]:
    paths = (f"{folder}/{name}" for name in names_in(folder))
    return (_store(path, "agent", project, anchor) for path in paths if os.path.isdir(path))


def _named_stores(settings: Settings, projects: Iterable[str]) -> Iterator[Store]:
    """The stores that settings name, and subagents' stores."""
    directories = [os.environ.get("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE"), *map(memory_directory, settings.scopes())]
    yield from (_store(path, "project", None) for path in directories if path and is_path(path))
    yield from _agent_stores(f"{_base(settings)}/agent-memory", None, _base(settings))
    for project in projects:
        if not os.access(f"{project}/.claude", os.F_OK):
            continue
        for scope in settings.scopes(project):
            if scope.repository and (path := memory_directory(scope)) and os.path.lexists(f"{path}/{INDEX}"):
                yield _store(path, "project", project)
        for folder in _AGENT_FOLDERS:
            yield from filter(_is_trusted, _agent_stores(f"{project}/.claude/{folder}", project, project))


def _is_trusted(store: Store) -> bool:
    """A repository's link to somewhere else is a claim, like its settings: it counts only if an index is there."""
    return store.anchor == store.project or os.path.lexists(f"{store.path}/{INDEX}")


def _working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:
        return home()


def is_ignored(store: Store, config: Config) -> bool:
    if not config.ignore:
        return False
    from fnmatch import fnmatchcase

    patterns = {*config.ignore, *map(os.path.realpath, config.ignore)}
    return any(name == p or fnmatchcase(name, p) for name in (store.path, store.project) if name for p in patterns)


def survey(config: Config, remembered: Sequence[Store] = ()) -> Survey:
    """Look for stores. Those `remembered` from earlier runs keep their project, which may be known nowhere else."""
    settings = Settings()
    listed, dream = settings.global_config()
    here = _working_directory()
    projects = list(dict.fromkeys([*listed, *(s.project for s in remembered if s.project), project_root(here)]))
    roots = _by_slug(projects)
    empty: list[str] = []
    stores: dict[str, Store] = {}
    owners = {store.path: store.project for store in remembered}
    for store in (
        *_default_stores(_base(settings), roots, empty, settings.problems),
        *_named_stores(settings, dict.fromkeys([*projects, here])),
        *(_store(path, "agent" if _kind_of(path) == "agent" else "extra", None) for path in config.extra),
    ):
        if store.path not in stores or (store.kind == "project" and store.project and not stores[store.path].project):
            owner = owners.get(store.path)
            keep = owner and owner != store.project and (not store.project or os.path.isdir(owner))
            stores[store.path] = store._replace(project=owner) if keep else store
    for path in config.extra:
        if not os.path.isdir(path):
            message = f"the extra store {tilde(path)} is not a directory"
            settings.problems.append(
                Finding("config", "warning", message, "mend [stores] extra, or mount it", file=path)
            )
    return Survey([s for s in stores.values() if not is_ignored(s, config)], empty, projects, roots, dream, settings)


def project_store(directory: str, settings: Settings) -> Store:
    """The store that a session started in `directory` uses. It may not exist yet."""
    root, base = project_root(directory), _base(settings)
    if is_path(forced := os.environ.get("CLAUDE_COWORK_MEMORY_PATH_OVERRIDE", "")):
        return _store(forced, "project", root)
    scopes = settings.scopes(os.path.realpath(directory))
    if not any(scope.repository for scope in scopes):
        scopes = settings.scopes(root)
    scope = strongest(scopes, "autoMemoryDirectory")
    if scope and (path := memory_directory(scope)) and (not scope.repository or os.path.lexists(f"{path}/{INDEX}")):
        return _store(path, "project", root if scope.repository else None)
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME", "") if os.environ.get("CLAUDE_CONFIG_DIR") else ""
    name = name if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) else slug(root)
    return _store(f"{base}/projects/{name}/memory", "project", root, base)


def subagent_stores(directory: str, name: str, settings: Settings) -> list[Store]:
    """The three places where a subagent started in `directory` may keep its store."""
    project, base = os.path.realpath(directory), _base(settings)
    local = [_store(f"{project}/.claude/{folder}/{name}", "agent", project, project) for folder in _AGENT_FOLDERS]
    return [_store(f"{base}/agent-memory/{name}", "agent", None, base), *filter(_is_trusted, local)]


def store_named(directory: str | None, found: Survey, remembered: Sequence[Store] = ()) -> Store:
    """What `--store DIR` means; without it, the current project's store."""
    if directory is None:
        directory = _working_directory()
        if not os.path.lexists(f"{directory}/{INDEX}") or _kind_of(directory) == "extra":
            return project_store(directory, found.settings)
    path = os.path.realpath(os.path.expanduser(directory))
    known = {store.path: store for store in (*remembered, *found.stores)}
    if path in known:
        return known[path]
    if os.path.lexists(f"{path}/{INDEX}") and not os.path.lexists(f"{path}/.git"):
        return _store(path, _kind_of(path), None)
    if _kind_of(path) == "project" and os.path.basename(path) == "memory" and within(path, _base(found.settings)):
        return _store(
            path, "project", next(iter(found.roots.get(path.split("/")[-2], ())), None), _base(found.settings)
        )
    if os.path.isdir(path):
        return project_store(path, found.settings)
    for store in known.values():  # a project that has been moved or deleted
        if store.kind == "project" and (store.project == path or store.path.endswith(f"/{slug(path)}/memory")):
            return store
    raise NotFound(
        f"{directory} is neither a store nor a project", hint="name a directory; `memwarden check` lists them"
    )


def is_index_path(path: str) -> bool:
    return not os.path.isdir(path) or os.path.basename(path) == INDEX


def store_of_path(path: str, found: Survey) -> Store:
    """What a path on the command line means: an index file's directory, a store, or a project."""
    if not os.path.lexists(path):
        raise NotFound(f"{path} does not exist", hint=f"name a store, a project or a {INDEX}")
    if not is_index_path(path):
        return store_named(path, found)
    directory = os.path.realpath(os.path.dirname(path) or ".")
    return next((s for s in found.stores if s.path == directory), _store(directory, _kind_of(directory), None))
