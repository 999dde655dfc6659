"""What a hook does when something has changed: snapshot the session's stores, and find what the user should hear."""

import os
import re
from contextlib import suppress
from typing import Any

from memwarden.base import paths
from memwarden.base.config import Config, load_config
from memwarden.base.errors import Unusable
from memwarden.base.state import DATABASE, State, private_directory
from memwarden.base.words import count, printable
from memwarden.client.limits import Limits, limits_at_hand
from memwarden.client.settings import (
    Settings,
    managed_files,
    memory_directory,
    project_settings_files,
    switched_off,
    user_settings_file,
)
from memwarden.guard import phrases
from memwarden.guard.findings import command
from memwarden.guard.strandings import predecessor
from memwarden.history import events
from memwarden.history.access import open_history, snapshot, usual_limits
from memwarden.history.sights import Actor, Sight, settled_stats
from memwarden.history.spool import spool
from memwarden.history.stamps import stats_of, write_stamp
from memwarden.history.versions import known_stores
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store, is_ignored, project_store, subagent_stores, survey


def _news(state: State, config: Config, store: Store, sight: Sight | None, limits: Limits) -> list[str]:
    """What the user has not yet been told in a session. The timer's mark is another, and is left alone."""
    ours = [row for row in events.unheard(state, "by_hook") if row["kind"] in events.ALERTING]
    waiting = [
        events.describe(state, r)
        for r in ours
        if r["path"] == store.path or (r["project"] and r["project"] == store.project)
    ]
    events.mark_heard(state, "by_hook", waiting)
    news = [f"{phrases.happening(event)} (memwarden show {event['id']})" for event in waiting[-1:]]
    if len(waiting) > 1:
        news.append(f"{count(len(waiting) - 1, 'earlier event')} unreviewed")
    index = sight and sight.measure
    cut = bool(index and index.cut and limits.known)
    if index and cut and not state.recall(f"told cut {store.path}"):
        news.append(f"the index is cut, {count(index.cut_lines, 'line')} not loaded ({command('fit', store)})")
    state.keep(f"told cut {store.path}", cut or None)
    if store.project and not (sight and sight.stats) and not state.recall(f"told predecessor {store.path}"):
        news += filter(None, [line := predecessor(state, store.project, survey(config, known_stores(state)).stores)])
        state.keep(f"told predecessor {store.path}", bool(line) or None)
    return news


def attend(
    state_dir: str, key: str, directory: str, agent_type: str, actor: Actor, tell: bool
) -> tuple[str, dict[str, Any]]:
    """Snapshot and leave a stamp. Returns one line for the user if there is news and we may `tell`, and the stamp."""
    files = [paths.config_file(), user_settings_file(), *project_settings_files(directory), f"{directory}/.git/config"]
    stamp: dict[str, Any] = {"settings": stats_of([*files, *managed_files()]), "told": None, "stores": {}}
    config, settings = load_config(state_dir, lenient=True), Settings()
    store = project_store(directory, settings)
    stamp["settings"] |= stats_of(project_settings_files(store.project or directory))
    named = filter(None, map(memory_directory, (*settings.scopes(directory), *settings.scopes(store.project))))
    stamp["settings"] |= stats_of([f"{path}/{INDEX}" for path in named])  # such a store counts once it has an index
    recalls = not is_ignored(store, config) and not switched_off(settings.scopes(store.project or directory))
    stamp["recall"] = (store.path, config.recall_budget) if recalls else None
    agents = subagent_stores(directory, re.sub("[^A-Za-z0-9_-]", "-", agent_type), settings) if agent_type else []
    stores = [s for s in (store, *(a for a in agents if os.path.isdir(a.path))) if not is_ignored(s, config)]
    if actor.wrote:
        actor = actor._replace(wrote=os.path.relpath(os.path.realpath(actor.wrote), store.path))
    news: list[str] = []
    try:
        with open_history(config, patience=0) as state:
            limits = usual_limits(state, config)
            sights = [snapshot(state, each, limits, actor) for each in stores]
            if tell and store in stores:
                news = _news(state, config, store, sights[0], limits)
            state.commit()
            stamp["told"] = stats_of([state.path(DATABASE)]) if tell else None
    except Unusable:  # most likely a check is running, and a hook does not wait
        news, sights = [], [spool(state_dir, each, limits_at_hand(config), actor) for each in stores]
    stamp["stores"] = {each.path: {} for each in agents if each not in stores and not is_ignored(each, config)}
    stamp["stores"] |= {
        each.path: settled_stats(sight) if sight else {} for each, sight in zip(stores, sights, strict=True)
    }
    with suppress(OSError):
        write_stamp(private_directory(state_dir), key, stamp)
    return printable(f"memwarden: {'; '.join(news)}") if news else "", stamp
