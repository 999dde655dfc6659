"""Where each store of an archive belongs on this machine."""

import os
from collections.abc import Sequence

from memwarden.admin.archives import Manifest
from memwarden.base.errors import Refused, Usage
from memwarden.base.paths import home, tilde, within
from memwarden.client.homes import ClientHome
from memwarden.client.slugs import project_root, slug, slugs_of
from memwarden.memory.resolving import resolve
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_trusted, store_at
from memwarden.run import Run


def parse_maps(given: Sequence[str]) -> dict[str, str]:
    maps = {}
    for each in given:
        old, _, new = each.partition("=/" if "=/" in each else "=")
        new = f"/{new}" if "=/" in each else new
        if not old.startswith(("/", "~")) or not new:
            raise Usage(f"{each!r} is not OLD=NEW with a full path for OLD", hint="such as --map ~/src=/work")
        maps[os.path.normpath(old)] = os.path.realpath(os.path.expanduser(new))
    return maps


class Relocation:
    def __init__(self, run: Run, manifest: Manifest, maps: dict[str, str]) -> None:
        self._run, self._home, self._clients = run, os.path.realpath(home()), manifest.clients
        self.maps = {manifest.home + old[1:] if old[0] == "~" else old: new for old, new in maps.items()}
        self._prefixes = {manifest.home: self._home} | self.maps
        # The client folder that was in use there is the one in use here, unless that would mix two accounts.
        first, *others = (self.path(client.memory_base) for client in manifest.clients)
        has_its_own_place = run.home.memory_base in others or any(first == each.memory_base for each in run.homes)
        if not has_its_own_place:
            self._prefixes = {manifest.clients[0].memory_base: run.home.memory_base} | self._prefixes

    def path(self, old: str) -> str:
        """The longest prefix counts."""
        prefix = max((each for each in self._prefixes if within(old, each)), key=len, default=None)
        return os.path.normpath(f"{self._prefixes[prefix]}/{old[len(prefix) :]}") if prefix else old

    def _slug(self, old: str) -> str:
        """For a store whose project is not known. A slug starts as the slugs of the folders above it do."""
        starts = {slug(prefix): slug(new) for prefix, new in self._prefixes.items()}
        start = max((each for each in starts if f"{old}-".startswith(f"{each}-")), key=len, default=None)
        return starts[start] + old[len(start) :] if start else old

    def client_of(self, store: Store) -> ClientHome | None:
        """The client home here for one of theirs that held the store."""
        theirs = next((each for each in self._clients if each.memory_base == store.anchor), None)
        if theirs and self.path(theirs.memory_base) == self._run.home.memory_base:
            return self._run.home
        return theirs and ClientHome(*map(self.path, (theirs.folder, theirs.global_config, theirs.memory_base)))

    def _may_write_in(self, path: str) -> bool:
        """An archive must not choose a place where Markdown means something else, such as ~/.claude/commands."""
        is_plain = path != self._home and within(path, self._home) and "/." not in path[len(self._home) :]
        return is_plain or path in self.maps.values() or any(path == each.path for each in self._run.stores())

    def _in_a_client_home(self, store: Store, base: str, project: str | None) -> Store | None:
        if not within(base, self._home) and not os.path.isdir(base):
            return None
        if store.path == f"{store.anchor}/agent-memory/{store.name}":
            return store_at(f"{base}/agent-memory/{store.name}", "agent", None, base)
        if store.path != f"{store.anchor}/projects/{store.folder_name}/memory":
            return None
        is_named_after_it = project and store.folder_name in slugs_of(store.project or "")
        if project and is_named_after_it and project != store.project and os.path.isdir(project):
            project = project_root(project)  # it may be a worktree here
        folder = slugs_of(project)[0] if project and is_named_after_it else self._slug(store.folder_name or "")
        return store_at(f"{base}/projects/{folder}/memory", "project", project, base)

    def _in_a_project(self, store: Store, project: str) -> Store | None:
        if store.kind == "project":
            return resolve(project, self._run.settings).store
        if store.path not in (f"{store.project}/.claude/{folder}/{store.name}" for folder in AGENT_FOLDERS):
            return None
        if not os.path.isdir(project):
            hint = "put the project there and import again, or give its place with --map"
            raise Refused(f"{tilde(project)} is not on this machine, so its agent {store.name} is left out", hint)
        here = store_at(project + store.path[len(store.project or "") :], "agent", project, project)
        return here if is_trusted(here) else None

    def place_of(self, store: Store) -> Store:
        project = store.project and os.path.realpath(self.path(store.project))
        if store.path not in self.maps:
            if (client := self.client_of(store)) and (
                here := self._in_a_client_home(store, client.memory_base, project)
            ):
                return here
            if project and (here := self._in_a_project(store, project)):
                return here
        if not self._may_write_in(path := os.path.realpath(self.path(store.path))):
            raise Refused(f"the store {store.path} has no place here", hint=f"name one with --map {store.path}=FOLDER")
        return store_at(path, store.kind, project)
