"""What is wrong with one store's index and files."""

from collections.abc import Iterator

from memwarden.base import findings
from memwarden.base.errors import cause
from memwarden.base.findings import Finding, Severity
from memwarden.base.paths import tilde
from memwarden.base.policy import Policy
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.client.settings import Settings, switched_off
from memwarden.memory.listing import INDEX, LOCK, RESERVED, Listing, TooLarge
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store


def _cut_message(measure: Measure, limits: Limits) -> str:
    if measure.skipped:
        return f"none of it is loaded: the client skips an index of {measure.bytes:,} bytes"
    fate = f"{'is' if measure.cut_lines == 1 else 'are'} not loaded" if limits.known else "probably cut"
    notes = f": {some(measure.cut_links)}" if measure.cut_links else ""
    return f"{count(measure.cut_lines, 'line')} {fate}, from line {measure.first_cut_line}{notes}"


def size_findings(store: Store, measure: Measure, limits: Limits, policy: Policy) -> Iterator[Finding]:
    """With unknown limits these are information, and no more."""
    percent = round(100 * limits.fill(measure.lines, measure.units), 6)
    if measure.cut:
        severity: Severity = "error" if limits.known else "info"
        message = _cut_message(measure, limits)
        yield findings.INDEX_CUT.found(message, store, INDEX, measure.first_cut_line, severity=severity)
    elif limits.known and percent >= policy.full:
        severity = "error" if percent >= policy.alert else "warning"
        yield findings.INDEX_FULL.found(f"the index is {int(percent)}% full", store, INDEX, severity=severity)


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


def file_findings(store: Store, stats: Listing, unreadable: dict[str, str]) -> Iterator[Finding]:
    for name, reason in unreadable.items():
        yield findings.UNREADABLE.found(
            f"{name} cannot be read: {reason}",
            store,
            name,
            severity="error" if name == INDEX else "warning",
            remedy="make it a regular file that you can read; until then it has no history",
        )
    notes = [name for name in stats if name != LOCK and not name.startswith(RESERVED) and name.upper() != "README.MD"]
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


def no_store_in(path: str) -> Finding:
    return findings.NO_STORE.found(f"there is no store in {path}, so nothing there was checked")


def unlistable(store: Store, error: OSError) -> Finding:
    if isinstance(error, TooLarge):
        return findings.STORE_TOO_LARGE.found(f"the store is not checked: {cause(error)}", store, remedy=error.hint)
    return findings.UNREADABLE.found(f"the store cannot be listed: {cause(error)}", store)


def switch_findings(store: Store, settings: Settings) -> Iterator[Finding]:
    if store.kind != "extra" and (off := switched_off(settings.scopes(store.project))):
        switch, where = off
        yield findings.MEMORY_OFF.found(f"memory is switched off by {switch} in {tilde(where)}", store, where)
