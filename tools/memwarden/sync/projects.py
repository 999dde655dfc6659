"""Which of this machine's stores are synced, and which of them a store of another machine is."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from memwarden.base import git
from memwarden.base.paths import home, within
from memwarden.client.settings import Settings
from memwarden.client.slugs import project_root
from memwarden.memory.session_store import resolve, store_for_every_project
from memwarden.memory.stores import Store, is_ignored, store_at
from memwarden.run import Run
from memwarden.sync.parts import Listed

EVERY_PROJECT = "every project"  # the key of a store that belongs to none
_SCOPE = r"agent-memory(?:-local)?/[A-Za-z0-9_-]{1,200}"


def key_of(project: str | None) -> str:
    """Its git remote and its path inside that repository; else its path under the home; else its path."""
    if not project:
        return EVERY_PROJECT
    if (top := git.top_level(project)) and (remote := git.remote_of(top)):
        return f"remote {remote}{project.removeprefix(top)}"
    real_home = os.path.realpath(home())
    return f"path ~{project.removeprefix(real_home)}" if within(project, real_home) else f"path {project}"


def scope_of(store: Store) -> str:
    return "/".join(store.path.split("/")[-2:]) if store.kind == "agent" else ""


class Projects:
    def __init__(self, run: Run, settings: Settings, maps: Sequence[str]) -> None:
        self._run, self._settings, self._maps = run, settings, [each.partition("=")[::2] for each in maps]
        self.keys: dict[Store, list[str]] = {}  # its own first, then those of the stores that --map has made it
        self.left_out: dict[Store, str] = {}  # and why
        self._by_key: dict[tuple[str, str], Store] = {}
        synced = run.history.meta.of_every_store("synced")
        for store in sorted(run.stores(emptied=True), key=lambda store: (store.path not in synced, store.path)):
            if run.survey.settings.get(store.path, settings) is settings and store.kind != "extra":
                self._add(store)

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

    def _add(self, store: Store) -> Store | None:
        key = key_of(store.project), scope_of(store)
        if known := next((each for each in (*self.keys, *self.left_out) if each.path == store.path), None):
            return known if known in self.keys else None
        if why := self._why_not(store) or (
            key in self._by_key and f"{self._by_key[key].label} is the same project, and is synced"
        ):
            self.left_out[store] = why
        elif not is_ignored(store, self._run.config):
            self.keys[store], self._by_key[key] = [key[0]], store
        return store if store in self.keys else None

    @cached_property
    def _known_projects(self) -> dict[str, str]:
        """By key. This is slow."""
        projects = [project for project in self._run.survey.projects if os.path.isdir(project)]
        return {key_of(each): each for each in (*projects, *map(project_root, projects))}

    def _mapped(self, theirs: Listed) -> str | None:
        """The longest OLD counts. Its `~` is the other machine's home."""
        for old, new in sorted(self._maps, key=lambda pair: -len(pair[0])):
            olds = [old, *([theirs.home + old.removeprefix("~")] if old.startswith("~") else [])]
            olds += [theirs.home + old.removeprefix(home())] if within(old, home()) else []  # a shell has expanded it
            if start := next((each for each in olds if theirs.path and within(theirs.path, each)), None):
                path = os.path.realpath(new + theirs.path.removeprefix(start.rstrip("/")))
                return path if within(path, os.path.realpath(new)) else None
        return None

    def _candidates(self, theirs: Listed) -> Iterator[str | None]:
        """A project counts if it has one of their keys. It may lie where it does there, unknown to the client."""
        if EVERY_PROJECT in theirs.keys:
            yield None
        yield from filter(None, map(self._known_projects.get, theirs.keys))
        if theirs.path and theirs.home and within(theirs.path, theirs.home):
            twin = os.path.realpath(home() + theirs.path.removeprefix(theirs.home))
            if within(twin, os.path.realpath(home())) and os.path.isdir(twin) and key_of(twin) in theirs.keys:
                yield twin

    def store_for(self, theirs: Listed) -> Store | None:
        """None while its project is not here."""
        if mapped := self._mapped(theirs):
            found = self._store_in(mapped, theirs.scope) if os.path.isdir(mapped) else None
            if (store := found and self._add(found)) and theirs.keys[:1]:
                self.keys[store] += sorted(set(theirs.keys[:1]) - set(self.keys[store]))
            return store
        if store := next(filter(None, (self._by_key.get((key, theirs.scope)) for key in theirs.keys)), None):
            return store
        stores = (self._store_in(project, theirs.scope) for project in self._candidates(theirs))
        return next(filter(None, map(self._add, filter(None, stores))), None)
