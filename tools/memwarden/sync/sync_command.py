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
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

from memwarden.base import git, remotes
from memwarden.base.errors import Unusable, Usage
from memwarden.base.files import remove, touch
from memwarden.base.paths import config_file, tilde, within, working_directory
from memwarden.base.state import locked
from memwarden.base.statefiles import SYNCED
from memwarden.base.sync_state import SyncState, load_sync_state, save_sync_state
from memwarden.base.words import count, some
from memwarden.run import Run
from memwarden.sync.identity import earlier_parts, heads_in
from memwarden.sync.places import is_a_url, place_at
from memwarden.sync.sync import Exchange, Published, Synced
from memwarden.sync.timer import start_timer, stop_timer
from memwarden.terminal.commands import present
from memwarden.terminal.output import say

_TRUST = "The place is not encrypted. Whoever can read it, or write to it, can read or write Claude's memory."


class TurnedOff(NamedTuple):
    place: str
    applied: bool
    withdrawn: bool  # this machine's part has gone from the place
    problem: str | None = None  # why it has not, or what the place still holds


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("place", nargs="?", metavar="PLACE", help="a git URL, or a folder that something else shares")
    parser.add_argument(
        "--map", action="append", default=[], metavar="OLD=NEW", help="another machine's OLD is NEW here"
    )
    parser.add_argument("--off", action="store_true", help="stop, and take this machine's part out of the place")
    parser.add_argument("--apply", action="store_true", help="do it")


def _refuse_a_projects_remote(place: str, projects: Sequence[str]) -> None:
    """Everyone who can clone the project would get the memory of all projects."""
    names = {remotes.name_of(place), remotes.resolved(place)}
    if os.path.exists(place):
        names.add(remotes.name_of(os.path.realpath(place)))
    repository = next(iter(names)).rpartition("/")[2]
    for top in sorted(set(filter(None, map(git.top_level, projects)))):
        addresses = [*remotes.addresses_of(top), f"{top}/.git"]
        its = {remotes.name_of(address, top) for address in addresses}
        its.update(remotes.resolved(each, top) for each in addresses if remotes.name_of(each, top).endswith(repository))
        if any(remotes.may_be_one(name, own) for name in names for own in its):
            message = (
                f"that is a repository of the project {tilde(top)}, so whoever can clone it would get all your memory"
            )
            raise Usage(message, hint="nothing was sent; make a private repository for memory alone")


def _place(run: Run, given: str, creates: bool) -> str:
    if remotes.has_credentials(given):
        hint = "give it without, and leave that to git's credential helper"
        raise Usage("that URL has a password or a token in it, which would be stored", hint)
    path = os.path.abspath(os.path.expanduser(given))
    with run.locked():
        taken = [run.config.state_dir, *(store.path for store in run.stores())]
        projects = [working_directory(), *run.survey.projects, *filter(None, (each.project for each in run.stores()))]
    if is_a_url(given) and not os.path.exists(given):
        _refuse_a_projects_remote(given, projects)
        return given
    if is_a_url(path):
        _refuse_a_projects_remote(path, projects)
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
        place, folder = _place(run, args.place, args.apply), tilde(run.settings.named.folder)
        verified = state.verified if place == state.place else None
        return state._replace(place=place, client_folder=folder, verified=verified, remotes=None)
    if not state.place and not (args.off and state.left_in):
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


def _say_what_leaves(published: Sequence[Published]) -> None:
    say(("warn", _TRUST))
    if published:
        say("These leave this machine:")
        for store, files in published:
            say(f"  {store.label}: {count(files, 'file')}")
        say(f"To keep a project here, list it under [sync] exclude in {tilde(config_file())}.")


def _say_off(result: TurnedOff) -> None:
    if not result.applied:
        say(f"This would stop sync, and take this machine's part out of {tilde(result.place)}. Add --apply to do it.")
    elif result.withdrawn:
        say(f"Sync is off, and this machine's part is out of {tilde(result.place)}. No memory was changed.")
    else:
        say("Sync is off, but this machine's part is still in the place. To try again: memwarden sync --off --apply")
    if result.problem:
        say(("warn", f"The reason: {result.problem}" if not result.withdrawn else result.problem))


def _withdraw(state_dir: str, state: SyncState, address: str) -> str | None:
    """Take this machine's parts out of a place. Return what that still holds, if anything."""
    with closing(place_at(address, state_dir)) as place:
        place.connect()
        for machine in (state.machine, *earlier_parts(state, heads_in(place).sound)):
            place.withdraw(machine)
    earlier = "The place refuses force pushes and deletions, so earlier commits of that branch still hold notes."
    return earlier if place.keeps_earlier_versions else None


def _turn_off(state_dir: str, state: SyncState, applies: bool) -> TurnedOff:
    result = TurnedOff(state.place or state.left_in or "", applies, withdrawn=False)
    if not applies:
        return result
    earlier = state.left_in if state.left_in != result.place else None
    state = state._replace(place=None, left_in=result.place, others=None, failing_since=None, hindrances=())
    save_sync_state(state_dir, state)
    remove(SYNCED.path(state_dir))
    stop_timer()
    try:
        problem = _withdraw(state_dir, state, result.place)
    except Unusable as error:
        return result._replace(problem=error.message)
    save_sync_state(state_dir, state._replace(left_in=earlier, keeps_earlier_versions=False))
    still = earlier and f"Its part of {tilde(earlier)} is still there. To try that: memwarden sync --off --apply"
    return result._replace(withdrawn=True, problem=problem or still)


def _leave(state_dir: str, earlier: SyncState, result: Synced) -> Synced:
    """Sync has moved to another place. A part that stayed in the earlier one would be out of a purge's reach."""
    state, address = load_sync_state(state_dir), earlier.place or ""
    if os.path.realpath(address) == os.path.realpath(result.place) or remotes.may_be_one(
        *map(remotes.name_of, (address, result.place))
    ):
        return result
    try:
        problem = _withdraw(state_dir, earlier, address)
    except Unusable as error:
        save_sync_state(state_dir, state._replace(left_in=address))
        problem = f"this machine's part is still in {tilde(address)}, because {error.message}"
    return result._replace(held=[*result.held, problem]) if problem else result


def _exchange(
    run: Run, state: SyncState, is_new: bool, applies: bool, announce: Callable[[Sequence[Published]], None]
) -> Synced:
    state_dir, began = run.config.state_dir, time.time()

    def save(new: SyncState) -> None:
        if applies:
            save_sync_state(state_dir, new)

    try:
        with closing(place_at(state.place or "", state_dir)) as place:
            if applies or not is_new or is_a_url(state.place or "") or os.path.isdir(state.place or ""):
                place.connect()
            exchange = Exchange(run, place, state, save, applies)
            result = exchange.run(announce)
    except Unusable as error:
        saved = load_sync_state(state_dir)
        if saved.place == state.place:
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
        state = _as_given(run, earlier := load_sync_state(state_dir), args)
        if args.off:
            present(args, _turn_off(state_dir, state, args.apply), _say_off)
            return 0
        announce = _say_what_leaves if args.place and not args.json else lambda _: None
        result = _exchange(run, state, bool(args.place), args.apply, announce)
        if args.apply and earlier.place not in (None, state.place):
            result = _leave(state_dir, earlier, result)
    is_over_ssh = is_a_url(result.place) and not result.place.startswith(("/", "file:", "http"))
    schedule = start_timer(run.config, is_over_ssh) if args.place and args.apply else None
    present(args, result, _say)
    if schedule and not args.json:
        say(schedule)
    return int(bool(result.refused) or any(each.proposal for each in result.stores))
