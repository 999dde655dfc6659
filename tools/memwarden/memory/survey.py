"""Find every store on the machine."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memwarden.base import findings
from memwarden.base.config import Config
from memwarden.base.errors import cause
from memwarden.base.files import names_in
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde, working_directory
from memwarden.client.settings import Dream, Settings, memory_directory
from memwarden.client.slugs import project_root, slug
from memwarden.memory.listing import INDEX, is_settled
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_ignored, kind_of, store_at

Roots = dict[str, list[str]]  # the known projects behind each slug
EmptyFolders = dict[str, tuple[int, int]]  # by path, the inode and the ctime


class Survey(NamedTuple):
    stores: list[Store]  # those that may hold something
    empty: list[str]
    projects: list[str]
    roots: Roots
    dream: Dream
    settings: dict[str, Settings]  # by store, those of the client home that it was found in
    problems: list[Finding]


def _by_slug(projects: Iterable[str]) -> Roots:
    roots: Roots = {}
    for project in projects:
        roots.setdefault(slug(project), []).append(project)
    return roots


class Emptiness:
    """Which folders are empty. There may be thousands, and a stat costs a quarter of a listing.

    So a folder that was empty `before` is not listed again until its inode or its ctime has changed.
    """

    def __init__(self, before: EmptyFolders) -> None:
        self._before, self._began = before, time.time()
        self.found: list[str] = []
        self.settled: EmptyFolders = {}  # for the next survey

    def holds_something(self, path: str) -> bool | None:
        """None if there is no such directory."""
        try:
            status = os.stat(path)
            identity = (status.st_ino, status.st_ctime_ns)
            if self._before.get(path) != identity:
                with os.scandir(path) as inside:
                    if next(inside, None):
                        return True
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            return True  # the check will say what is wrong with it
        self.found.append(path)
        if self._before.get(path) == identity or is_settled(status.st_ctime_ns, self._began):
            self.settled[path] = identity
        return False


def _default_stores(base: str, roots: Roots, emptiness: Emptiness, problems: list[Finding]) -> Iterator[Store]:
    """The stores under `projects/`."""
    folder = f"{base}/projects"
    try:
        linked = {entry.name: entry.is_symlink() for entry in os.scandir(folder)}
    except OSError as error:
        if not isinstance(error, FileNotFoundError):
            problems.append(findings.UNREADABLE.found(f"{tilde(folder)} cannot be listed: {cause(error)}", file=folder))
        return
    holding = {name: emptiness.holds_something(f"{folder}/{name}/memory") for name in sorted(linked)}
    filled = [name for name, holds in holding.items() if holds]
    if any(name not in roots for name in filled):  # perhaps the client was only ever started in a subfolder
        storeless = (project for name in roots if holding.get(name) is None for project in roots[name])
        roots = _by_slug(set(map(project_root, storeless))) | roots
    folder_is_linked = os.path.islink(folder)
    for name in filled:
        path, candidates = f"{folder}/{name}/memory", roots.get(name, [])
        project = max(candidates, key=os.path.isdir) if len(candidates) > 1 else next(iter(candidates), None)
        if folder_is_linked or linked[name] or os.path.islink(path):
            yield store_at(path, "project", project)
        else:
            yield Store(path, "project", project, base)


def _agent_stores(folder: str, project: str | None, anchor: str) -> Iterator[Store]:
    paths = (f"{folder}/{name}" for name in names_in(folder))
    return (store_at(path, "agent", project, anchor) for path in paths if os.path.isdir(path))


def is_trusted(store: Store) -> bool:
    """A repository's link to somewhere else is a claim, like its settings: it counts only if an index is there."""
    return store.anchor == store.project or os.path.lexists(f"{store.path}/{INDEX}")


def _named_stores(settings: Settings, projects: Iterable[str]) -> Iterator[Store]:
    """The stores that settings name, and subagents' stores."""
    base = settings.home.memory_base
    directories = [settings.home.forced_store, *map(memory_directory, settings.scopes())]
    yield from (store_at(path, "project", None) for path in directories if path)
    yield from _agent_stores(f"{base}/agent-memory", None, base)
    for project in projects:
        if not os.access(f"{project}/.claude", os.F_OK):
            continue
        for scope in settings.scopes(project):
            if scope.repository and (path := memory_directory(scope)) and os.path.lexists(f"{path}/{INDEX}"):
                yield store_at(path, "project", project)
        for folder in AGENT_FOLDERS:
            yield from filter(is_trusted, _agent_stores(f"{project}/.claude/{folder}", project, project))


def _extra_stores(config: Config, problems: list[Finding]) -> Iterator[Store]:
    for path in config.extra:
        if not os.path.isdir(path):
            message = f"the extra store {tilde(path)} is not a directory"
            problems.append(findings.CONFIG.found(message, file=path, remedy="mend [stores] extra, or mount it"))
        yield store_at(path, "agent" if kind_of(path) == "agent" else "extra", None)


def _once_each(found: Iterable[Store], known: Sequence[Store]) -> list[Store]:
    """The first find of each path wins, unless a later one names its project. A known project stays while it exists."""
    stores: dict[str, Store] = {}
    owners = {store.path: store.project for store in known}
    for store in found:
        earlier, owner = stores.get(store.path), owners.get(store.path)
        if earlier is None or (store.kind == "project" and store.project and not earlier.project):
            keeps_owner = owner and owner != store.project and (not store.project or os.path.isdir(owner))
            stores[store.path] = store._replace(project=owner) if keeps_owner else store
    return list(stores.values())


def survey(config: Config, homes: Sequence[Settings], known: Sequence[Store], emptiness: Emptiness) -> Survey:
    """Search each client home, the current one first. `known` stores keep a project that is listed nowhere."""
    global_configs = [settings.global_config() for settings in homes]
    here = working_directory()
    listed = [project for global_config in global_configs for project in global_config.projects]
    projects = list(dict.fromkeys([*listed, *(store.project for store in known if store.project), project_root(here)]))
    roots = _by_slug(projects)
    found: list[Store] = []
    problems: list[Finding] = []
    settings_of: dict[str, Settings] = {}
    for settings in homes:
        its_stores = [
            *_default_stores(settings.home.memory_base, roots, emptiness, problems),
            *_named_stores(settings, dict.fromkeys([*projects, here])),
        ]
        found += its_stores
        problems += settings.problems
        settings_of = {store.path: settings for store in its_stores} | settings_of
    found += _extra_stores(config, problems)
    stores = [store for store in _once_each(found, known) if not is_ignored(store, config)]
    return Survey(
        stores, emptiness.found, projects, roots, global_configs[0].dream, settings_of, list(dict.fromkeys(problems))
    )
