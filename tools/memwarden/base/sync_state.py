"""How sync is set up on this machine, and how it has gone. `status`, `purge` and `review` read this too."""

from __future__ import annotations

from typing import NamedTuple

from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.state import private_directory
from memwarden.base.statefiles import SYNC
from memwarden.base.words import some


class SyncState(NamedTuple):
    place: str | None = None  # None while sync is off
    maps: tuple[str, ...] = ()  # each as OLD=NEW
    client_folder: str = ""  # whose stores are synced
    machine: str = ""  # this one's identity
    born_in: int = 0  # the inode of the state directory then; a copy has another
    nonces: tuple[str, ...] = ()  # of the last parts that this machine published
    others: Json | None = None  # by identity, each other machine's name and when its part last changed
    succeeded: float | None = None
    verified: float | None = None  # when our own part was last read back
    failing_since: float | None = None
    failure: str | None = None
    held: tuple[str, ...] = ()  # what the last exchange held back, and why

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
    return from_fields(SyncState, {key: tuple(each) if isinstance(each, list) else each for key, each in saved.items()})


def save_sync_state(state_dir: str, state: SyncState) -> None:
    write_json(SYNC.path(private_directory(state_dir)), fields_of(state))
