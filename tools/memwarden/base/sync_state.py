"""How sync is set up on this machine, and how it has gone. `status`, `purge` and `review` read this too."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.state import private_directory
from memwarden.base.statefiles import SYNC, SYNC_REPOSITORY
from memwarden.base.words import some

_MOST_HINDRANCES = 200


class Hindrance(NamedTuple):
    """Something that does not travel, and why."""

    kind: str  # held, refused, absent (its project is not here), left out, excluded; or said, which does not last
    topic: str  # with the store, this tells whether it is still the same one
    text: str
    remedy: str
    store: str | None = None
    event: int | None = None  # the loss that it waits for
    since: float = 0


class SyncState(NamedTuple):
    place: str | None = None  # None while sync is off
    maps: tuple[str, ...] = ()  # each as OLD=NEW
    client_folder: str = ""  # whose stores are synced
    machine: str = ""  # this one's identity
    former: tuple[str, ...] = ()  # those that it had before
    born_in: int = 0  # the inode of the state directory then; a copy has another
    nonces: tuple[str, ...] = ()  # of the last parts that this machine published
    others: Json | None = None  # by identity, each other machine's name and when its part last changed
    succeeded: float | None = None
    verified: float | None = None  # when our own part was last read back
    purged: float = 0  # the time of the last purge
    reached: tuple[str, ...] = ()  # the parts, left behind by a machine, that have been taken out since
    retired: tuple[str, ...] = ()  # the nonces of all the parts that were ever taken out so
    failing_since: float | None = None
    failure: str | None = None
    hindrances: tuple[Hindrance, ...] = ()  # of the last exchange
    keeps_earlier_versions: bool = False  # the place does, since it refuses force pushes and deletions
    remotes: Json | None = None  # a cache: what git's and ssh's settings make of the projects' remotes
    left_in: str | None = None  # the place from which `--off` could not take this machine's part

    def with_hindrances(self, hindrances: Iterable[Hindrance], now: float) -> SyncState:
        since = {(each.store, each.topic): each.since for each in self.hindrances}
        lasting = (each for each in hindrances if each.kind not in ("said", "excluded"))
        dated = [each._replace(since=min(now, since.get((each.store, each.topic), now))) for each in lasting]
        dated.sort(key=lambda each: each.kind not in ("held", "refused"))
        return self._replace(hindrances=tuple(dated[:_MOST_HINDRANCES]))

    @property
    def held(self) -> list[Hindrance]:
        return [each for each in self.hindrances if each.kind != "left out"]

    @property
    def other_names(self) -> list[str]:
        return sorted(each["name"] for each in (self.others or {}).values())

    @property
    def warning(self) -> str:
        """For a person who reviews a loss."""
        names = some(self.other_names) or "your other machines"
        return f"What you let go or accept is then sent on, and goes from {names} too." if self.place else ""


def load_sync_state(state_dir: str) -> SyncState:
    saved = read_json(SYNC.path(state_dir))
    if re.search("[@?]", place := saved.get("place") or ""):
        from memwarden.base.remotes import has_credentials, without_credentials

        if has_credentials(place):  # 0.3.0 refused only a password
            saved |= {"place": without_credentials(place), "failure": None}
            write_json(SYNC.path(state_dir), saved)
            SYNC_REPOSITORY.remove(state_dir)
    saved["hindrances"] = [from_fields(Hindrance, each) for each in saved.get("hindrances", ())]
    return from_fields(SyncState, {key: tuple(each) if isinstance(each, list) else each for key, each in saved.items()})


def save_sync_state(state_dir: str, state: SyncState) -> None:
    write_json(SYNC.path(private_directory(state_dir)), fields_of(state))
