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
from memwarden.client.managed import managed_sources
from memwarden.client.settings import local_settings, project_settings_files, switched_off
from memwarden.client.slugs import project_root
from memwarden.history.recording import Actor, Reading, spool_reading, take_snapshot
from memwarden.memory.resolving import session_scopes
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


def settings_stats(run: Run, directory: str) -> Stats:
    """Those of the files that choose a session's store and its limits."""
    own = [paths.config_file(), CLIENT_LIMITS.path(run.config.state_dir), CHECKED_LIMITS.path(run.config.state_dir)]
    users = [home.user_settings for home in (run.settings.named, run.home)]
    managed = [file for source in managed_sources() for file in source]
    projects = [*project_settings_files(directory), local_settings(project_root(directory)), f"{directory}/.git/config"]
    return stats_of([*own, *users, *managed, *projects])


def _snapshot(run: Run, payload: Payload, stores: list[Store], own: Store) -> tuple[Readings, list[str]]:
    with run:
        history = run.history
        readings = _read_each(stores, lambda store: take_snapshot(history, store, run.limits, _actor(payload, store)))
        run.remember_home(own)
        if not payload.is_attended or own not in readings:
            return readings, []
        from memwarden.session.news import news_for

        return readings, news_for(run, own, readings[own])


def record_session(payload: Payload, state_dir: str) -> tuple[str, Watchlist]:
    """Returns one line for the user, if there is news and they are there to read it; and the new watchlist."""
    run, directory = Run(load_config(state_dir, lenient=True), hurried=True), payload.directory
    settings = settings_stats(run, directory)  # before the project's are read, so that an edit in between is not missed
    own, *agents = run.session_stores(directory, payload.now_in, payload.agent_type)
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
    recalls = own in watched and not switched_off(session_scopes(directory, run.settings))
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
