"""Which store a path in a transcript belongs to. A transcript can say anything, so no other path is accepted."""

import os
import re
from collections.abc import Iterable

from memwarden.client.slugs import slugs_of
from memwarden.history.plans import is_note_name
from memwarden.memory.stores import AGENT_FOLDERS, Store, is_ignored, is_trusted, store_at
from memwarden.run import Run

_USUAL = re.compile(r"(?s)(.*?)/(projects/[^/]+/memory|agent-memory(?:-local)?/[^/]+)/(.*)")
_REMEMBERED = 10_000  # paths


class Locator:
    def __init__(self, run: Run) -> None:
        self._config = run.config
        self._known = {store.path: store for store in run.stores(emptied=True)}
        self._bases = {home.memory_base for settings in run.all_settings for home in (settings.home, settings.named)}
        self._found: dict[str, tuple[Store, str] | None] = {}

    def _usual_store(self, base: str, folder: str) -> Store | None:
        """It may be gone, folder and all."""
        base, kind = os.path.realpath(base), "agent" if folder.startswith(AGENT_FOLDERS) else "project"
        if base in self._bases:
            return store_at(f"{base}/{folder}", kind, None, base)
        project, name = os.path.split(base)
        if kind == "agent" and name == ".claude" and os.path.isdir(project):
            store = store_at(f"{base}/{folder}", kind, project, project)
            return store if is_trusted(store) else None
        return None

    def _locate(self, path: str) -> tuple[Store, str] | None:
        if "\0" in path or os.path.normpath(path) != path or not path.startswith("/"):
            return None
        if (usual := _USUAL.fullmatch(path)) and (store := self._usual_store(usual[1], usual[2])):
            return self._known.get(store.path, store), usual[3]
        folder = os.path.dirname(path)
        while folder not in self._known and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        return (self._known[folder], path[len(folder) + 1 :]) if folder in self._known else None

    def _is_ours_to_keep(self, store: Store, name: str) -> bool:
        """The text behind a symlink is never copied."""
        is_inside = is_note_name(name) and os.path.realpath(f"{store.path}/{name}") == f"{store.path}/{name}"
        return is_inside and not is_ignored(store, self._config)

    def find(self, path: str) -> tuple[Store, str] | None:
        """The store, and the file's name in it."""
        if path not in self._found:
            if len(self._found) > _REMEMBERED:
                self._found.clear()
            found = self._locate(path)
            self._found[path] = found if found and self._is_ours_to_keep(*found) else None
        return self._found[path]


def with_projects(stores: Iterable[Store], start_folders: Iterable[str]) -> list[Store]:
    """Those of the stores that had only a slug, and for which a session's folder or one above it has that slug."""
    roots: dict[str, str] = {}
    for folder in start_folders:
        while os.path.isabs(folder) and folder != os.path.dirname(folder):
            roots |= dict.fromkeys(slugs_of(folder), folder)
            folder = os.path.dirname(folder)
    nameless = (store for store in stores if not store.project and store.folder_name in roots)
    return [store._replace(project=roots[store.folder_name or ""]) for store in nameless]
