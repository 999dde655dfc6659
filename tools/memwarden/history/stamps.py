"""A stamp says what a hook last saw, so that the next can tell from stats alone that there is nothing to do."""

from __future__ import annotations

import marshal
import os

from memwarden.base.files import read_file, write_atomic
from memwarden.memory.listing import Stat, list_store, stat_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _file(state_dir: str, key: str) -> str:
    number = int.from_bytes(key.encode("utf-8", "replace"), "big") % (2**61 - 1)
    return f"{state_dir}/stamps/{number:x}"


def _stat(path: str) -> Stat | None:
    try:
        return stat_of(os.stat(path))
    except OSError:
        return None


def stats_of(paths: list[str]) -> dict[str, Stat | None]:
    return {path: _stat(path) for path in paths}


def write_stamp(state_dir: str, key: str, stamp: dict[str, Any]) -> None:
    """`stores` has each store's listing; `settings` the stats of what chose those stores; `told`, unless None, the
    stats of the database as of the last time that the user was given its news."""
    os.makedirs(f"{state_dir}/stamps", 0o700, exist_ok=True)
    write_atomic(_file(state_dir, key), marshal.dumps(stamp | {"key": key}), durable=False)


def current_stamp(state_dir: str, key: str, needs_news: bool) -> dict[str, Any] | None:
    """The stamp, if all that it describes is still so."""
    try:
        stamp: dict[str, Any] = marshal.loads(read_file(_file(state_dir, key), 64 << 20))
        watched = stamp["settings"] | (stamp["told"] if needs_news else {})
        if stamp["key"] == key and stats_of(list(watched)) == watched:
            return stamp if all(list_store(path) == stats for path, stats in stamp["stores"].items()) else None
    except (OSError, ValueError, EOFError, TypeError, KeyError):
        pass
    return None
