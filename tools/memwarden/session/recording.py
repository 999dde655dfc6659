"""What a hook does when something has changed: snapshot the session's stores, and leave a watchlist for the next."""

import os
from collections.abc import Callable
from contextlib import suppress

from memwarden.base import paths
from memwarden.base.config import load_config
from memwarden.base.errors import Unusable
from memwarden.base.state import Busy, private_directory
from memwarden.base.statefiles import CHECKED_LIMITS, CLIENT_LIMITS, DATABASE
from memwarden.base.words import printable
from memwarden.client.settings import managed_files, memory_directory, project_settings_files, switched_off
from memwarden.history.recording import Actor, Reading, spool_reading, take_snapshot
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store, is_ignored
from memwarden.run import Run
from memwarden.session.payloads import Payload
from memwarden.session.watchlists import Stats, Watchlist, stats_of

Readings = dict[Store, Reading | None]  # None for a store that is out of sight; one that cannot be listed is left out


def _actor(payload: Payload, store: Store) -> Actor:
    if not payload.may_have_written:
        return Actor()
    wrote = payload.written_file and os.path.relpath(payload.written_file, store.path)
    agent = f"{payload.agent_type} {payload.agent_id}".strip()
    return Actor(payload.session or None, agent or None, wrote, payload.is_consolidating)


def _read_each(stores: list[Store], read: Callable[[Store], Reading | None]) -> Readings:
    readings = {}
    for store in stores:
        with suppress(OSError):  # one bad store stops nothing; the next check says what is wrong with it
            readings[store] = read(store)
    return readings


def _settings_stats(run: Run, directory: str, store: Store) -> Stats:
    """Those of the files that are known only once the store is."""
    scopes = (*run.settings.scopes(directory), *run.settings.scopes(store.project))
    named = [f"{path}/{INDEX}" for path in map(memory_directory, scopes) if path]  # it counts once it has an index
    return stats_of([*project_settings_files(store.project or directory), *named])


def _first_stats(run: Run, directory: str) -> Stats:
    own = [paths.config_file(), CLIENT_LIMITS.path(run.config.state_dir), CHECKED_LIMITS.path(run.config.state_dir)]
    clients = [run.home.user_settings, *project_settings_files(directory), *managed_files()]
    return stats_of([*own, *clients, f"{directory}/.git/config"])


def _snapshot(run: Run, payload: Payload, stores: list[Store], own: Store) -> tuple[Readings, list[str]]:
    with run:
        history = run.history
        readings = _read_each(stores, lambda store: take_snapshot(history, store, run.limits, _actor(payload, store)))
        history.homes.remember(run.home)
        if not payload.is_attended or own not in readings:
            return readings, []
        from memwarden.session.news import news_for

        return readings, news_for(run, own, readings[own])


def record_session(payload: Payload, state_dir: str) -> tuple[str, Watchlist]:
    """Returns one line for the user, if there is news and they are there to read it; and the new watchlist."""
    run, directory = Run(load_config(state_dir, lenient=True), hurried=True), payload.directory
    settings = _first_stats(run, directory)  # before they are read, so that an edit in between is not missed
    own, *agents = run.session_stores(directory, payload.agent_type)
    settings |= _settings_stats(run, directory, own)
    watched = [store for store in (own, *agents) if not is_ignored(store, run.config)]
    stores = [store for store in watched if store == own or os.path.isdir(store.path)]
    trouble, has_told = None, payload.is_attended
    try:
        readings, news = _snapshot(run, payload, stores, own)
    except Unusable as error:
        readings = _read_each(stores, lambda store: spool_reading(state_dir, store, run.limits, _actor(payload, store)))
        if isinstance(error, Busy):  # most likely a check is running, and a hook does not wait
            news, has_told = [], False
        else:
            trouble = printable(f"no loss is being judged, because {error.message} ({error.hint})")
            news = [trouble] if payload.is_attended else []
    measure = (reading := readings.get(own)) and reading.measure
    recalls = own in watched and not switched_off(run.settings.scopes(own.project or directory))
    watchlist = Watchlist(
        surroundings=payload.surroundings,
        settings=settings,
        stores={store.path: reading.settled_stats if (reading := readings.get(store)) else {} for store in watched},
        told=stats_of([DATABASE.path(state_dir)]) if has_told else None,
        trouble=trouble,
        recall_from=own.path if recalls else None,
        recall_budget=run.config.recall_budget,
        first_cut_line=measure.first_cut_line if measure else None,
    )
    with suppress(Unusable):
        watchlist.save(private_directory(state_dir))
    return printable("; ".join(news)), watchlist
