"""Find memory that has gone dark or stale. A healthy store, in any of the shapes that people use, gives no warning."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from memwarden.base.config import Config
from memwarden.base.errors import Usage, cause
from memwarden.base.files import read_file
from memwarden.base.findings import Finding, Severity
from memwarden.base.jsonfile import Json
from memwarden.base.state import State
from memwarden.base.times import DAY
from memwarden.base.words import quoted, suggestion
from memwarden.client.limits import Limits, find_limits
from memwarden.guard.findings import command, file_findings, shape_findings, unlistable
from memwarden.guard.strandings import stranding_findings
from memwarden.history.access import open_history
from memwarden.history.versions import known_stores
from memwarden.memory.links import unclosed_fence
from memwarden.memory.listing import INDEX, list_store, markdown
from memwarden.memory.measure import load_index, measure
from memwarden.memory.pointers import ARCHIVE, is_list
from memwarden.memory.secrets import likely_secrets
from memwarden.memory.similar import near_duplicates, sketch
from memwarden.memory.stores import Store, Survey, store_named, store_of_path, survey
from memwarden.upkeep.defects import Defects, repeated_entries

RULES = (
    *("dangling-link", "dangling-reference", "unreachable", "below-cut", "lost-pointer", "duplicate-entry"),
    *("near-duplicate", "frontmatter-wiped", "sync-conflict", "secret", "old-note", "stranded", "worktree-store"),
    *(
        "open-fence",
        "shared-slug",
        "index-swallowed",
        "index-utf16",
        "index-misnamed",
        "odd-name",
        "unreadable",
        "store-too-large",
    ),
)
_ORDER = ("error", "warning", "info")


def _link_findings(defects: Defects) -> Iterator[Finding]:
    path, repair = defects.store.path, command("repair", defects.store)
    for source in defects.notes:
        # In a note it may be relative to the repository, and the client invites wiki links to notes yet to be written.
        loose = [link for link, target in defects.graph.links(source) if link.kind == "wiki" and not target]
        for link in (*defects.dangling(source), *loose):
            if is_list(source) and link.kind == "markdown":
                yield Finding(
                    "dangling-link",
                    "error",
                    f"{link.target} does not exist",
                    repair,
                    path,
                    source,
                    link.line,
                    link.target,
                )
            else:
                remedy = "write that note, or drop the link"
                yield Finding(
                    "dangling-reference",
                    "info",
                    "a link leads to no note",
                    remedy,
                    path,
                    source,
                    link.line,
                    link.target,
                )
    for source in defects.lists:
        if line := unclosed_fence(defects.notes[source].text):
            yield Finding(
                "open-fence",
                "warning",
                "this code fence is never closed",
                "close it; no link below it counts",
                path,
                source,
                line,
            )
        for line, _, earlier in repeated_entries(defects.notes[source].text):
            yield Finding(
                "duplicate-entry", "warning", f"this entry repeats line {earlier}", repair, path, source, line
            )


def _reach_findings(defects: Defects, index: bytes, limits: Limits) -> Iterator[Finding]:
    store, graph, repair = defects.store, defects.graph, command("repair", defects.store)
    copies, unreachable = defects.conflict_copies, set(graph.unreachable())
    for name, original in copies.items():
        remedy = f"carry what is new over to {original}, then remove the copy"
        yield Finding(
            "sync-conflict", "warning", f"a sync tool's copy of {original}", remedy, store.path, name, 1, original
        )
    for name in sorted((unreachable | defects.lost_pointers.keys()) - copies.keys()):
        if name not in defects.lost_pointers:
            yield Finding("unreachable", "warning", "nothing leads here from the index", repair, store.path, name, 1)
        else:
            severity: Severity = "warning" if name in unreachable else "info"
            message = "the index has lost its pointer to this note" + ", so it is unreachable" * (name in unreachable)
            yield Finding("lost-pointer", severity, message, repair, store.path, name, 1)
    if (loaded := load_index(index, store.kind, limits)).cut:
        for name in sorted(graph.reach(graph.named_in(loaded.text)) - graph.reach(graph.named_in(loaded.kept))):
            message = "only the part of the index that is not loaded leads here"
            yield Finding(
                "below-cut", "warning" if limits.known else "info", message, command("fit", store), store.path, name, 1
            )


def _note_findings(defects: Defects, config: Config) -> Iterator[Finding]:
    store, copies = defects.store, defects.conflict_copies
    for note, whole in defects.wiped():
        remedy = command("repair", store) if whole else "give it a name and a description again"
        yield Finding(
            "frontmatter-wiped", "warning", "its name and description are gone", remedy, store.path, note.name, 1
        )
    archived = {target for _, target in defects.graph.links(ARCHIVE)}
    for name, note in defects.notes.items():
        for line, kind in likely_secrets(note.text):
            remedy = f"change the secret, then: {command('purge', store)} {quoted(name)}"
            if is_list(name):  # a purge would take all its other lines too, for good
                remedy = "change the secret and take it out of this line; history keeps the earlier versions"
            yield Finding("secret", "warning", f"this looks like {kind}", remedy, store.path, name, line)
        if (
            note.type == "project"
            and name not in archived
            and (days := (time.time() - note.modified) // DAY) > config.old_days
        ):
            remedy = f"{command('archive', store)} --older-than {config.old_days}d"
            yield Finding(
                "old-note", "info", f"a project note, last changed {days:.0f} days ago", remedy, store.path, name, 1
            )
    sketches = {
        name: sketch(note.body) for name, note in defects.notes.items() if not is_list(name) and name not in copies
    }
    for name, twin in near_duplicates(sketches):
        yield Finding("near-duplicate", "info", f"much like {twin}", "merge the two by hand", store.path, name, 1, twin)


def _store_findings(
    state: State | None, store: Store, around: Survey, limits: Limits, config: Config
) -> Iterator[Finding]:
    try:
        stats, defects = markdown(list_store(store.path)), Defects(store, state)
    except OSError as error:
        yield unlistable(store, error)
        return
    index, unreadable = b"", {}
    for name in stats:
        try:
            if name == INDEX:
                index = read_file(f"{store.path}/{name}")
            elif name in defects.notes and not defects.notes[name].text and not os.path.islink(f"{store.path}/{name}"):
                read_file(f"{store.path}/{name}")
        except OSError as error:
            unreadable[name] = cause(error)
    yield from file_findings(store, stats, unreadable)
    yield from shape_findings(store, measure(index, store.kind, limits))
    yield from stranding_findings(state, store, around) if stats else ()
    yield from _link_findings(defects)
    yield from _reach_findings(defects, index, limits) if INDEX not in unreadable else ()
    yield from _note_findings(defects, config)


def lint(config: Config, directory: str | None = None, paths: Sequence[str] = (), disabled: Sequence[str] = ()) -> Json:
    """Lint every store, one, or those at `paths`; the last without history, and recording nothing."""
    for rule in (off := {*config.disabled_rules, *disabled}) - set(RULES):
        raise Usage(f"{rule} is not a rule that can be switched off", suggestion(rule, RULES))
    limits = find_limits(config, save=not paths)
    with nullcontext() if paths else open_history(config) as state:
        remembered = known_stores(state) if state else []
        around = survey(config, remembered)
        stores = [store_named(directory, around, remembered)] if directory else around.stores
        stores = list(dict.fromkeys(store_of_path(path, around) for path in paths)) or stores
        findings = [
            f for store in stores for f in _store_findings(state, store, around, limits, config) if f.rule not in off
        ]
    findings.sort(key=lambda f: (f.store or "", _ORDER.index(f.severity), f.rule, f.file or "", f.line or 0))
    return {
        "schema": 1,
        "stores": [{"path": store.path, "kind": store.kind, "project": store.project} for store in stores],
        "findings": [finding._asdict() for finding in findings],
        "counts": {severity: sum(finding.severity == severity for finding in findings) for severity in _ORDER},
    }
