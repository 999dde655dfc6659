"""Where text that has left a store may still stand: in another store, or in the project's instructions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from memwarden.base.files import decode_saved, read_file
from memwarden.base.times import DAY
from memwarden.history.records import Change, DatedChange
from memwarden.history.repository import History
from memwarden.memory.stores import Store

_SAME_MOVE = DAY  # text that arrives in another store this close to its going may be the other half of a move
_OF_A_PROJECT = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md")
_OF_A_USER = ("CLAUDE.md", "rules/**/*.md")


class Elsewhere(NamedTuple):
    arrivals: tuple[Change, ...] = ()  # in other stores
    instructions: tuple[str, ...] = ()  # the texts that the client loads beside memory

    @property
    def hashes(self) -> set[bytes]:
        return {change.new.hash for change in self.arrivals if change.new}

    def texts(self, history: History) -> list[str]:
        """Of another store's file only the new lines count, under their headings. It had the others all along."""
        arrived = []
        for _, old, new in self.arrivals:
            before, after = (decode_saved(history.copies.read(each) or b"").split("\n") for each in (old, new))
            had = {line for line in before if line.strip() and not line.startswith(("#", "---", "```"))}
            arrived.append("\n".join(line for line in after if line not in had))
        return [*arrived, *self.instructions]


def _instructions(store: Store) -> list[str]:
    folders = [(store.project, _OF_A_PROJECT), (store.anchor if store.is_in_a_client_home else None, _OF_A_USER)]
    patterns = (f"{escape(folder)}/{name}" for folder, names in folders if folder for name in names)
    texts = []
    for path in sorted(path for pattern in patterns for path in glob(pattern, recursive=True)):
        with suppress(OSError):  # what we cannot read excuses nothing
            if not os.path.realpath(path).startswith(f"{store.path}/"):
                texts.append(decode_saved(read_file(path)))
    return texts


def elsewhere_than(history: History, store: Store, changes: Sequence[DatedChange]) -> Elsewhere:
    times = [dated.snapshot.time for dated in changes]
    arrivals = history.snapshots.written_elsewhere(store, min(times) - _SAME_MOVE, max(times) + _SAME_MOVE)
    return Elsewhere(tuple(arrivals), tuple(_instructions(store)))
