"""The tool calls that are under way, in any session. Idle hooks import this, so it stays light.

A hook notes each call as it begins. Until it ends, no automatic plan writes where the call may be writing. A call that
has ended stays noted until the pinned notes that it removed are back.
"""

from __future__ import annotations

import time

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.files import names_in, remove
from memwarden.base.statefiles import CALLS

Pinned = dict[str, dict[str, bool]]  # by store and name, whether the index has an entry for the pinned note
_LONGEST = 900  # seconds. The client stops a command after 600, and a session that is killed ends none of its calls
_ENDED = ".ended"


class Call:
    def __init__(self, call: str, pinned: Pinned, session: str, agent: str, began: float, places: list[str]) -> None:
        self.call = call
        self.pinned = pinned  # as it began
        self.session = session
        self.agent = agent
        self.began = began
        self.places = places  # the files or folders that it may write

    def may_write_in(self, store: str) -> bool:
        is_open = abs(time.time() - self.began) < _LONGEST
        return is_open and any(f"{place}/".startswith(f"{store}/") or place == "/" for place in self.places)

    def note_begun(self, state_dir: str) -> None:
        write_cache(CALLS.path_for(state_dir, self.call), vars(self))

    def note_ended(self, state_dir: str) -> None:
        """With pinned notes that may have to be put back."""
        write_cache(CALLS.path_for(state_dir, self.call) + _ENDED, vars(self))
        self.forget(state_dir)

    def forget(self, state_dir: str, *, ended: bool = False) -> None:
        remove(CALLS.path_for(state_dir, self.call) + _ENDED * ended)


def _read(file: str) -> Call | None:
    try:
        return Call(**read_cache(file))
    except TypeError:  # it is not there
        return None


def open_call(state_dir: str, call: str) -> Call | None:
    found = _read(CALLS.path_for(state_dir, call))
    return found if found and found.call == call else None


def noted_calls(state_dir: str, *, ended: bool = False) -> list[Call]:
    names = (name for name in names_in(CALLS.path(state_dir)) if name.endswith(_ENDED) == ended and name[0] != ".")
    return [call for name in names if (call := _read(CALLS.path(state_dir, name)))]
