"""Which parts of the place are this machine's, and what the others are called."""

from __future__ import annotations

import os
import secrets
from typing import NamedTuple

from memwarden.base.paths import home
from memwarden.base.sync_state import SyncState
from memwarden.sync.parts import Head, Unsound, parse_head
from memwarden.sync.places import Place

_NONCES = 50  # a place that is rolled back further than so many parts seems to hold a copy's


class Heads(NamedTuple):
    sound: dict[str, Head]  # by identity
    unsound: dict[str, str]  # and why


def heads_in(place: Place) -> Heads:
    """A clone has the name of its original, so such machines are called by their parts too."""
    heads = Heads({}, {})
    for machine in place.machines():
        try:
            if (head := parse_head(place.head(machine))).nonce:  # otherwise it is all that `--off` had to leave
                heads.sound[machine] = head
        except Unsound as error:
            heads.unsound[machine] = str(error)
    names = [head.name for head in heads.sound.values()]
    for machine, head in heads.sound.items():
        if names.count(head.name) > 1:
            heads.sound[machine] = head._replace(name=f"{head.name} ({machine})")
    return heads


def with_an_identity(state: SyncState, state_dir: str, published: Head | None) -> SyncState:
    """A new one, if another machine has published under ours, or our state has been copied or put back."""
    inode = os.stat(state_dir).st_ino
    if state.machine and state.born_in == inode and (not published or published.nonce in state.nonces):
        return state
    former = (*state.former, *filter(None, [state.machine]))
    return state._replace(machine=secrets.token_hex(8), born_in=inode, nonces=(), former=former, verified=None)


def with_nonce(state: SyncState, nonce: str) -> SyncState:
    return state._replace(nonces=(*state.nonces[-_NONCES:], nonce))


def earlier_parts(state: SyncState, heads: dict[str, Head]) -> list[str]:
    """Return those that this machine wrote under other identities. After a reinstall only its name and home tell."""

    def is_from_here(machine: str, head: Head) -> bool:
        homes = {listed.home for listed in head.stores}
        return head.name.removesuffix(f" ({machine})") == os.uname().nodename and homes == {os.path.realpath(home())}

    others = ((machine, head) for machine, head in heads.items() if machine != state.machine)
    return [machine for machine, head in others if machine in state.former or is_from_here(machine, head)]
