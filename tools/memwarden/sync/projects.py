"""Which of this machine's stores are synced, and which of them a store of another machine is."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from memwarden.base import git, remotes
from memwarden.base.paths import home, within
from memwarden.base.records import Json
from memwarden.base.sync_state import SyncState
from memwarden.base.times import DAY
from memwarden.client.settings import Settings
from memwarden.client.slugs import project_root
from memwarden.memory.session_store import resolve, store_for_every_project
from memwarden.memory.stores import Store, is_ignored, store_at
from memwarden.run import Run
from memwarden.sync.parts import Listed

EVERY_PROJECT = "every project"  # the key of a store that belongs to none
EXCLUDED = "[sync] exclude keeps it on this machine"
_SCOPE = r"agent-memory(?:-local)?/[A-Za-z0-9_-]{1,200}"
_REMOTE = "remote "


def scope_of(store: Store) -> str:
    return "/".join(store.path.split("/")[-2:]) if store.kind == "agent" else ""


def _is_excluded(store: Store, patterns: Sequence[str]) -> bool:
    """A folder stands for all the projects and stores below it."""
    paths = list(filter(None, [store.path, store.project]))
    spellings = {*patterns, *map(os.path.realpath, patterns)}
    return any(
        within(path, each) or fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*")
        for path in paths
        for each in spellings
    )


def _may_be_one(key: str, other: str) -> bool:
    are_remotes = key.startswith(_REMOTE) and other.startswith(_REMOTE)
    return key == other or (are_remotes and remotes.may_be_one(key.removeprefix(_REMOTE), other.removeprefix(_REMOTE)))


def _settings_stamp() -> list[float]:
    """What the remotes resolve to is worked out again each day, and when the usual files of settings change."""
    files = (f"{home()}/{name}" for name in (".gitconfig", ".config/git/config", ".ssh/config"))
    return [time.time() // DAY, *(os.path.getmtime(file) if os.path.exists(file) else 0 for file in files)]


class Projects:
    def __init__(self, run: Run, settings: Settings, state: SyncState) -> None:
        self._run, self._settings, self._maps = run, settings, [each.partition("=")[::2] for each in state.maps]
        stamp = _settings_stamp()
        self.remotes: Json = state.remotes if state.remotes and state.remotes.get("") == stamp else {"": stamp}
        self.keys: dict[Store, list[str]] = {}  # its own first, then those that it had, or that --map has given it
        self.left_out: dict[Store, str] = {}  # and why
        self._by_key: dict[tuple[str, str], Store] = {}  # by a key that is its own now, and its scope
        self._by_path: dict[str, Store] = {}
        self._saved = run.history.meta.of_every_store("sync keys")
        synced = {*self._saved, *run.history.meta.of_every_store("synced")}
        for store in sorted(run.stores(emptied=True), key=lambda store: (store.path not in synced, store.path)):
            if run.survey.settings.get(store.path, settings) is settings and store.kind != "extra":
                self._add(store)
        for store, keys in self.keys.items():  # a project that has been synced stays matched when its remote changes
            keys += (key for key in self._saved.get(store.path, ()) if (key, scope_of(store)) not in self._by_key)

    def save(self) -> None:
        for store, keys in self.keys.items():
            if keys != self._saved.get(store.path):
                self._run.history.meta.put_for_store(store, "sync keys", keys)

    def _keys_of(self, project: str | None) -> list[str]:
        """Its git remote and its path inside that repository; else its path under the home; else its path."""
        if not project:
            return [EVERY_PROJECT]
        if (top := git.top_level(project)) and (addresses := remotes.addresses_of(top)):
            written = remotes.name_of(addresses[0], top)
            if written not in self.remotes:
                self.remotes[written] = remotes.resolved(addresses[0], top)
            names = [self.remotes[written]]
            if written not in names and not remotes.is_an_alias(written.partition("/")[0]):  # the other may be a mirror
                names.append(written)
            return [f"{_REMOTE}{name}{project.removeprefix(top)}" for name in names]
        real_home = os.path.realpath(home())
        return [f"path ~{project.removeprefix(real_home)}" if within(project, real_home) else f"path {project}"]

    def _store_in(self, project: str | None, scope: str) -> Store | None:
        """Where this machine's sessions look for it. No other folder is ever written."""
        settings = self._settings
        if not scope and project:
            return resolve(project, settings).store
        if not scope:
            return (named := store_for_every_project(settings, settings.scopes())) and named.store
        base = f"{project}/.claude" if project else settings.home.memory_base
        store = store_at(f"{base}/{scope}", "agent", project, project or base)
        return store if re.fullmatch(_SCOPE, scope) and store.path == f"{base}/{scope}" else None

    def _why_not(self, store: Store) -> str | None:
        if _is_excluded(store, self._run.config.sync_exclude):
            return EXCLUDED
        if is_ignored(store, self._run.config):
            return "[stores] ignore lists it"
        if not store.project and store.folder_name:
            return "its project is not known"
        if store.project and (not os.path.isdir(store.project) or "/.claude/worktrees/" in store.project):
            return "its project is gone, or is a worktree"
        if os.path.exists(f"{store.path}/.memory-sync"):
            return "the client syncs it itself"
        if (top := git.top_level(store.path)) and git.ask(top, "ls-files", "--", store.path):
            return "git tracks it"
        is_loaded = (loaded := self._store_in(store.project, scope_of(store))) and loaded.path == store.path
        return None if is_loaded else "no session loads it"

    def _add(self, store: Store) -> Store:
        """Return it as it is known, be it synced or left out."""
        if store.path in self._by_path:
            return self._by_path[store.path]
        self._by_path[store.path] = store
        why, keys, scope = self._why_not(store), self._keys_of(store.project), scope_of(store)
        if not why and (twin := self._by_key.get((keys[0], scope))):
            why = f"{twin.label} is the same project, and is synced"
        if why:
            self.left_out[store] = why
        else:
            self.keys[store] = keys
            self._by_key = {(key, scope): store for key in keys} | self._by_key
        return store

    @cached_property
    def _known_projects(self) -> dict[str, str]:
        """By key. This is slow."""
        projects = [project for project in self._run.survey.projects if os.path.isdir(project)]
        return {key: each for each in (*projects, *map(project_root, projects)) for key in self._keys_of(each)}

    def _mapped(self, theirs: Listed) -> str | None:
        """The longest OLD counts. Its `~` is the other machine's home."""
        for old, new in sorted(self._maps, key=lambda pair: -len(pair[0])):
            olds = [old, *([theirs.home + old.removeprefix("~")] if old.startswith("~") else [])]
            olds += [theirs.home + old.removeprefix(home())] if within(old, home()) else []  # a shell has expanded it
            if start := next((each for each in olds if theirs.path and within(theirs.path, each)), None):
                path = os.path.realpath(new + theirs.path.removeprefix(start.rstrip("/")))
                return path if within(path, os.path.realpath(new)) else None
        return None

    def _candidates(self, theirs: Listed, keys: Sequence[str]) -> Iterator[str | None]:
        """A project counts if it has one of the keys. It may lie where it does there, unknown to the client."""
        if EVERY_PROJECT in keys:
            yield None
        yield from filter(None, map(self._known_projects.get, keys))
        if theirs.path and theirs.home and within(theirs.path, theirs.home):
            twin = os.path.realpath(home() + theirs.path.removeprefix(theirs.home))
            is_here = within(twin, os.path.realpath(home())) and os.path.isdir(twin)
            ours = self._keys_of(twin) if is_here else []
            if any(_may_be_one(key, own) for key in keys for own in ours):
                yield twin

    def _by_keys(self, theirs: Listed, keys: Sequence[str]) -> Store | None:
        if store := next(filter(None, (self._by_key.get((key, theirs.scope)) for key in keys)), None):
            return store
        stores = (self._store_in(project, theirs.scope) for project in self._candidates(theirs, keys))
        return next(map(self._add, filter(None, stores)), None)

    def _by_its_own_key(self, theirs: Listed) -> Store | None:
        if not (mapped := self._mapped(theirs)):
            return self._by_keys(theirs, theirs.keys[:1])
        found = self._store_in(mapped, theirs.scope) if os.path.isdir(mapped) else None
        store = found and self._add(found)
        if store and store in self.keys:
            self.keys[store] += (key for key in theirs.keys[:1] if key not in self.keys[store])
        return store

    def _by_an_earlier_key(self, theirs: Listed) -> Store | None:
        same_scope = (store for store in self.keys if scope_of(store) == theirs.scope)
        found = next((store for store in same_scope if not set(theirs.keys).isdisjoint(self.keys[store])), None)
        return found or self._by_keys(theirs, theirs.keys[1:])

    def stores_for(self, listed: Sequence[Listed]) -> list[Store | None]:
        """Return our store for each of one machine's, even if it is left out; None if its project is not here.

        An earlier key counts only for a store that no present key leads to, so that two projects never become one.
        """
        stores = list(map(self._by_its_own_key, listed))
        for at, theirs in enumerate(listed):
            if not stores[at] and not self._mapped(theirs) and (store := self._by_an_earlier_key(theirs)) not in stores:
                stores[at] = store
        return stores
