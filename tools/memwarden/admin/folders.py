"""The client's config folders that are guarded: each one that a check, a hook or an install has met."""

import os
from typing import NamedTuple

from memwarden.base.errors import NotFound
from memwarden.base.paths import tilde, within
from memwarden.run import Run


class Folder(NamedTuple):
    path: str
    stores: int
    current: bool  # our own environment names it


class Folders(NamedTuple):
    folders: list[Folder]
    forgotten: str | None = None


def folders(run: Run) -> Folders:
    found_in = [settings.named.folder for settings in run.survey.settings.values()]
    return Folders([Folder(home.folder, found_in.count(home.folder), home == run.homes[0]) for home in run.homes])


def forget_folder(run: Run, given: str) -> Folders:
    """Its stores are checked no more, and their history stays. It is guarded again once a check or a hook meets it."""
    path = os.path.realpath(os.path.expanduser(given))
    if not (home := next((home for home in run.history.homes.all() if home.folder == path), None)):
        raise NotFound(
            f"{tilde(path)} is not a client folder that is guarded", hint="`memwarden admin folders` lists them"
        )
    before = folders(run)
    run.history.homes.forget(home)
    for known in run.known.values():
        settings = run.survey.settings.get(known.store.path)
        if settings.named.folder == path if settings else within(known.store.path, home.memory_base):
            run.history.stores.retire(known.store)
    return Folders([folder for folder in before.folders if folder.path != path or folder.current], path)
