"""A store: a directory of notes with an index."""

import os
from typing import NamedTuple, Optional

from memwarden.base.config import Config
from memwarden.base.paths import home, tilde, within
from memwarden.base.records import Json
from memwarden.base.words import quoted
from memwarden.client.homes import current_home
from memwarden.memory.listing import INDEX

KINDS = ("project", "agent", "extra")
AGENT_FOLDERS = ("agent-memory", "agent-memory-local")


class Store(NamedTuple):
    path: str  # the real path
    kind: str
    project: Optional[str]
    anchor: str = ""  # while this directory is missing too, a missing store is only out of sight

    @property
    def folder_name(self) -> Optional[str]:
        """For a default store, the name of its folder under `projects/`."""
        parts = self.path.rsplit("/", 3)
        return parts[2] if parts[1::2] == ["projects", "memory"] else None

    @property
    def name(self) -> str:
        """Its agent's or its project's."""
        return os.path.basename(self.path if self.kind == "agent" else self.project or self.path)

    @property
    def is_in_a_client_home(self) -> bool:
        return self.path.startswith((f"{self.anchor}/projects/", f"{self.anchor}/agent-memory/"))

    @property
    def is_of_another_home(self) -> bool:
        return self.is_in_a_client_home and self.anchor != current_home().memory_base

    @property
    def label(self) -> str:
        """What a person knows it by: its project, and its client home if that is not the present one."""
        where = f" in {tilde(self.anchor)}" if self.is_of_another_home else ""
        if self.kind == "agent":
            return f"{tilde(self.project) + ', ' if self.project else ''}agent {self.name}{where}"
        return tilde(self.project) + where if self.project else tilde(self.path)

    def belongs_with(self, other: "Store") -> bool:
        """Whether it is that store, another of the same project, or that of one of the project's subagents."""
        is_its_agents = self.kind == "agent" and other.project and within(self.project or "", other.project)
        return self.path == other.path or bool(other.project and (is_its_agents or self.project == other.project))

    def command(self, name: str) -> str:
        """A command line for this store that works from any directory, and under any client home."""
        is_the_usual_one = self.folder_name and self.anchor == os.path.realpath(f"{home()}/.claude")
        is_projects_own = is_the_usual_one and not self.is_of_another_home
        return f"memwarden {name} --store {quoted(self.project if is_projects_own and self.project else self.path)}"

    def to_json(self) -> Json:
        return {"path": self.path, "kind": self.kind, "project": self.project}

    def as_owner(self) -> Json:
        """Its keys in the JSON of something that belongs to it."""
        return {"store": self.path, "store_kind": self.kind, "project": self.project}


def kind_of(path: str) -> str:
    parent = os.path.dirname(path)
    if os.path.basename(parent) in AGENT_FOLDERS:
        return "agent"
    return "project" if os.path.basename(os.path.dirname(parent)) == "projects" else "extra"


def store_at(path: str, kind: str, project: Optional[str], anchor: Optional[str] = None) -> Store:
    """A store that is reached through a symlink is anchored where it really is."""
    real = os.path.realpath(path)
    return Store(real, kind, project, anchor if anchor and real == path else os.path.dirname(real))


def is_trusted(store: Store) -> bool:
    """A repository's link to somewhere else is a mere claim: it counts only if an index is there."""
    return store.anchor == store.project or os.path.lexists(f"{store.path}/{INDEX}")


def is_ignored(store: Store, config: Config) -> bool:
    if not config.ignore:
        return False
    from fnmatch import fnmatchcase

    patterns = {*config.ignore, *map(os.path.realpath, config.ignore)}
    return any(name == p or fnmatchcase(name, p) for name in (store.path, store.project) if name for p in patterns)
