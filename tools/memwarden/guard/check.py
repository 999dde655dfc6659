"""The check: snapshot every store, measure every index, and report."""

import errno
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from memwarden.base.config import Config
from memwarden.base.errors import cause
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import Json
from memwarden.base.paths import tilde
from memwarden.base.state import Row, State, locked
from memwarden.client.limits import Limits, Progress, change_between, find_limits, from_saved
from memwarden.guard import findings as found
from memwarden.guard.reports import Examined, add_finding, entry_of, report_of
from memwarden.guard.strandings import stranding_findings
from memwarden.history import events
from memwarden.history.access import open_history, snapshot
from memwarden.history.growth import forecasts
from memwarden.history.losses import judge_losses
from memwarden.history.snapshots import CHECKED
from memwarden.history.versions import store_in
from memwarden.memory.listing import BEHIND_INDEX, INDEX, LOCK, list_store, markdown, signature
from memwarden.memory.measure import Measure, measure_file
from memwarden.memory.stores import Store, Survey, is_ignored, is_index_path, store_named, store_of_path, survey


def _notes(names: Iterable[str]) -> int:
    return sum(name not in (INDEX, LOCK, BEHIND_INDEX) for name in names)


def _examine(state: State, store: Store, row: Row | None, limits: Limits) -> Examined | None:
    """Snapshot a store if its stats have changed. None if it is out of sight."""
    key = [limits.lines, limits.units, limits.version]
    try:
        stats = list_store(store.path)
        if row and row["stats"] == signature(stats) and row["measured"] and row["project"] == store.project:
            measured_by, notes, index, findings = json.loads(row["measured"])
            if measured_by == key:
                return Examined(store, notes, index and Measure(*index), [Finding(*f) for f in findings])
        if not stats and not row:
            return Examined(store, 0, None, [])
        if not (sight := snapshot(state, store, limits)):
            return None
    except OSError as error:
        is_ours = str(error.filename).startswith(state.directory + "/") or error.errno in (errno.ENOSPC, errno.EDQUOT)
        if is_ours:
            raise
        return Examined(store, 0, None, [found.unlistable(store, error)])
    examined = Examined(
        store, _notes(sight.stats), sight.measure, [*found.file_findings(store, sight.stats, sight.unreadable)]
    )
    state.rows("UPDATE stores SET measured = ? WHERE path = ?", json.dumps([key, *examined[1:]]), store.path)
    return examined


def _watched(around: Survey, rows: dict[str, Row], config: Config) -> list[Store]:
    """The stores found, and the known ones that have emptied or gone, which no search would find."""
    stores = {store.path: store for store in around.stores}
    for path, row in rows.items():
        if path not in stores and row["present"] and not is_ignored(store_in(row), config):
            try:
                if INDEX not in (stats := list_store(path)) and (not stats or row["kind"] == "project"):
                    stores[path] = store_in(row)
            except OSError:
                continue
    return list(stores.values())


def examine_all(
    state: State,
    config: Config,
    limits: Limits,
    only: str | None,
    audience: events.Audience | None = None,
    progress: Progress = lambda _: None,
) -> Json:
    started = time.time()
    rows = {row["path"]: row for row in state.rows("SELECT * FROM stores")}
    remembered = [store_in(row) for row in rows.values()]
    around = survey(config, remembered)
    stores = [store_named(only, around, remembered)] if only else _watched(around, rows, config)
    path = stores[0].path if only else None
    entries, unseen, empty = [], [], set() if only else set(around.empty)
    for number, store in enumerate(stores, 1):
        if store.path not in rows:
            progress(f"taking a first snapshot, store {number:,} of {len(stores):,}")
        if not (examined := _examine(state, store, rows.get(store.path), limits)):
            unseen.append(store.path)
        elif examined.notes or examined.measure or examined.findings:
            if examined.notes or (examined.measure and examined.measure.lines):
                examined.findings.extend(found.switch_findings(store, around.settings))
                examined.findings.extend(stranding_findings(state, store, around))
            entries.append(entry_of(examined, limits, config))
        elif os.path.isdir(store.path):
            empty.add(store.path)
    judge_losses(state, path)
    state.keep("limits", limits)
    state.commit()
    if not only:
        os.close(os.open(state.path(CHECKED), os.O_WRONLY | os.O_CREAT, 0o600))
        os.utime(state.path(CHECKED), (started, started))

    def described(chosen: list[Row]) -> list[Json]:
        wanted = (r for r in chosen if r["path"] == path or not (path or is_ignored(events.store_of(r), config)))
        return [events.describe(state, row) for row in wanted]

    report = report_of(limits, around, config, entries, described(events.unheard(state, audience)) if audience else [])
    report |= {"empty_stores": len(empty), "out_of_sight": unseen, "unreviewed": described(events.unreviewed(state))}
    for plan in state.rows("SELECT title, path FROM plans JOIN stores ON stores.id = store WHERE event IS NOT NULL"):
        if path in (None, plan["path"]):
            message = f"a plan for {tilde(plan['path'])} was interrupted: {plan['title']}"
            add_finding(report, Finding("plan-interrupted", "error", message, "memwarden admin recover", plan["path"]))
    days_left = forecasts(state, limits, {e["path"]: e["index"]["fill"] for e in entries if e["index"]})
    for entry in entries:
        entry["full_in_days"] = days_left.get(entry["path"])
    return report


@contextmanager
def checked(
    config: Config,
    store: str | None,
    audience: events.Audience,
    progress: Progress = lambda _: None,
) -> Iterator[Json]:
    """Yield the report. Only once the caller has passed it on are its events marked as heard by `audience`."""
    limits = find_limits(config, progress=progress)
    # The state is not held while the report is passed on, which a pager can hold up; only others of this audience wait.
    with locked(config.state_dir, name=f"lock-{audience}"):
        with open_history(config) as state:
            report = examine_all(state, config, limits, store, audience, progress)
            told = from_saved(state.recall(f"limits {audience}"))
        report["limits"]["previous"] = change_between(told, limits)
        yield report
        if report["events"] or (limits.known and (not told or told[:2] != limits[:2])):
            with open_history(config) as state:
                events.mark_heard(state, audience, report["events"])
                state.keep(f"limits {audience}", limits if limits.known else told)


def check(config: Config, store: str | None = None) -> Json:
    """A check that uses up nobody's alert."""
    limits = find_limits(config)
    with open_history(config) as state:
        return examine_all(state, config, limits, store)


def check_paths(config: Config, paths: Sequence[str], progress: Progress = lambda _: None) -> Json:
    """Measure these stores or index files, and record nothing."""
    limits, around, entries = find_limits(config, save=False, progress=progress), survey(config), {}
    for path in paths:
        store, is_index = store_of_path(path, around), is_index_path(path)
        file = os.path.abspath(path) if is_index else f"{store.path}/{INDEX}"
        index, unreadable = None, {}
        try:
            stats = {} if is_index else markdown(list_store(store.path))
        except OSError as error:
            entries[file] = Examined(store, 0, None, [found.unlistable(store, error)])
            continue
        try:
            index = measure_file(file, store.kind, limits) if os.path.lexists(file) else None
        except OSError as error:
            unreadable[INDEX] = cause(error)
        if is_index or stats:
            entries[file] = Examined(store, _notes(stats), index, [*found.file_findings(store, stats, unreadable)])
    return report_of(limits, around, config, [entry_of(examined, limits, config) for examined in entries.values()], [])
