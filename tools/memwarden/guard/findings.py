"""What is wrong with one store, and how urgent that is."""

from collections.abc import Iterator

from memwarden.base.config import Config
from memwarden.base.errors import cause
from memwarden.base.findings import Finding, Severity
from memwarden.base.paths import tilde
from memwarden.base.words import count, quoted, some
from memwarden.client.limits import Limits
from memwarden.client.settings import Settings, switched_off
from memwarden.memory.listing import INDEX, Stat, TooLarge
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store


def command(name: str, store: Store) -> str:
    """A command line for this store that works from any directory."""
    by_project = store.kind == "project" and store.project and store.path.endswith("/memory")
    return f"memwarden {name} --store {quoted(str(store.project) if by_project else store.path)}"


def size_findings(store: Store, index: Measure, limits: Limits, config: Config) -> Iterator[Finding]:
    """With unknown limits these are information, and no more."""
    severe: Severity = "error" if limits.known else "info"
    percent = round(100 * limits.fill(index.lines, index.units), 6)
    if not index.cut and percent < min(config.warn, config.alert):
        return
    fit = command("fit", store)
    if index.skipped:
        message = f"none of it is loaded: the client skips an index of {index.bytes:,} bytes"
        yield Finding("index-cut", severe, message, fit, store.path, INDEX, 1)
    elif index.cut:
        verb = ("is" if index.cut_lines == 1 else "are") if limits.known else "would be"
        message = f"{count(index.cut_lines, 'line')} {verb} {'not loaded' if limits.known else 'cut'}"
        message += f", from line {index.first_cut_line}" + (f": {some(index.cut_links)}" if index.cut_links else "")
        yield Finding("index-cut", severe, message, fit, store.path, INDEX, index.first_cut_line)
    elif limits.known:
        severity: Severity = "error" if percent >= config.alert else "warning"
        yield Finding("index-full", severity, f"the index is {int(percent)}% full", fit, store.path, INDEX)


def shape_findings(store: Store, index: Measure) -> Iterator[Finding]:
    if index.swallowed_lines:
        message = f"the index opens with ---, so the client drops {count(index.swallowed_lines, 'line')} as frontmatter"
        yield Finding("index-swallowed", "error", message, command("repair", store), store.path, INDEX, 1)
    if index.utf16:
        message = "the index is saved as UTF-16, which the client reads as UTF-8: twice the size, and garbled"
        yield Finding("index-utf16", "warning", message, command("repair", store), store.path, INDEX, 1)


def file_findings(store: Store, stats: dict[str, Stat], unreadable: dict[str, str]) -> Iterator[Finding]:
    for name, reason in unreadable.items():
        severity: Severity = "error" if name == INDEX else "warning"
        remedy = "make it a regular file that you can read; until then it has no history"
        yield Finding("unreadable", severity, f"{name} cannot be read: {reason}", remedy, store.path, name)
    for name in stats:
        if not name.isprintable() and any(c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" for c in name):
            message = f"{name} has a name with control characters, or one that is not UTF-8"
            yield Finding("odd-name", "warning", message, "rename it", store.path, name)
        if INDEX not in stats and name.lower() == INDEX.lower():
            message = f"{name} is not loaded: the client looks for {INDEX}, in that letter case"
            yield Finding("index-misnamed", "warning", message, f"rename it to {INDEX}", store.path, name)


def unlistable(store: Store, error: OSError) -> Finding:
    if isinstance(error, TooLarge):
        return Finding("store-too-large", "error", f"the store is not checked: {cause(error)}", error.hint, store.path)
    return Finding(
        "unreadable", "error", f"the store cannot be listed: {cause(error)}", "fix its owner and mode", store.path
    )


def switch_findings(store: Store, settings: Settings) -> Iterator[Finding]:
    if store.kind != "extra" and (off := switched_off(settings.scopes(store.project))):
        switch, where = off
        message = f"memory is switched off by {switch} in {tilde(where)}"
        yield Finding("memory-off", "warning", message, "remove that setting, or ignore this store", store.path, where)
