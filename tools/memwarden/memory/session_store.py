"""Which store a session would load. This is the one answer to that, held to real releases by evidence/stores.json."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from memwarden.base.paths import home, tilde
from memwarden.client.settings import Scope, Settings, memory_directory, strongest
from memwarden.client.slugs import folder_for, project_root
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_trusted, store_at


class Resolved(NamedTuple):
    store: Store  # it may not exist yet
    chosen_by: str | None  # the setting and its file, unless this is the default store


def session_scopes(directory: str, settings: Settings) -> list[Scope]:
    """The home directory is no project's checkout, even if it is a repository; nor is a bare repository."""
    start, root = os.path.realpath(directory), project_root(directory)
    is_a_checkout = os.path.lexists(f"{root}/.git") and root != os.path.realpath(home())
    return settings.scopes(start, root if is_a_checkout else None)


def store_for_every_project(settings: Settings, scopes: list[Scope]) -> Resolved | None:
    """The one that a variable or a setting names, if any does. A value that is not valid hides the weaker ones too."""
    if settings.home.forced_store:
        return Resolved(store_at(settings.home.forced_store, "project", None), settings.moved_by or "the environment")
    if (scope := strongest(scopes, "autoMemoryDirectory")) and (path := memory_directory(scope)):
        return Resolved(store_at(path, "project", scope.project), f"autoMemoryDirectory in {tilde(scope.file)}")
    return None


def resolve(directory: str, settings: Settings) -> Resolved:
    """The store of a session that starts in `directory`."""
    if named := store_for_every_project(settings, session_scopes(directory, settings)):
        return named
    root, base = project_root(directory), settings.home.memory_base
    folder = settings.home.project_name or folder_for(root, f"{base}/projects")
    return Resolved(store_at(f"{base}/projects/{folder}/memory", "project", root, base), settings.moved_by)


def agent_folder(agent_type: str) -> str:
    return re.sub("[^A-Za-z0-9_-]", "-", agent_type)


def subagent_stores(directory: str, agent_type: str, settings: Settings) -> list[Store]:
    """The three places where a subagent may keep its store. `directory` is where its session is as it starts."""
    here, base, name = os.path.realpath(directory), settings.home.memory_base, agent_folder(agent_type)
    local = [store_at(f"{here}/.claude/{folder}/{name}", "agent", here, here) for folder in AGENT_FOLDERS]
    return [store_at(f"{base}/agent-memory/{name}", "agent", None, base), *filter(is_trusted, local)]
