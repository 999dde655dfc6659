"""An undo that is being planned."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from memwarden.history.plans import Draft
from memwarden.history.records import Change, DatedChange, Event
from memwarden.history.rules.statements import Lost
from memwarden.run import Run


class Undo(NamedTuple):
    """An event, how the user wants it undone, and the draft that each step adds to."""

    run: Run
    event: Event
    draft: Draft
    pieces: list[DatedChange]  # each of the event's edits, oldest first
    changes: dict[str, Change]  # by name, the net change
    before: int  # the number of the last snapshot before the event
    force: bool
    overwrite: Mapping[str, bool] | None  # a person's answers about later edits; None if nobody can be asked
    undecided: list[Lost]  # what was replaced in the files that stay, and waits for a person

    @property
    def kept(self) -> list[str]:
        """The files whose later edit a person chose to keep."""
        return [name for name, is_overwritten in (self.overwrite or {}).items() if not is_overwritten]

    @property
    def doubtful(self) -> set[str]:
        """The files that were written within a consolidation's hour, but perhaps not by it."""
        return {change.name for snapshot, change in self.pieces if snapshot.doubtful}

    @property
    def has_moved(self) -> bool:
        return self.draft.store.path != os.path.realpath(self.event.store.path)

    @property
    def title(self) -> str:
        return f"restore of event {self.event.id}"
