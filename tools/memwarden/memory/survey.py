"""Find every store on the machine."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Optional

from memwarden.base import findings
from memwarden.base.config import Config
from memwarden.base.errors import cause
from memwarden.base.files import names_in
from memwarden.base.findings import Finding
from memwarden.base.paths import tilde, working_directory
from memwarden.client.settings import Scope, Settings, has_client_folder, local_settings, memory_directory
from memwarden.client.slugs import Roots, by_slug, project_root, projects_with
from memwarden.memory.listing import INDEX, is_settled
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_ignored, is_trusted, kind_of, store_at

Folders = dict[tuple[str, int, int], bool]  # by path, inode and ctime: whether it held something


class Survey(NamedTuple):
    stores: list[Store]  # those that may hold something
    empty: list[str]
    projects: list[str]
    roots: Roots
    settings: dict[str, Settings]  # by store, those of the client home that it was found in
    linked: set[str]  # the stores that a symlink under `projects/` leads to
    problems: list[Finding]


class EmptyFolders:
    """Which folders are empty. There may be thousands, and a stat costs a quarter of a listing.

    So a folder that was listed `before` is not listed again until its inode or its ctime has changed.
    """

    def __init__(self, before: Folders) -> None:
        self._before, self._began = before, time.time()
        self.found: list[str] = []
        self.missing: list[str] = []
        self.settled: Folders = {}  # for the next survey

    def holds_something(self, path: str) -> Optional[bool]:
        """None if there is no such directory."""
        try:
            status = os.stat(path)
            holds = remembered = self._before.get(identity := (path, status.st_ino, status.st_ctime_ns))
            if holds is None:
                with os.scandir(path) as inside:
                    holds = any(inside)
        except (FileNotFoundError, NotADirectoryError):
            self.missing.append(path)
            return None
        except OSError:
            return True  # the check will say what is wrong with it
        if remembered is not None or is_settled(status.st_ctime_ns, self._began):
            self.settled[identity] = holds
        if not holds:
            self.found.append(path)
        return holds


def _entries(folder: str, problems: list[Finding]) -> dict[str, bool]:
    """By name, whether it is a symlink."""
    try:
        return {entry.name: entry.is_symlink() for entry in os.scandir(folder)}
    except OSError as error:
        if not isinstance(error, (FileNotFoundError, NotADirectoryError)):
            problems.append(findings.UNREADABLE.found(f"{tilde(folder)} cannot be listed: {cause(error)}", file=folder))
        return {}


def _links_to_nowhere(config: Config, missing: list[str], roots: Roots, known: set[str]) -> Iterator[Finding]:
    """The check itself tells of a `known` store that is out of sight."""
    for link in filter(os.path.islink, missing):
        store = store_at(link, "project", next(iter(roots.get(link.split("/")[-2], ())), None))
        if store.path not in known and not is_ignored(store, config):
            message = f"{tilde(link)} is a symlink to {tilde(store.path)}, which is missing or not mounted"
            yield findings.OUT_OF_SIGHT.found(message, store, remedy="mount it, or mend the link")


def _default_stores(
    base: str, roots: Roots, known: set[str], empty_folders: EmptyFolders, problems: list[Finding]
) -> Iterator[Store]:
    """The stores under `projects/`."""
    linked = _entries(folder := f"{base}/projects", problems)
    holding = {name: empty_folders.holds_something(f"{folder}/{name}/memory") for name in linked}
    filled = sorted(name for name, holds in holding.items() if holds)
    if any(name not in roots for name in filled):  # perhaps the client was only ever started in a subfolder
        storeless = (project for name in roots if holding.get(name) is None for project in roots[name])
        roots = by_slug(set(map(project_root, storeless))) | roots
        # `claude -p` lists no project. The search is slow, so it is made at the first sight of a store.
        new = [name for name in filled if name not in roots and f"{folder}/{name}/memory" not in known]
        roots = by_slug(projects_with(new)) | roots
    folder_is_linked = os.path.islink(folder)
    for name in filled:
        path, candidates = f"{folder}/{name}/memory", roots.get(name, [])
        project = max(candidates, key=os.path.isdir) if len(candidates) > 1 else next(iter(candidates), None)
        if folder_is_linked or linked[name] or os.path.islink(path):
            yield store_at(path, "project", project)
        else:
            yield Store(path, "project", project, base)


def _agent_stores(folder: str, names: Iterable[str], project: Optional[str], anchor: str) -> Iterator[Store]:
    paths = (f"{folder}/{name}" for name in sorted(names))
    return (store_at(path, "agent", project, anchor) for path in paths if os.path.isdir(path))


def _stores_named_in(scopes: Iterable[Scope]) -> Iterator[Store]:
    """A shared file may be a stranger's and name any folder. Until a session has been there, it needs an index."""
    for scope in scopes:
        is_a_claim = scope.project and scope.file != local_settings(scope.project)
        if (path := memory_directory(scope)) and (not is_a_claim or os.path.lexists(f"{path}/{INDEX}")):
            yield store_at(path, "project", scope.project)


def _named_stores(settings: Settings, projects: Iterable[str]) -> Iterator[Store]:
    """The stores that settings name, whether or not those apply, and subagents' stores."""
    forced = (home.forced_store for home in (settings.home, settings.named))
    yield from (store_at(path, "project", None) for path in forced if path)
    yield from _stores_named_in(settings.scopes())
    for project in filter(has_client_folder, projects):
        if scopes := settings.of_project(project):
            yield from _stores_named_in(scopes)
            for folder in (f"{project}/.claude/{name}" for name in AGENT_FOLDERS):
                yield from filter(is_trusted, _agent_stores(folder, names_in(folder), project, project))
    yield from _stores_named_in(settings.rejected)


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


def survey(config: Config, homes: Sequence[Settings], known: Sequence[Store], empty_folders: EmptyFolders) -> Survey:
    """Search each client home, the current one first. `known` stores keep a project that is listed nowhere."""
    here = working_directory()
    listed = [project for settings in homes for project in settings.global_config.projects]
    projects = list(dict.fromkeys([*listed, *(store.project for store in known if store.project), project_root(here)]))
    roots, linked, starts = by_slug(projects), set[str](), list(dict.fromkeys([*projects, here]))
    known_paths = {store.path for store in known}
    found: list[Store] = []
    problems: list[Finding] = []
    settings_of: dict[str, Settings] = {}
    for settings in homes:
        its_stores: list[Store] = []
        for base in dict.fromkeys([settings.home.memory_base, settings.named.memory_base]):
            its_stores += (defaults := list(_default_stores(base, roots, known_paths, empty_folders, problems)))
            its_stores += _agent_stores(folder := f"{base}/agent-memory", _entries(folder, problems), None, base)
            linked.update(store.path for store in defaults if store.anchor != base)
        its_stores += _named_stores(settings, starts)
        found += its_stores
        problems += settings.problems
        settings_of = {store.path: settings for store in its_stores} | settings_of
    found += _extra_stores(config, problems)
    stores = [store for store in _once_each(found, known) if not is_ignored(store, config)]
    problems += _links_to_nowhere(config, empty_folders.missing, roots, known_paths)
    return Survey(stores, empty_folders.found, starts, roots, settings_of, linked, list(dict.fromkeys(problems)))
