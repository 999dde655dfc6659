"""A report's facts in words, for the terminal, notifications, hooks and the page alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memwarden.base.paths import tilde
from memwarden.base.times import ago
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import Measure
from memwarden.report.records import Report, StoreReport

if TYPE_CHECKING:
    from memwarden.history.records import Event

_SOURCES = {"binary": "read from it", "probe": "probed", "last-known": "the last that it gave"}
HOW_TO_GIVE_LIMITS = "pass --client PATH or --client-version latest, or set [limits] in the config"
BACKFILL = "This was the first check. `memwarden backfill` looks in the client's transcripts for earlier losses."
_CAUSES = {  # those that the counts do not make plain
    "gutted": "notes emptied or nearly emptied",
    "personal": "a note of rules is gone or nearly empty",
    "rule": "a rule was dropped",
    "again": "you had brought some of it back before",
    "reverted": "files put back to older text",
    "worktree": "gone with a worktree",
    "drained": "a quarter of the notes within 30 days",
}


def amounts(limits: Limits) -> str:
    return f"{limits.lines:,} lines, " + (f"{limits.units:,} units" if limits.units else "of any size")


def limits_phrase(limits: Limits) -> str:
    if not limits.known:
        return f"limits unknown, {amounts(limits)} assumed"
    client = f"Claude Code {limits.version}" if limits.version else "Claude Code"
    return f"{client} loads {amounts(limits)} ({_SOURCES.get(limits.source, limits.source)})"


def without_limits(limits: Limits) -> str:
    return "only an index that is probably cut alerts" if limits.are_probable else "size alerts are off"


def fullness(measure: Measure, limits: Limits) -> str:
    """The value beside the limit that it is closest to."""
    if limits.units and measure.units / limits.units > measure.lines / limits.lines:
        return f"{measure.units:,}/{limits.units:,} units"
    return f"{measure.lines:,}/{limits.lines:,} lines"


def what_was_lost(event: Event) -> str:
    """What a consolidation or a loss has lost; empty if that has not been counted."""
    if not event.lost:
        return ""
    lost, decided = event.lost, {"back": event.lost.back, "let go": event.lost.let_go}
    amounts = {"still lost" if any(decided.values()) else "lost": lost.undecided, **decided}
    told = [(number, what) for what, number in amounts.items() if number]
    parts = [f"{f'{number:,}' if at else count(number, 'statement')} {what}" for at, (number, what) in enumerate(told)]
    parts += [f"{count(lost.still_unreachable, 'note')} made unreachable"] if lost.still_unreachable else []
    is_all_back = lost.back == lost.statements > 0
    parts += [words for cause, words in _CAUSES.items() if cause in lost.causes and not is_all_back]
    return ", ".join(parts) or ("nothing seems lost" if event.kind == "consolidation" else "")


def counts(event: Event) -> str:
    files = {"removed": event.removed, "added": event.added, "changed": event.changed, "renamed": event.renamed}
    parts = [f"{len(names):,} {what}" for what, names in files.items() if names]
    if event.before.lines and event.after.lines == 0:
        parts.append("the index is empty")
    was_purged = event.kind == "plan" and not (event.title or "").startswith(("review", "restore of event"))
    nothing = "what it changed is no longer in history" if was_purged else "no file changed"
    return "; ".join(filter(None, [", ".join(parts) or nothing, what_was_lost(event)]))


def files(event: Event) -> str:
    """`removed a.md and b.md; changed MEMORY.md`."""
    renamed = [f"{old} → {new}" for old, new in event.renamed.items()]
    names = {"removed": event.removed, "added": event.added, "changed": event.changed, "renamed": renamed}
    return "; ".join(f"{what} {some(its, 4)}" for what, its in names.items() if its)


def review_command(event: Event) -> str:
    return f"memwarden review {event.id}"


def _circumstances(event: Event) -> str:
    source = {"transcript": ", from transcripts", "archive": ", from an archive"}.get(event.source or "", "")
    return (", interrupted" if event.interrupted else "") + source


def happening(event: Event) -> str:
    """`consolidated 3 h ago: 4 removed, 1 added`."""
    verb = event.title or {"consolidation": "consolidated", "loss": "lost memory"}.get(event.kind, "changed")
    return f"{verb} {ago(event.time)}{_circumstances(event)}: {counts(event)}"


def owner(events: Sequence[Event]) -> str:
    """The store of some events with one cause; or, if they have several, their project."""
    projects = {event.store.project for event in events}
    stores = list(dict.fromkeys(event.store.label for event in events))
    return tilde(project) if len(stores) > 1 and len(projects) == 1 and (project := projects.pop()) else some(stores)


def subjects(events: Sequence[Event], most: int = 3) -> str:
    """Where to look: the subagents, or else the notes. The index changes with those, so it is named only alone."""
    agents = list(dict.fromkeys(event.store.name for event in events if event.store.kind == "agent"))
    names = [name for event in events for name in (*event.removed, *event.changed)]
    notes = [name for name in dict.fromkeys(names) if name != INDEX] or names[:1]
    whose = f"{'agent' if len(agents) == 1 else 'agents'} {some(agents, most)}" if agents else ""
    return ": ".join(filter(None, [whose, some(notes, most) if len(agents) < 2 else ""]))


def common_happening(events: Sequence[Event]) -> str:
    """What some events with one cause did together."""
    first = events[0]
    if len(events) == 1:
        return happening(first)
    counted = [event.lost for event in events if event.lost]
    statements, unreachable = sum(each.undecided for each in counted), sum(each.still_unreachable for each in counted)
    parts = [count(len(events), "event"), f"{count(statements, 'statement')} lost"]
    parts += [f"{count(unreachable, 'note')} made unreachable"] if unreachable else []
    stores = count(len({event.store.path for event in events}), "store")
    return f"lost memory in {stores} {ago(first.time)}, by {cause(events)}: {', '.join(parts)}"


def cause(events: Sequence[Event]) -> str:
    first = events[0]
    if any(event.kind == "consolidation" for event in events):
        return "a consolidation"
    if first.session:
        return "a session"
    return f"a change at commit {first.commit[:7]}" if first.commit and events[1:] else "a change"


def protection(event: Event) -> str:
    """What a hook's plan did."""
    before, after = event.before.lines, event.after.lines
    return f"applied a {event.title}" + (f", from {before:,} to {after:,} lines of index" if before and after else "")


def event_kind(event: Event) -> str:
    return f"{event.title or event.kind}{_circumstances(event)}"


def event_title(event: Event) -> str:
    return f"{sentence(event_kind(event))} (event {event.id})"


def percent(entry: StoreReport) -> int:
    """Rounded down, so that an index at 89.9% does not seem to have reached 90."""
    return int(round(100 * entry.fill, 3))


def sentence(text: str) -> str:
    """A message with a capital, unless it starts with a name."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].rstrip(":,").isalpha() else text


def _alert_in_words(report: Report, paths: set[str]) -> str:
    errors = [each for each in report.findings if each.severity == "error"]
    urgent = {entry.store.path for entry in report.stores if any(each.severity == "error" for each in entry.findings)}
    urgent |= {event.store.path for event in report.urgent if event.unreviewed}
    urgent |= {each.store for each in errors if each.store and each.line}  # as under --base
    stores = count(len(paths | urgent), "store")
    if urgent:
        return f"{len(urgent)} of {stores} {'needs' if len(urgent) == 1 else 'need'} attention"
    if errors:
        return "memwarden needs attention"
    return f"{len({event.store.path for event in report.urgent})} of {stores} consolidated, and nothing seems lost"


def verdict(report: Report) -> str:
    """The report's status in words."""
    paths = {entry.store.path for entry in report.stores} | {event.store.path for event in report.unreviewed}
    stores, warned = count(len(paths), "store"), sum(entry.status == "warn" for entry in report.stores)
    if report.status == "alert":
        return _alert_in_words(report, paths)
    if report.out_of_sight:
        return f"{count(len(report.out_of_sight), 'store')} out of sight, {len(paths):,} checked"
    if not paths:
        if report.has_had_memory:
            return "No store holds memory any more"
        return "No store was found" if report.findings else "No store holds any memory yet"
    if cut := sum(bool(entry.measure and entry.measure.cut and not entry.merged_into) for entry in report.stores):
        return f"{cut} of {stores} probably cut"
    if warned:
        return f"{stores}, {warned} with a warning"
    if report.unreviewed:
        return f"{stores}, {count(len(report.unreviewed), 'event')} to review"
    if report.status != "ok" or report.news:
        return f"{stores} checked"
    return f"{stores} {'is' if len(paths) == 1 else 'are'} fine"


def news(notes: int) -> str:
    return f"{count(notes, 'note')} {'has' if notes == 1 else 'have'} a rule that is new, changed or gone"


def forecast(entry: StoreReport) -> str:
    return f"full in about {count(entry.full_in_days, 'day')}" if entry.full_in_days else ""
