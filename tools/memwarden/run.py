"""The context of one command, request or hook. It is the one way to name a store, get the limits or open history."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.config import Config
from memwarden.base.errors import NotFound
from memwarden.base.files import names_in
from memwarden.base.findings import Finding
from memwarden.base.paths import within
from memwarden.base.state import PATIENCE
from memwarden.base.statefiles import EMPTY_FOLDERS
from memwarden.client.homes import ClientHome, current_home
from memwarden.client.limits import Limits, Progress, find_limits
from memwarden.client.settings import RECALLS_BY_FILE, Settings
from memwarden.history.known import KnownStore
from memwarden.history.open import open_history
from memwarden.history.repository import History
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store, is_ignored
from memwarden.memory.survey import EmptyFolders, Survey, survey

if TYPE_CHECKING:
    from memwarden.history.records import Event
    from memwarden.history.showing import Showing


class Run:
    """Each part is worked out when it is first asked for, and only once.

    Only `locked` takes the state's lock. Whatever names or lists stores or homes reads history, so it belongs in that
    block; `settings`, `limits` and `session_stores` do not.

    A run that does not `record` leaves the state directory alone, and finds stores with no lock. A `hurried` run, such
    as a hook's, never runs the client, and hardly waits for the state. No person sees what a run `for_model` lists.
    """

    def __init__(self, config: Config, *, records: bool = True, hurried: bool = False, for_model: bool = False) -> None:
        self.config, self.records, self.hurried, self.for_model = config, records, hurried, for_model
        self.progress: Progress = lambda _: None  # told of whatever takes long
        self.patience = 0 if hurried else PATIENCE  # seconds to wait for the state
        self.named: dict[str, Store] = {}  # by path, the stores that it was asked about
        self.listed: list[Store] = []  # and all stores, if it has listed them
        self.checked: dict[str, list[Finding]] = {}  # by path, what a check has found in each
        self.before_unlocking: Callable[[], None] = lambda: None
        self._history: History | None = None

    @contextmanager
    def locked(self) -> Iterator[History]:
        """Hold the state's lock for a block, and commit unless the block raises.

        Hooks and checks wait meanwhile, so never print in the block, nor wait there for a person or a network.
        """
        if self._history is not None:
            raise RuntimeError("this run holds the lock already")
        if not self.records:
            raise RuntimeError("a run that records nothing must not take the lock")
        with open_history(self.config.state_dir, self.patience) as history:
            self._history = history
            try:
                yield history
                self.before_unlocking()
            finally:
                self._history = None

    @property
    def history(self) -> History:
        """The history that the enclosing `with run.locked()` has opened."""
        if self._history is None:
            raise RuntimeError("history is used outside `with run.locked()`")
        return self._history

    def showing(self, *stores: Store) -> Showing:
        """Return the way out for the text of those stores. It must be used in the block in which it is made."""
        from memwarden.base.commands import is_run_by_claude
        from memwarden.history.showing import Showing

        return Showing(self.history, stores, for_model=self.for_model or is_run_by_claude())

    def mark_shown(self, events: Iterable[Event]) -> None:
        """`ack` accepts only what a person has been shown."""
        if not self.for_model:
            self.history.events.mark_shown(events)

    @cached_property
    def limits(self) -> Limits:
        return self.limits_by(None)

    def find_limits(self) -> Limits:
        """Work `limits` out now. That may run the client, which is too slow to do while the state is locked."""
        return self.limits

    def limits_by(self, method: str | None) -> Limits:
        return find_limits(self.config, method, ask=not self.hurried, save=self.records, progress=self.progress)

    @cached_property
    def settings(self) -> Settings:
        """Those of the client home that our environment names."""
        return Settings(current_home(), in_a_hook=self.hurried)

    @property
    def home(self) -> ClientHome:
        return self.settings.home

    @cached_property
    def homes(self) -> list[ClientHome]:
        """The one that our environment names, then the others that a check, a hook or an install has met."""
        named, met = self.settings.named, self.history.homes.all() if self.records else []
        return [named, *(home for home in met if home.folder != named.folder)]

    @cached_property
    def all_settings(self) -> list[Settings]:
        return [self.settings, *map(Settings, self.homes[1:])]

    def recalls_by_file(self, store: Store) -> bool:
        """Whether the client picks single notes of this store for each prompt, and never loads its index."""
        if store.kind != "project" or self.config.is_impersonal:
            return False
        settings = self.settings if self.hurried else self.survey.settings.get(store.path, self.settings)
        return settings.has_flag(RECALLS_BY_FILE, store.project)

    def remember_home(self, session_store: Store | None = None) -> None:
        """From now on every check guards it, and the store that only our own environment names."""
        named = self.settings.named
        self.history.homes.remember(named)
        if named.forced_store or named.project_name:
            self.history.meta.put_for_store(session_store or self.find_and_snapshot(), "by variable", True)

    @cached_property
    def survey(self) -> Survey:
        cache = EMPTY_FOLDERS.path(self.config.state_dir)
        empty_folders = EmptyFolders(before := read_cache(cache))
        found = survey(self.config, self.all_settings, [known.store for known in self.known.values()], empty_folders)
        if self.records and empty_folders.settled != before:
            write_cache(cache, empty_folders.settled)
        return found

    @cached_property
    def known(self) -> dict[str, KnownStore]:
        """By path, the stores in history as this run first found them."""
        return {known.store.path: known for known in self.history.stores.all()} if self.records else {}

    def stores(self, *, emptied: bool = False) -> list[Store]:
        """Every store: those found, then the known ones that no search finds now, and perhaps those long `emptied`."""
        found = {store.path for store in self.survey.stores}
        unfound = [each.store for path, each in self.known.items() if path not in found and (each.present or emptied)]
        self.listed = [*self.survey.stores, *(store for store in unfound if not is_ignored(store, self.config))]
        return list(self.listed)

    def _find(self, name: str | None) -> Store:
        from memwarden.memory.store_names import store_named

        stores = [*(known.store for known in self.known.values() if known.taken), *self.survey.stores]
        return store_named(name, stores, self.survey.roots, self.settings)

    def find_and_snapshot(self, name: str | None = None) -> Store:
        """Return the store that a name means, and snapshot it if history does not know its files yet.

        The name may be the path of a store, a project or an index file. With none, it is the current project's.
        """
        store = self._find(name)
        self.named[store.path] = store
        was_filled = store.path in self.known and self.known[store.path].present
        if self.known and not was_filled and store in self.survey.stores:
            from memwarden.history.snapshots import take_snapshot

            # It may be a known store that has moved, whose history follows at this first reading.
            with suppress(OSError):
                take_snapshot(self.history, store, self.limits)
        return store

    def path_of_store_holding(self, file: str) -> str:
        """Return the path of the innermost store that `file` lies in, or else of its own folder."""
        folder = os.path.realpath(os.path.dirname(file))
        return max((store.path for store in self.stores() if within(folder, store.path)), default=folder)

    def find_and_snapshot_if_named(self, name: str | None) -> Store | None:
        """For a command that covers every store unless one is named."""
        return self.find_and_snapshot(name) if name else None

    def scope(self, only: Store | None) -> list[Store]:
        return [only] if only else self.stores()

    def stores_at(self, path: str) -> list[Store]:
        """For a path on the command line: that store or index; else the stores below it, and its own as a project.

        With `--no-config`, as under pre-commit, a developer's private stores are left out.
        """
        from memwarden.memory.store_names import names_an_index, stores_below

        is_a_store = os.path.lexists(f"{path}/{INDEX}") and not os.path.lexists(f"{path}/.git")
        if os.path.isdir(path) and not is_a_store and not names_an_index(path):
            if self.config.is_impersonal:
                top, below = os.path.realpath(path), stores_below(path)
                return [store for store in below if "/agent-memory-local/" not in store.path.removeprefix(top)]
            own = self._find(path)
            return list(dict.fromkeys([*stores_below(path), *([own] if names_in(own.path) else [])]))
        try:
            return [self._find(path)]
        except NotFound as error:
            raise NotFound(f"{path} does not exist", error.hint) from None

    def listed_store(self, name: str) -> Store:
        """For the page and the model, which may name no directory but a store that a check lists, or its project."""
        from memwarden.memory.store_names import store_called

        for store in self.stores(emptied=True):
            if os.path.normpath(name) in (store.path, store.project if store.kind == "project" else None):
                return store
        if name.startswith(("/", ".")):
            raise NotFound(f"{name} is no known store or project", hint="a check lists them")
        return store_called(name, self.stores(emptied=True))

    def in_the_main_checkout(self, store: Store) -> Store | None:
        """For a subagent's store in a worktree that has been removed, the one that the agent looks in next."""
        if store.kind != "agent" or os.path.isdir(store.anchor):
            return None
        main, is_the_clients, _ = store.anchor.partition("/.claude/worktrees/")
        if not is_the_clients:
            main = os.path.dirname(self.history.meta.of_store(store, "worktree of") or "")
        if (
            not os.path.exists(f"{main}/.git")
            or not main
            or not (is_the_clients or os.path.isdir(os.path.dirname(store.anchor)))
        ):
            return None
        return Store(main + store.path.removeprefix(store.anchor), "agent", main, main)

    def successor_of(self, store: Store) -> Store | None:
        """Where the memory that was once in `store` belongs now, if that is another place."""
        from memwarden.memory.session_store import resolve

        merged_into = self.history.events.merged_into(store) or self.in_the_main_checkout(store)
        now = merged_into or store._replace(path=os.path.realpath(store.path))
        if not merged_into and store.kind == "project" and store.project and os.path.isdir(store.project):
            holders = (each for each in self.all_settings if within(store.path, each.named.memory_base))
            now = resolve(store.project, next(holders, self.settings)).store
        return now if now.path != store.path else None

    def session_stores(self, start: str, now_in: str, agent_type: str) -> list[Store]:
        """The store of a session, then its subagent's, which follow a `cd`. This needs no survey."""
        from memwarden.memory.session_store import resolve, subagent_stores

        places = dict.fromkeys([now_in, start] if agent_type else [])
        agents = (store for place in places for store in subagent_stores(place, agent_type, self.settings))
        return [resolve(start, self.settings).store, *dict.fromkeys(agents)]
