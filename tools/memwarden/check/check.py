"""The check: snapshot every store, measure every index, judge what has changed, and report."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from memwarden.alerts.watchdog import hook_findings
from memwarden.base import findings
from memwarden.base.files import remove, touch
from memwarden.base.findings import Finding, Rule
from memwarden.base.paths import tilde
from memwarden.base.state import Damaged, locked
from memwarden.base.statefiles import CHECKED, JUDGEMENTS, SYNC
from memwarden.check.growth import forecasts
from memwarden.check.store import (
    CheckedStore,
    LoadedStores,
    check_store,
    check_unrecorded,
    no_store_in,
    recall_findings,
    shape_findings,
    size_findings,
    switch_findings,
)
from memwarden.client.limits import note_checked
from memwarden.history.known import ReportedTo, StoreKey
from memwarden.memory.stores import Store, is_ignored
from memwarden.report.records import URGENCY, Report, StoreReport, status_of
from memwarden.run import Run

if TYPE_CHECKING:
    from memwarden.history.records import Event

_REMEMBERED: Sequence[tuple[Rule, StoreKey]] = (
    (findings.SECRET, "secrets"),
    (findings.DELETED_SECRET, "deleted secrets"),
    (findings.FORGOTTEN, "written again"),
    (findings.BOTH_KEPT, "both kept"),
)


def _has_gone_for_good(run: Run, store: Store) -> bool:
    """Whether a known store needs no more checks: it has moved, or went with a worktree that was cleared away.

    If a symlink to another known store has taken its place, it is read once more, so that what it had is missed.
    """
    if store.path in run.known and not run.history.stores.get(store).taken and run.known[store.path].taken:
        return True
    is_replaced = os.path.realpath(store.path) != store.path and os.path.isdir(store.path)
    if is_replaced:
        check_store(run.history, store, run.known.get(store.path), run.limits)
        run.history.stores.retire(store)
    if is_replaced or store.kind != "agent" or os.path.isdir(store.anchor):
        return is_replaced
    from memwarden.check.worktrees import retire_with_its_worktree

    return retire_with_its_worktree(run, store)


def _check_each(run: Run, stores: Sequence[Store]) -> dict[Store, CheckedStore | None]:
    checked = {}
    for number, store in enumerate(stores, 1):
        if number % 20 == 1 and store.path not in run.known:
            run.progress(f"taking a first snapshot, store {number:,} of {len(stores):,}")
        is_unfound = store.path not in run.survey.settings and store.kind != "extra"
        if is_unfound and _has_gone_for_good(run, store):
            continue
        checked[store] = found = check_store(run.history, store, run.known.get(store.path), run.limits)
        run.checked[store.path] = found.findings if found else []
    return checked


def _judge_one(run: Run, store: Store, is_alone: bool, is_timer: bool) -> None:
    from memwarden.check.forgotten import watch_forgotten
    from memwarden.check.news import settle_news, watch_news
    from memwarden.check.secrets import watch_secrets  # an unchanged check needs none of this
    from memwarden.history.closing import close_reported
    from memwarden.history.judgement import HOOK_BUDGET, judge, record_verdict

    if not run.hurried:  # a hook does not report them
        watch_secrets(run.history, store)
    watch_forgotten(run.history, store)
    watch_news(run.history, store)
    verdict = judge(run.history, store, run.config.sensitivity, is_timer)
    matters = not run.hurried or verdict.causes or run.history.events.unassessed(store)  # the file can be large
    if matters and bool(run.history.meta.of_store(store, "recalled by file")) != run.recalls_by_file(store):
        run.history.meta.put_for_store(store, "recalled by file", run.recalls_by_file(store))
        verdict = judge(run.history, store, run.config.sensitivity, is_timer)
    if verdict.causes and is_alone:  # what went from this store may have arrived in another
        _check_each(run, [other for other in run.stores() if other.path != store.path])
        verdict = judge(run.history, store, run.config.sensitivity, is_timer)
    record_verdict(run.history, verdict)
    close_reported(run.history, store, HOOK_BUDGET if run.hurried else None)
    if not run.hurried:
        settle_news(run.history, store)
    run.history.taken.save()


def judge_stores(run: Run, only: Store | None, reported_to: ReportedTo | None) -> list[Finding]:
    """Anybody may raise a loss. Only a check of every store, by hand or by the timer, moves a mark.

    A store whose copies are damaged gets a finding, and is judged once history has been mended.
    """
    pending, is_timer = run.history.pending, reported_to == "by_timer" and not only
    beyond = pending.stores_beyond("judged" if is_timer else "checked")
    judged, unjudged = [], []
    for store in (store for store in beyond if not only or store.path == only.path):
        try:
            _judge_one(run, store, only is not None, is_timer)
            judged.append(store)
        except Damaged as error:
            unjudged.append(findings.HISTORY_DAMAGED.found(f"{store.label} cannot be judged: {error.message}", store))
    if reported_to and not only:
        pending.advance(judged, "checked")
    if is_timer:
        pending.advance(judged, "judged")
        remove(JUDGEMENTS.path(run.config.state_dir))
    return unjudged


def _note_the_check(run: Run, started: float, of_every_store: bool) -> None:
    run.remember_home()
    run.history.meta.note_clock(started)
    run.history.commit()
    note_checked(run.config, run.limits)
    if of_every_store:
        touch(CHECKED.path(run.config.state_dir), started)


def _with_surroundings(run: Run, checked: CheckedStore, loaded_stores: LoadedStores) -> CheckedStore:
    """Add what keeps any session from loading a store."""
    if not checked.holds_memory:
        return checked
    store = checked.store
    found = list(switch_findings(store, run.survey.settings.get(store.path, run.settings)))
    if loaded_stores.is_usual(store):
        return checked._replace(findings=checked.findings + found) if found else checked
    from memwarden.check.unloaded import why_unloaded

    unloaded = why_unloaded(run, store, loaded_stores)
    return checked._replace(findings=checked.findings + found + unloaded.findings, merged_into=unloaded.merged_into)


def _remembered_findings(run: Run, rule: Rule, key: StoreKey) -> Iterator[Finding]:
    """Some things are looked for only when a store changes, and are noted under a `key` until they are mended."""
    noted = {} if rule.name in run.config.disabled_rules else run.history.meta.of_every_store(key)
    for store in (each for each in run.stores() if each.path in noted) if noted else ():
        from memwarden.check import both_kept, forgotten, secrets  # an unchanged check needs none of them

        if rule is findings.SECRET:
            yield from secrets.new_secret_findings(run.history, store, noted[store.path])
        elif rule is findings.DELETED_SECRET:
            yield from secrets.deleted_secret_findings(run.history, store)
        elif rule is findings.FORGOTTEN:
            yield from forgotten.forgotten_findings(store, noted[store.path])
        else:
            yield from both_kept.both_kept_findings(run.history, store)


def suspicious_findings(run: Run) -> list[Finding]:
    signs = [] if findings.SUSPICIOUS.name in run.config.disabled_rules else run.history.pending.signs()
    stores = {store.path: store for store in run.stores()} if signs else {}
    return [
        findings.SUSPICIOUS.found(f"{file} has been given {sign}", stores[path], file, target=str(snapshot))
        for path, file, sign, snapshot in signs
        if path in stores
    ]


def _store_reports(run: Run, checked: Sequence[CheckedStore], urgent: Sequence[Event]) -> list[StoreReport]:
    limits, reports = run.limits, []
    has_urgent_event = {event.store.path for event in urgent}
    for store, notes, measure, found, merged_into in checked:
        if is_recalled := run.recalls_by_file(store):
            measure, found = None, list(recall_findings(store, found))
        if measure and not merged_into:
            by_path = store._replace(project=None) if any(each.mended_by == "merge" for each in found) else store
            found = [
                *size_findings(by_path, measure, limits, run.config.policy),
                *shape_findings(by_path, measure),
                *found,
            ]
        fill = round(limits.fill(measure.lines, measure.units), 6) if measure else 0
        status = status_of(found, limits, store.path in has_urgent_event)
        reports.append(
            StoreReport(
                store,
                status,
                notes,
                measure,
                fill,
                found,
                merged_into=merged_into and merged_into.path,
                recalled_by_file=is_recalled,
            )
        )
    return sorted(reports, key=lambda entry: (-URGENCY.index(entry.status), -entry.fill, entry.store.path))


def _drift(run: Run) -> list[Finding]:
    return [findings.LOADER_DRIFT.found(f"this client loads indexes in a new way: {what}") for what in run.limits.drift]


def _interrupted_plans(run: Run, only: Store | None) -> Iterator[Finding]:
    for plan in run.history.plans.running(only) if run.history.pending.has_a_running_plan() else ():
        yield findings.PLAN_INTERRUPTED.found(
            f"a plan for {tilde(plan.store.path)} was interrupted: {plan.title}", plan.store
        )
    if (purge := run.history.meta.unfinished_purge()) and (not only or only.path == purge.store.path):
        message = f"a purge in {purge.store.label} was interrupted, so history may still hold the text"
        yield findings.PLAN_INTERRUPTED.found(message, purge.store)


def _out_of_sight(store: Store) -> Finding:
    message = f"{store.label} is out of sight, so it is not guarded: {tilde(store.path)} is missing or not mounted"
    return findings.OUT_OF_SIGHT.found(message, store)


def _of_sync(run: Run, only: Store | None) -> list[Finding]:
    if not os.path.exists(SYNC.path(run.config.state_dir)):
        return []
    from memwarden.base.sync_state import load_sync_state
    from memwarden.check.sync import sync_findings

    found = sync_findings(run.history, load_sync_state(run.config.state_dir))
    return [each for each in found if not only or each.store == only.path]


def _events_in_scope(run: Run, only: Store | None, events: Sequence[Event]) -> list[Event]:
    if only:
        return [event for event in events if event.store.path == only.path]
    return [event for event in events if not is_ignored(event.store, run.config)]


def _as_first_told(run: Run, found: list[Finding], reported_to: ReportedTo | None) -> Iterator[Finding]:
    """Some findings are louder until they have been told. Information is then left to `lint --all`."""
    for finding in found:
        at_first = findings.RULES[finding.rule].at_first
        if at_first and reported_to and not run.history.told.when(reported_to, finding):
            yield finding._replace(severity=at_first)
        elif finding.severity != "info":
            yield finding


def _with_all_findings(
    run: Run, checked: dict[Store, CheckedStore | None], reported_to: ReportedTo | None
) -> list[CheckedStore]:
    """Return the stores that are not empty, each with the findings from its history and its surroundings too."""
    remembered = [finding for rule, key in _REMEMBERED for finding in _remembered_findings(run, rule, key)]
    remembered = list(_as_first_told(run, [*remembered, *suspicious_findings(run)], reported_to))
    loaded_stores = LoadedStores(run)
    filled = []
    for each in filter(None, checked.values()):
        if its_own := [finding for finding in remembered if finding.store == each.store.path]:
            each = each._replace(findings=each.findings + its_own)
        if not (each.notes or each.measure or each.findings):
            continue
        filled.append(_with_surroundings(run, each, loaded_stores))
    return filled


def _count_empty(run: Run, only: Store | None, checked: dict[Store, CheckedStore | None]) -> int:
    empty = {
        store.path
        for store, each in checked.items()
        if each == CheckedStore(store, 0, None, []) and os.path.isdir(store.path)
    }
    return len(empty if only else empty.union(run.survey.empty))


def _with_forecasts(run: Run, stores: Sequence[StoreReport]) -> list[StoreReport]:
    days_left = forecasts(run.history, run.limits, {entry.store.path: entry.fill for entry in stores if entry.measure})
    return [entry._replace(full_in_days=days_left.get(entry.store.path)) for entry in stores]


def _has_had_memory(run: Run, only: Store | None) -> bool:
    return any(map(run.history.snapshots.names_in_log, [only] if only else run.stores(emptied=True)))


def check(
    run: Run, only: Store | None = None, reported_to: ReportedTo | None = None, *, unreviewed_is_urgent: bool = False
) -> Report:
    """With no `reported_to` it marks nothing as reported, and changes no later verdict."""
    limits, started = run.limits, time.time()
    checked = _check_each(run, run.scope(only))
    unjudged = judge_stores(run, only, reported_to)
    _note_the_check(run, started, of_every_store=not only)

    unreported = _events_in_scope(run, only, run.history.unreported(reported_to)) if reported_to else []
    unreviewed = _events_in_scope(run, only, run.history.unreviewed())
    urgent = unreviewed if unreviewed_is_urgent else [event for event in unreported if event.alerts]
    news = run.history.pending.news()
    unseen = [store for store, each in checked.items() if each is None]
    stores = _store_reports(run, _with_all_findings(run, checked, reported_to), urgent)
    if reported_to and not only:
        unloaded = [finding for entry in stores for finding in entry.findings if finding.rule in findings.UNLOADED]
        run.history.meta.note_out_of_reach("check", unloaded)
    told = run.history.meta.limits_told(reported_to) if reported_to else None
    return Report(
        time=time.time(),
        limits=limits,
        previous_limits=told if limits.differ_from(told) else None,
        dream=run.settings.dream,
        stores=_with_forecasts(run, stores),
        empty_stores=_count_empty(run, only, checked),
        out_of_sight=[store.path for store in unseen],
        events=unreported,
        unreviewed=unreviewed,
        urgent=urgent,
        findings=[
            *run.config.problems,
            *run.survey.problems,
            *_drift(run),
            *_as_first_told(run, list(hook_findings(run.settings, run.settings.scopes())), reported_to),
            *unjudged,
            *_interrupted_plans(run, only),
            *map(_out_of_sight, unseen),
            *_of_sync(run, only),
        ],
        proposals=run.history.pending.proposals(only),
        news=sum(news.get(store.path, 0) for store in checked),
        has_had_memory=not stores and _has_had_memory(run, only),
    )


@contextmanager
def reporting(run: Run, store: str | None, reported_to: ReportedTo) -> Iterator[Report]:
    """Take the lock, check, and yield the report unlocked. Its events count as reported once it has been passed on."""
    limits = run.find_limits()  # may run the client, so do it before locking
    # The state is not held while the report is passed on, which a pager can hold up; only checks of this kind wait.
    with locked(run.config.state_dir, part=reported_to):
        with run.locked() as history:
            report = check(run, run.find_and_snapshot_if_named(store), reported_to)
            told = history.meta.limits_told(reported_to)
        yield report
        limits_are_new = limits.known and (not told or limits.differ_from(told))
        told_once = [each for each in report.all_findings if each.severity == findings.RULES[each.rule].at_first]
        if report.events or limits_are_new or told_once:
            with run.locked() as history:
                if told_once:
                    history.told.note(reported_to, told_once)
                history.events.mark_reported(reported_to, report.events)
                if limits_are_new:
                    history.meta.note_limits_told(reported_to, limits)


def check_paths(run: Run, paths: Sequence[str]) -> Report:
    """Measure these stores or index files, for a run that records nothing."""
    from memwarden.memory.store_names import names_an_index

    found = {path: run.stores_at(path) for path in paths}
    named = (
        (store, os.path.abspath(path) if names_an_index(path) else None) for path in paths for store in found[path]
    )
    checked = [check_unrecorded(store, index_file, run.limits) for store, index_file in dict.fromkeys(named)]
    stores = _store_reports(run, [each for each in checked if each], urgent=[])
    own = [*run.config.problems, *_drift(run), *(no_store_in(path) for path in paths if not found[path])]
    return Report(time.time(), run.limits, None, run.settings.dream, stores, 0, [], [], [], [], own)
