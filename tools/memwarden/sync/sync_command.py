"""Keep the same memory on all your machines, through a git repository or a shared folder.

Give PLACE once on each machine. From then on it runs by itself, and `sync` alone says what would go and come.

  memwarden sync git@host:me/memory.git --apply
  memwarden sync ~/Dropbox/memory --map ~/src=~/work --apply
  memwarden sync --off --apply
"""

from __future__ import annotations

import os
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import Unusable, Usage
from memwarden.base.files import remove, touch
from memwarden.base.paths import tilde, within
from memwarden.base.state import locked
from memwarden.base.statefiles import SYNCED
from memwarden.base.sync_state import SyncState, load_sync_state, save_sync_state
from memwarden.base.words import count, some
from memwarden.run import Run
from memwarden.sync.places import is_a_url, place_at, without_password
from memwarden.sync.sync import Exchange, Synced
from memwarden.sync.timer import start_timer, stop_timer
from memwarden.terminal.commands import present
from memwarden.terminal.output import say

_TRUST = "The place is not encrypted. Whoever can read it, or write to it, can read or write Claude's memory."


class TurnedOff(NamedTuple):
    place: str
    applied: bool
    withdrawn: bool  # this machine's part has gone from the place


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("place", nargs="?", metavar="PLACE", help="a git URL, or a folder that something else shares")
    parser.add_argument(
        "--map", action="append", default=[], metavar="OLD=NEW", help="another machine's OLD is NEW here"
    )
    parser.add_argument("--off", action="store_true", help="stop, and take this machine's part out of the place")
    parser.add_argument("--apply", action="store_true", help="do it")


def _place(run: Run, given: str, creates: bool) -> str:
    if without_password(given) != given:
        raise Usage("that URL has a password in it, which would be stored", hint="leave it to git's credential helper")
    if is_a_url(given) and not os.path.exists(given):
        return given
    path = os.path.abspath(os.path.expanduser(given))
    with run.locked():
        taken = [run.config.state_dir, *(store.path for store in run.stores())]
    if any(within(os.path.realpath(path), each) for each in taken):
        raise Usage(f"{tilde(path)} is inside a store or the state directory", hint="name a folder of its own")
    if not os.path.isdir(path) and not os.path.isdir(os.path.dirname(path)):
        raise Usage(f"neither {tilde(path)} nor the folder above it exists", hint="mount it, or make it")
    if creates and not os.path.lexists(path):
        os.mkdir(path, 0o700)
    return path


def _as_given(run: Run, state: SyncState, args: Namespace) -> SyncState:
    maps = dict(each.partition("=")[::2] for each in state.maps)
    for old, is_a_pair, new in (each.partition("=") for each in args.map):
        if not old or not is_a_pair or not new:
            raise Usage("--map takes OLD=NEW", hint="for example: --map ~/src=~/work")
        maps[old.rstrip("/") or "/"] = os.path.abspath(os.path.expanduser(new))
    state = state._replace(maps=tuple(f"{old}={new}" for old, new in maps.items()))
    if args.place:
        return state._replace(place=_place(run, args.place, args.apply), client_folder=tilde(run.settings.named.folder))
    if not state.place:
        raise Usage(
            "sync is not set up on this machine",
            hint="run `memwarden sync PLACE --apply`, with a git URL or a shared folder",
        )
    return state


def _say(result: Synced) -> None:
    others = f"with {some(result.machines, 6)}" if result.machines else "where no other machine has published yet"
    say(("bold", tilde(result.place)), f", {others}")
    sends, receives = ("sent", "received") if result.applied else ("would send", "would receive")
    for each in result.stores:
        undo = f" (undo: memwarden restore {each.event})" if each.event else ""
        for verb, names, more in (
            (sends, each.sent, ""),
            (receives, each.received, f", from {some(each.machines)}{undo}"),
        ):
            if names:
                say(f"  {each.store.label}: {verb} {count(len(names), 'file')}: {some(names, 5)}{more}")
    for label, style, lines in (
        ("held back", "warn", result.held),
        ("refused", "alert", result.refused),
        ("not synced", "dim", result.left_out),
    ):
        for line in lines:
            say((style, f"  {label}: "), line)
    if not any(each.sent or each.received for each in result.stores):
        say("Nothing to exchange.")
    elif not result.applied:
        say("Add --apply to do it.")


def _say_off(result: TurnedOff) -> None:
    if not result.applied:
        say(f"This would stop sync, and take this machine's part out of {tilde(result.place)}. Add --apply to do it.")
    elif result.withdrawn:
        say(f"Sync is off, and this machine's part is out of {tilde(result.place)}. No memory was changed.")
    else:
        say(f"Sync is off. {tilde(result.place)} cannot be reached, so this machine's part is still there.")


def _turn_off(state_dir: str, state: SyncState, applies: bool) -> TurnedOff:
    result = TurnedOff(state.place or "", applies, withdrawn=False)
    if applies:
        save_sync_state(state_dir, state._replace(place=None, others=None, failing_since=None, held=()))
        remove(SYNCED.path(state_dir))
        stop_timer()
        with suppress(Unusable):
            (place := place_at(result.place, state_dir)).fetch()
            place.withdraw(state.machine)
            return result._replace(withdrawn=True)
    return result


def _exchange(run: Run, state: SyncState, is_new: bool, applies: bool) -> Synced:
    state_dir, began = run.config.state_dir, time.time()

    def save(new: SyncState) -> None:
        if applies:
            save_sync_state(state_dir, new)

    place = place_at(state.place or "", state_dir)
    try:
        if applies or not is_new or is_a_url(state.place or "") or os.path.isdir(state.place or ""):
            place.fetch()
        exchange = Exchange(run, place, state, save, applies)
        result = exchange.run()
    except Unusable as error:
        if not is_new:
            saved = load_sync_state(state_dir)
            save(saved._replace(failing_since=saved.failing_since or began, failure=error.message))
        raise
    save(exchange.state._replace(succeeded=time.time(), failing_since=None, failure=None))
    if applies:
        touch(SYNCED.path(state_dir), 1 if exchange.is_deferred else time.time())
    return result


def main(run: Run, args: Namespace) -> int:
    if args.off and (args.place or args.map):
        raise Usage("--off takes no PLACE and no --map", hint="run `memwarden sync --off --apply`")
    with locked(state_dir := run.config.state_dir, part="sync"):
        state = _as_given(run, load_sync_state(state_dir), args)
        if args.off:
            present(args, _turn_off(state_dir, state, args.apply), _say_off)
            return 0
        result = _exchange(run, state, bool(args.place), args.apply)
    has_a_timer = bool(args.place and args.apply) and start_timer(run.config)
    present(args, result, _say)
    if args.place and not args.json:
        say(("warn", _TRUST))
        if args.apply:
            say(
                "From now on the hooks exchange as a session starts and after a turn"
                + ", and a timer every half hour" * has_a_timer
                + "."
            )
    return int(bool(result.refused) or any(each.proposal for each in result.stores))
