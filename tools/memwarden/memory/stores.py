"""A store: a directory of notes with an index."""

import os
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.paths import tilde
from memwarden.base.records import Json
from memwarden.base.words import quoted

KINDS = ("project", "agent", "extra")
AGENT_FOLDERS = ("agent-memory", "agent-memory-local")


class Store(NamedTuple):
    path: str  # the real path
    kind: str
    project: str | None
    anchor: str = ""  # while this directory is missing too, a missing store is only out of sight

    @property
    def label(self) -> str:
        """What a person knows it by: its project."""
        if self.kind == "agent":
            return f"{tilde(self.project) + ', ' if self.project else ''}agent {os.path.basename(self.path)}"
        return tilde(self.project or self.path)

    def command(self, name: str) -> str:
        """A command line for this store that works from any directory."""
        is_projects_own = self.kind == "project" and self.path.endswith("/memory")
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


def store_at(path: str, kind: str, project: str | None, anchor: str | None = None) -> Store:
    """A store that is reached through a symlink is anchored where it really is."""
    real = os.path.realpath(path)
    return Store(real, kind, project, anchor if anchor and real == path else os.path.dirname(real))


def is_ignored(store: Store, config: Config) -> bool:
    if not config.ignore:
        return False
    from fnmatch import fnmatchcase

    patterns = {*config.ignore, *map(os.path.realpath, config.ignore)}
    return any(name == p or fnmatchcase(name, p) for name in (store.path, store.project) if name for p in patterns)
