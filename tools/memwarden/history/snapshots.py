"""Add readings to history, as snapshots. Whatever version a reading holds ends up in an event."""

from __future__ import annotations

import marshal
import os
import time
from collections.abc import Callable, Sequence
from itertools import takewhile

from memwarden.base import git
from memwarden.base.files import names_in, remove
from memwarden.base.paths import home, within
from memwarden.base.statefiles import CHECKED
from memwarden.client.limits import Limits
from memwarden.client.lock import Lock
from memwarden.history.known import KnownStore
from memwarden.history.readings import Reading, keep_listing, read_store, read_version
from memwarden.history.records import Author, Change, Size, Snapshot, Versions, changes_between, digest
from memwarden.history.repository import History
from memwarden.history.rules.attribution import (
    OPEN_FOR,
    SLACK,
    Actor,
    Attribution,
    Evidence,
    Share,
    Window,
    attribute,
    removes_something,
    was_wiped,
)
from memwarden.history.spool import read_entry, waiting_entries
from memwarden.memory.listing import INDEX, LOCK, UNSETTLED, Listing, guarded, list_store, signature, stat_of
from memwarden.memory.stores import Store

# A store that has moved keeps its history: the known store takes the new path, and what did not arrive is a loss.


def _last_files(history: History, known: KnownStore) -> Versions:
    """Those that it had before it went."""
    snapshots, store = history.snapshots, known.store
    if known.present or not (latest := snapshots.latest(store)) or not (earlier := snapshots.before(store, latest)):
        return snapshots.present(store)
    return snapshots.files_at(store, earlier.id)


def _is_continued_by(old: Versions, new: Versions) -> bool:
    """Most of the old files have arrived; or the index has, and little else is there. A few notes are only copies."""
    arrived = [name for name, version in new.items() if name in old and old[name].hash == version.hash]
    return 2 * len(arrived) > len(old) or (INDEX in arrived and 2 * len(arrived) > len(new))


def _left_their_place(history: History) -> list[KnownStore]:
    """A reading in the middle of a move may have found the store gone already. Only a check makes that final."""
    unchecked = {store.path for store in history.pending.stores_beyond("checked")}
    candidates = (known for known in history.stores.all() if known.present or known.store.path in unchecked)
    return [known for known in candidates if os.path.realpath(path := known.store.path) != path or not names_in(path)]


def follow_move(history: History, reading: Reading, is_out_of_reach: Callable[[KnownStore], bool]) -> None:
    """When files are first found at a path: if they are a known store that has come there, give it the path."""
    if history.left_their_place is None:  # worked out once, since a first check meets many new stores
        history.left_their_place = _left_their_place(history)
    for known in (known for known in history.left_their_place if known.store.path != reading.store.path):
        leads_here = os.path.realpath(known.store.path) == reading.store.path
        if leads_here or (not is_out_of_reach(known) and _is_continued_by(_last_files(history, known), reading.fresh)):
            history.stores.move(known.store, reading.store)
            history.left_their_place.remove(known)
            return


# From a reading to snapshots and events.


def _mount_point(path: str) -> str:
    path = os.path.abspath(path)
    while not os.path.ismount(path):
        path = os.path.dirname(path)
    return path


def is_unmounted(known: KnownStore) -> bool:
    """Whether the disk that held a store is gone, and no client folder has been made in its place."""
    if known.mount is None or os.path.ismount(known.mount):
        return False
    held_the_client_folder = within(known.store.anchor, known.mount)
    return not (held_the_client_folder and os.path.isdir(f"{known.store.anchor}/projects"))


def _is_out_of_sight(known: KnownStore, reading: Reading) -> bool:
    """Whether a store that seems empty is only beyond our reach.

    One that went with its client folder, or from a project that is still there, has been deleted.
    """
    if not reading.is_empty or not known.present:
        return False
    project, anchor = known.store.project, known.store.anchor
    landmark = os.path.dirname(anchor) if known.store.is_in_a_client_home else anchor
    if project and within(landmark, project) and project != home():
        landmark = project
    return not os.path.isdir(landmark) or is_unmounted(known)


def _known_stats(known: KnownStore) -> Listing:
    return marshal.loads(known.stats) if known.stats else {}


def _unsettled(known: KnownStore, names: Sequence[str]) -> bytes:
    """The store's cached stats, such that the next reading reads those files whatever their stats are."""
    return signature(_known_stats(known) | dict.fromkeys(names, UNSETTLED))


def _last_check(history: History) -> float | None:
    try:
        return os.stat(CHECKED.path(history.directory)).st_mtime
    except FileNotFoundError:
        return None


def _evidence(
    history: History, known: KnownStore, reading: Reading, before: Versions, after: Versions
) -> Evidence | None:
    """None for the very first reading, which is a baseline."""
    checked = _last_check(history)  # a check that finds a store unchanged records nothing, but has read it all the same
    earlier = [moment for moment in (known.taken, checked) if moment is not None]
    if not earlier:
        return None
    lock, old_lock = _lock(known, reading), known.lock
    came_with_an_old_lock = known.taken is None and checked and lock and lock.time < checked - SLACK
    changes = changes_between(before, after)
    return Evidence(
        since=max((moment for moment in earlier if moment <= reading.time), default=min(earlier)),
        now=reading.time,
        changes=changes,
        written={name: reading.stats[name][2] / 1e9 for name, _, new in changes if new},
        old_lock=lock if came_with_an_old_lock else old_lock,
        lock=lock,
        wiped=was_wiped(before, after, lock),
        consolidation=history.events.last_consolidation(reading.store),
        steps=[step for plan in history.plans.running(reading.store) for step in plan.steps],
        actor=reading.actor,
    )


def _lock(known: KnownStore, reading: Reading) -> Lock | None:
    return known.lock if LOCK in reading.unreadable else reading.lock


def _consolidation_event(history: History, reading: Reading, window: Window, shares: list[Share]) -> int:
    if window.event is None:
        ends = None if window.interrupted else window.start + OPEN_FOR
        return history.events.add_consolidation(reading.store, window.start, ends)
    if window.interrupted:
        history.events.interrupt(window.event)
    changes = [change for share in shares if share.owner == "consolidation" for change in share.changes]
    if window.interrupted or removes_something(changes, reading.size.lines == 0):
        history.events.report_again(window.event)
    return window.event


def _add(history: History, reading: Reading, event: int | None, share: Share) -> None:
    snapshot = Snapshot(0, event, reading.time, reading.size, share.author, reading.commit, share.doubtful)
    number = history.snapshots.add(reading.store, snapshot, share.changes)
    if reading.actor.is_watched and share.author.session and share.owner == "change":
        history.snapshots.note_watched(number)


def _add_shares(history: History, reading: Reading, attribution: Attribution) -> None:
    consolidation = None
    for share in attribution.shares:
        if share.owner == "plan":
            event = history.plans.running(reading.store)[0].event
        elif share.owner == "consolidation" and attribution.window:
            consolidation = consolidation or _consolidation_event(
                history, reading, attribution.window, attribution.shares
            )
            event = consolidation
        else:
            event = history.events.add_change(reading.store, reading.time)
        _add(history, reading, event, share)
    if consolidation:
        history.events.write_diff(consolidation)


def _claim(history: History, reading: Reading) -> None:
    """Another session's hook may have found a write before the writer's own did. Give it to the writer."""
    store, actor = reading.store, reading.actor
    if not actor.wrote or actor.wrote not in reading.fresh:
        return
    version, written = reading.fresh[actor.wrote], reading.stats[actor.wrote][3] / 1e9
    since = takewhile(lambda dated: dated.snapshot.time >= written, history.snapshots.trail(store, actor.wrote))
    if not (found := next((dated for dated in since if dated.change.new == version), None)):
        return
    snapshot, change = found
    if snapshot.author.certain or not snapshot.event:
        return
    event = history.events.get(snapshot.event)
    shares_its_event = len(history.snapshots.changes_of_event(event.id)) > 1
    leaves = (event.kind == "change" and shares_its_event) or (
        event.kind == "consolidation" and not actor.consolidating
    )
    if event.kind != "plan":
        new_event = history.events.add_change(store, snapshot.time) if leaves else event.id
        number = history.snapshots.reassign(store, found, new_event, actor.author_of(change.name))
        if actor.is_watched:
            history.snapshots.note_watched(number)
        history.events.write_diff(event.id)


def _note_dates(history: History, reading: Reading) -> None:
    for name, version in reading.fresh.items():
        history.copies.note_date(reading.store, version, reading.stats[name][2] / 1e9)


def _record(history: History, known: KnownStore, reading: Reading) -> None:
    """Make a reading the store's present. The copies of its fresh files are already in history."""
    is_newly_filled = not known.present and not reading.is_empty
    if is_newly_filled and (known.taken is None or not history.snapshots.names_in_log(reading.store)):
        follow_move(history, reading, is_unmounted)
        known = history.stores.get(reading.store)
    store = reading.store._replace(project=reading.store.project or known.store.project)
    before, latest = history.snapshots.present(store), history.snapshots.latest(store)
    after = {name: version for name, version in before.items() if not reading.lacks(name)} | reading.fresh
    evidence = _evidence(history, known, reading, before, after)
    if evidence is None:
        _add(history, reading, None, Share("change", Author(), changes_between(before, after)))
    elif (attribution := attribute(evidence)).shares:
        _add_shares(history, reading, attribution)
    elif after and (latest is None or latest.size != reading.size):  # the text behind a symlinked index has changed
        _add(history, reading, None, Share("change", Author(), []))
    _claim(history, reading)
    _note_dates(history, reading)
    is_whole = reading.gone is None
    stats = signature(reading.settled_stats) if is_whole else _unsettled(known, [*reading.fresh, *(reading.gone or ())])
    lock, mount = _lock(known, reading), _mount_point(store.path)
    history.stores.save(KnownStore(store, not reading.is_empty, mount, reading.time, lock, stats, measured=None))


def take_snapshot(history: History, store: Store, limits: Limits, actor: Actor | None = None) -> Reading | None:
    """Bring a store's history up to date, and commit. None if it is out of sight; an OSError if it cannot be listed."""
    import_spool(history)  # what a hook read before us goes in first
    known = history.stores.get(store)
    reading = read_store(store, _known_stats(known), history.copies.keep, limits, actor or Actor())
    if _is_out_of_sight(known, reading):
        return None
    if store.project and reading.stats != _known_stats(known):
        reading = reading._replace(commit=git.head_commit(store.project))
    with history.transaction():
        _record(history, known, reading)
        if (
            store.kind == "agent"
            and store.project
            and reading.fresh
            and (repository := git.shared_directory(store.project))
        ):
            history.meta.put_for_store(store, "worktree of", repository)
    keep_listing(history.directory, reading)
    return reading


def _is_still_so(reading: Reading, name: str) -> bool:
    try:
        return stat_of(os.lstat(f"{reading.store.path}/{name}")) == reading.stats[name]
    except OSError:
        return False


def _record_overtaken(history: History, known: KnownStore, reading: Reading) -> None:
    """A later reading is in history already. This one proves no removal, but it may hold the only copy of a version."""
    store, present = reading.store, history.snapshots.present(reading.store)
    unseen = {name: new for name, new in reading.fresh.items() if not history.snapshots.has_held(store, name, new.hash)}
    replaced_since = {name for name in unseen if name in present and not _is_still_so(reading, name)}
    for name in sorted(replaced_since):
        taken = history.snapshots.at(store, reading.began)
        earlier = next(history.snapshots.trail(store, name, taken.id if taken else 0), None)
        event, author = history.events.add_change(store, reading.began), reading.actor.author_of(name)
        snapshot = Snapshot(0, event, reading.began, reading.size, author, reading.commit)
        change = Change(name, earlier.change.new if earlier else None, unseen[name])
        history.snapshots.add_out_of_order(store, snapshot, [change], "spool")
    if newest := {name: new for name, new in unseen.items() if name not in replaced_since}:
        latest = history.snapshots.latest(store)
        measure = reading.measure and latest and reading.measure._replace(**latest.size._asdict())
        now = reading._replace(time=max(known.taken or 0, reading.time), lock=known.lock, measure=measure)
        _record(history, known, now._replace(fresh=newest, gone=[], is_empty=False))
    _claim(history, reading)


def import_spool(history: History) -> None:
    """Record what hooks have spooled, oldest first."""
    for path in waiting_entries(history.directory):
        if not (reading := read_entry(history.directory, path, history.copies.keep)):
            continue
        known = history.stores.get(reading.store)
        with history.transaction():
            if known.taken is not None and reading.began <= known.taken <= time.time():
                _record_overtaken(history, known, reading)
            elif not _is_out_of_sight(known, reading):
                _record(history, known, reading)
        remove(path)


def record_steps(history: History, store: Store, event: int, steps: Sequence[Change], size: Size) -> None:
    """Give a plan's event the steps that were written. Reading the store would miss one that was edited at once."""
    known, present = history.stores.get(store), history.snapshots.present(store)
    recorded = {dated.change.name for dated in history.snapshots.changes_of_event(event)}
    missing = [step for step in steps if step.name not in recorded]
    commit = git.head_commit(store.project) if store.project else None
    snapshot = Snapshot(0, event, time.time(), size, Author(), commit)
    in_order = [step for step in missing if present.get(step.name) == step.old]
    if in_order:
        history.snapshots.add(store, snapshot, in_order)
    if edited_since := [step for step in missing if present.get(step.name) != step.old]:
        began = snapshot._replace(time=history.events.get(event).time)
        history.snapshots.add_out_of_order(store, began, edited_since, "plan")
    stats = _unsettled(known, [step.name for step in steps])
    history.stores.save(known._replace(taken=snapshot.time, stats=stats, measured=None))


def drift(history: History, store: Store) -> list[str]:
    """The files that differ from their last snapshot."""
    recorded, differing = history.snapshots.present(store), []
    for name in sorted({*recorded, *guarded(list_store(store.path))}):
        try:
            found = read_version(f"{store.path}/{name}", digest)
        except OSError:
            found = None
        if found != recorded.get(name):
            differing.append(name)
    return differing
