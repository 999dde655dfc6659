"""Check one store: its index, its files, and whether sessions load it. An unchanged one costs a listing and no more."""

import errno
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple, Optional

from memwarden.base import findings
from memwarden.base.errors import cause
from memwarden.base.files import MAX_FILE, read_file
from memwarden.base.findings import Finding, Severity
from memwarden.base.git import top_level
from memwarden.base.paths import tilde
from memwarden.base.policy import Policy
from memwarden.base.records import fields_of, from_fields
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.client.settings import MOST_RECALLED, Settings, strongest, switched_off
from memwarden.history.known import KnownStore
from memwarden.history.repository import History
from memwarden.memory.listing import (
    INDEX,
    MAX_OTHER_BYTES,
    RESERVED,
    Listing,
    TooLarge,
    beyond_the_limit,
    is_markdown,
    list_store,
    markdown,
    signature,
)
from memwarden.memory.measure import Measure, measure_file
from memwarden.memory.stores import Store
from memwarden.run import Run

_PRIVACY = (
    "on a Mac, give cron and your terminal Full Disk Access under System Settings > Privacy & Security;"
    " or move the project out of Documents, Desktop and Downloads"
)
_CONFLICT_MARKER = rb"(?m)^<{7} .*\n(?:.*\n)*?={7}\r?\n(?:.*\n)*?>{7} "

# What is wrong with one store's index and files.


def _cut_message(measure: Measure, limits: Limits) -> str:
    if measure.skipped:
        return f"none of it is loaded: the client skips an index of {measure.bytes:,} bytes"
    verb = f"{'is' if measure.cut_lines == 1 else 'are'} not loaded" if limits.known else "probably cut"
    notes = f": {some(measure.cut_links)}" if measure.cut_links else ""
    return f"{count(measure.cut_lines, 'line')} {verb}, from line {measure.first_cut_line}{notes}"


def size_findings(store: Store, measure: Measure, limits: Limits, policy: Policy) -> Iterator[Finding]:
    """With unknown limits, only a cut is reported; and it is only information, unless the limits are probable."""
    percent = round(100 * limits.fill(measure.lines, measure.units), 6)
    if measure.cut:
        severity: Severity = "error" if limits.known or limits.are_probable else "info"
        message = _cut_message(measure, limits)
        yield findings.INDEX_CUT.found(message, store, INDEX, measure.first_cut_line, severity=severity)
    elif limits.known and percent >= policy.full:
        severity = "error" if percent >= policy.alert else "warning"
        yield findings.INDEX_FULL.found(f"the index is {int(percent)}% full", store, INDEX, severity=severity)


def recall_findings(store: Store, found: Iterable[Finding]) -> Iterator[Finding]:
    """For a store whose notes the client recalls one by one: what was `found` that still applies, and its own limit."""
    yield from (finding for finding in found if finding.rule not in findings.ABOUT_THE_INDEX)
    with suppress(OSError):  # that is among what was found
        notes = sum(
            name != INDEX and is_markdown(name) and not name.startswith("logs/") for name in list_store(store.path)
        )
        if notes > MOST_RECALLED:
            message = f"it has {notes:,} notes, and the client recalls only from the {MOST_RECALLED} newest"
            yield findings.BEYOND_RECALL.found(message, store)


def shape_findings(store: Store, measure: Measure) -> Iterator[Finding]:
    if measure.swallowed_lines:
        message = (
            f"the index opens with ---, so the client drops {count(measure.swallowed_lines, 'line')} as frontmatter"
        )
        yield findings.INDEX_SWALLOWED.found(message, store, INDEX, 1)
    if measure.utf16:
        message = "the index is saved as UTF-16, which the client reads as UTF-8: twice the size, and garbled"
        yield findings.INDEX_UTF16.found(message, store, INDEX, 1)


def _is_odd(name: str) -> bool:
    return not name.isprintable() and any(c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" for c in name)


def _unguarded(store: Store, stats: Listing) -> Iterator[Finding]:
    for name in (name for name, status in stats.items() if stat.S_ISLNK(status[0]) and not is_markdown(name)):
        if os.path.isdir(path := f"{store.path}/{name}"):
            remedy = f"list {tilde(os.path.realpath(path))} under [stores] extra, or put the folder itself here"
            yield findings.UNGUARDED.found(
                f"{name} is a symlinked folder, so it has no history", store, name, remedy=remedy
            )
    if beyond := beyond_the_limit(stats):
        limits = f"a file may have {MAX_FILE >> 20} MiB, and all that are no Markdown {MAX_OTHER_BYTES >> 20} MiB"
        yield findings.UNGUARDED.found(f"no history is kept of {some(beyond)}: {limits}", store, beyond[0])


def is_passed_over(finding: Finding) -> bool:
    return finding.rule in (findings.UNGUARDED.name, findings.UNREADABLE.name, findings.STORE_TOO_LARGE.name)


def passed_over(store: Store) -> list[Finding]:
    """What no command reads, as far as a listing shows."""
    try:
        notes = markdown(stats := list_store(store.path))
    except OSError as error:
        return [unlistable(store, error)]
    too_large = (name for name, status in notes.items() if status[1] > MAX_FILE)
    reasons = dict.fromkeys(too_large, f"it is larger than the limit of {MAX_FILE >> 20} MiB")
    return list(filter(is_passed_over, file_findings(store, stats, reasons)))


def file_findings(store: Store, stats: Listing, unreadable: dict[str, str]) -> Iterator[Finding]:
    for name, reason in unreadable.items():
        yield findings.UNREADABLE.found(
            f"{name} cannot be read: {reason}",
            store,
            name,
            severity="error" if name == INDEX else "warning",
            remedy="make it a regular file that you can read; until then it has no history",
        )
    yield from _unguarded(store, stats)
    notes = [
        name for name in stats if is_markdown(name) and not name.startswith(RESERVED) and name.upper() != "README.MD"
    ]
    if notes and not any(name.lower() == INDEX.lower() and size for name, (_, size, *_) in stats.items()):
        yield findings.NO_INDEX.found(
            f"it has {count(len(notes), 'note')}, but no index leads a session to them", store
        )
    for name in stats:
        if _is_odd(name):
            message = f"{name} has a name with control characters, or one that is not UTF-8"
            yield findings.ODD_NAME.found(message, store, name)
        if INDEX not in stats and name.lower() == INDEX.lower():
            message = f"{name} is not loaded: the client looks for {INDEX}, in that letter case"
            yield findings.INDEX_MISNAMED.found(message, store, name)


def conflict_markers(store: Store, name: str, data: bytes) -> Iterator[Finding]:
    """An example in a block of code is none."""
    if b"\n>>>>>>> " in data and (found := re.search(_CONFLICT_MARKER, data)):
        above = data[: found.start()]
        if len(re.findall(rb"(?m)^ *(?:```|~~~)", above)) % 2 == 0:
            line = above.count(b"\n") + 1
            yield findings.CONFLICT_MARKERS.found(
                f"{name} has git's conflict markers, from line {line}", store, name, line
            )


def _markers_in_the_index(store: Store) -> list[Finding]:
    try:
        return list(conflict_markers(store, INDEX, read_file(f"{store.path}/{INDEX}")))
    except OSError:  # that is a finding of its own
        return []


def no_store_in(path: str) -> Finding:
    return findings.NO_STORE.found(f"there is no store in {path}, so nothing there was checked")


def unlistable(store: Store, error: OSError) -> Finding:
    if isinstance(error, TooLarge):
        return findings.STORE_TOO_LARGE.found(f"the store is not checked: {cause(error)}", store, remedy=error.hint)
    is_closed_by_the_system = error.errno == errno.EPERM  # a file's own mode gives EACCES
    remedy = _PRIVACY if is_closed_by_the_system else None
    return findings.UNREADABLE.found(f"the store cannot be listed: {cause(error)}", store, remedy=remedy)


def switch_findings(store: Store, settings: Settings) -> Iterator[Finding]:
    if store.kind != "extra" and (off := switched_off(settings.scopes(store.project))):
        switch, where = off
        yield findings.MEMORY_OFF.found(f"memory is switched off by {switch} in {tilde(where)}", store, where)


# Whether sessions load a store in the usual way. A check asks about every store, so the answer costs a stat or two.


def _without_variables(settings: Settings) -> Settings:
    """What our own environment says need not hold for other sessions."""
    lasting = settings.named._replace(forced_store=None, project_name=None)
    return settings if lasting == settings.named else Settings(lasting)


class LoadedStores:
    def __init__(self, run: Run) -> None:
        self._run, self._real, self._repository_of = run, cache(os.path.realpath), cache(top_level)
        self._lasting = cache(_without_variables)

    def settings_of(self, store: Store) -> Settings:
        return self._lasting(self._run.survey.settings.get(store.path, self._run.settings))

    @cached_property
    def loaded(self) -> set[str]:
        """The stores of all known projects, in all client homes. This is slow."""
        from memwarden.memory.session_store import resolve

        projects = list(filter(os.path.isdir, self._run.survey.projects))
        homes = [self._lasting(settings) for settings in self._run.all_settings]
        return {resolve(project, settings).store.path for project in projects for settings in homes}

    def _is_its_own_root(self, project: str) -> bool:
        parent = os.path.dirname(project)
        if stat.S_ISLNK(os.lstat(project).st_mode) or self._real(parent) != parent:
            return False
        try:
            return stat.S_ISDIR(os.stat(f"{project}/.git").st_mode)
        except FileNotFoundError:
            return self._repository_of(parent) is None

    def is_the_default_of(self, store: Store, project: str) -> bool:
        """Whether nothing leads the project's sessions elsewhere. An OSError if the project cannot be seen."""
        settings = self.settings_of(store)
        is_redirected = settings.moved_by or strongest(settings.scopes(project), "autoMemoryDirectory")
        return bool(store.folder_name and self._is_its_own_root(project) and not is_redirected)

    def is_usual(self, store: Store) -> bool:
        """Whether it is the default store of just one project."""
        is_shared = len(self._run.survey.roots.get(store.folder_name or "", ())) > 1
        if store.kind != "project" or not store.project or is_shared:
            return False
        try:
            return self.is_the_default_of(store, store.project)
        except OSError:
            return False


# Look at one store for a check. One that has not changed costs a listing and no more.


class CheckedStore(NamedTuple):
    store: Store
    notes: int
    measure: Optional[Measure]
    findings: list[Finding]
    merged_into: Optional[Store] = None

    @property
    def holds_memory(self) -> bool:
        return bool(self.notes or (self.measure and self.measure.lines))


def _notes(stats: Listing) -> int:
    return sum(name != INDEX and is_markdown(name) for name in stats)


def _measured_by(limits: Limits) -> list[object]:
    return [limits.lines, limits.units, limits.version]


def _as_last_time(store: Store, known: KnownStore, stats: Listing, limits: Limits) -> Optional[CheckedStore]:
    """What the last check made of the store, if nothing that it depends on has changed."""
    if not known.measured or known.stats != signature(stats) or known.store.project != store.project:
        return None
    saved = json.loads(known.measured)
    try:
        measure = saved["measure"] and from_fields(Measure, saved["measure"])
        findings = [from_fields(Finding, finding) for finding in saved["findings"]]
        return CheckedStore(store, saved["notes"], measure, findings) if saved["by"] == _measured_by(limits) else None
    except (KeyError, TypeError):  # another release saved it
        return None


def _snapshot(history: History, store: Store, limits: Limits) -> Optional[CheckedStore]:
    from memwarden.history.snapshots import take_snapshot  # an unchanged check needs none of this

    if not (reading := take_snapshot(history, store, limits)):
        return None
    findings = [*file_findings(store, reading.stats, reading.unreadable), *_markers_in_the_index(store)]
    checked = CheckedStore(store, _notes(reading.stats), reading.measure, findings)
    saved = fields_of(checked, without=("store", "merged_into")) | {"by": _measured_by(limits)}
    history.stores.keep_measured(store, json.dumps(saved).encode())
    return checked


def check_store(history: History, store: Store, known: Optional[KnownStore], limits: Limits) -> Optional[CheckedStore]:
    """Snapshot a store if its stats have changed. None if it is out of sight."""
    try:
        stats = list_store(store.path)
        if not known and not stats:
            return CheckedStore(store, 0, None, [])
        return (known and _as_last_time(store, known, stats, limits)) or _snapshot(history, store, limits)
    except OSError as error:
        is_in_our_state = str(error.filename).startswith(history.directory + "/")
        if is_in_our_state or error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return CheckedStore(store, 0, None, [unlistable(store, error)])


def check_unrecorded(store: Store, index_file: Optional[str], limits: Limits) -> Optional[CheckedStore]:
    """Measure a store, or just that file as its index. None if there is nothing there."""
    try:
        stats = {} if index_file else list_store(store.path)
        notes = markdown(stats)
    except OSError as error:
        return CheckedStore(store, 0, None, [unlistable(store, error)])
    if not index_file and not notes:
        return None
    path, measure, unreadable = index_file or f"{store.path}/{INDEX}", None, {}
    try:
        measure = measure_file(path, store.kind, limits) if os.path.lexists(path) else None
    except OSError as error:
        unreadable[INDEX] = cause(error)
    return CheckedStore(
        store, _notes(stats), measure, [*file_findings(store, stats, unreadable), *_markers_in_the_index(store)]
    )
