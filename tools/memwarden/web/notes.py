"""The page of a note, or of one that is gone: its text, its links and every version of it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from memwarden.base.words import count
from memwarden.events.timeline import Edit, NoteVersion, edits_of, versions_of
from memwarden.history.lost_text import loss_of_event
from memwarden.history.records import Event
from memwarden.history.repository import History
from memwarden.history.snapshots import take_snapshot
from memwarden.history.texts import text_of
from memwarden.memory.file_names import is_note_name
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in
from memwarden.recall.search import finder_of
from memwarden.web.html import (
    Markup,
    badge,
    card,
    change_badge,
    dated,
    diff,
    empty,
    form,
    h,
    heading,
    note_link,
    note_url,
    notice,
    page,
    page_asked,
    pager,
    store_link,
    when,
    why_link,
)
from memwarden.web.requests import Request
from memwarden.web.views import Line, NoteView, lines_of, note_view
from memwarden.why.why import author_of

_VERSIONS = 10  # on a page
_IN_VIEW = 15  # lines of a note that show without scrolling
_LONG_DIFF = 30  # lines; a longer one starts folded
_ADDRESS = r"(https?://[^\s<>\"'`)\]]{1,2000}[\w/])"
_STANDINGS = {
    "below the cut": ("alert", "Below the cut: only the part of the index that is not loaded leads here."),
    "unreachable": ("warn", "Nothing leads here from the index, so Claude will not come across this note."),
}


def _with_addresses(text: str) -> Iterator[object]:
    pieces = enumerate(re.split(_ADDRESS, text))
    return (h("a", piece, href=piece, rel="noreferrer") if at % 2 else piece for at, piece in pieces)


def _linked(line: Line, store: str) -> Iterator[object]:
    at = 0
    for start, end, target in sorted(line.links):
        if start >= at:
            yield from (
                _with_addresses(line.text[at:start]),
                h("a", line.text[start:end], href=note_url(store, target)),
            )
            at = end
    yield _with_addresses(line.text[at:])


def rows_of(lines: Sequence[Line], store: str, statements: Mapping[int, list[str]] | None = None) -> list[Markup]:
    """A line at which some of the `statements` start leads to where they came from."""

    def row(line: Line) -> Markup:
        label = line.fate == "dropped" and line.text.strip() and h("em.fate", "dropped by the client")
        why = statements and line.line in statements and why_link(store, statements[line.line])
        return h(
            f"div.{line.fate}", h("span", line.line), h("code", _linked(line, store), label, why), id=f"L{line.line}"
        )

    return list(map(row, lines))


def at_the_cut(lines: list[Line]) -> tuple[list[Line], list[Line]]:
    cut = next((at for at, line in enumerate(lines) if line.fate == "cut"), len(lines))
    return lines[:cut], lines[cut:]


def _amount(below: list[Line]) -> str:
    return count(sum(line.fate == "cut" for line in below), "line")


def the_cut(below: list[Line]) -> Markup | None:
    return h("p.the-cut", f"Claude loads nothing below this line · {_amount(below)}", id="cut") if below else None


def _text(store: Store, name: str, text: str, lines: list[Line]) -> Markup:
    starting: dict[int, list[str]] = {}
    for each in statements_in(name, text):
        if each.kind != "heading" and each.key:
            starting.setdefault(each.line, []).append(each.prose)
    above, below = at_the_cut(lines)
    return h("div.lines", rows_of(above, store.path, starting), the_cut(below), rows_of(below, store.path, starting))


# The timeline.


def _restore_button(request: Request, name: str, edit: Edit, text: str) -> Markup:
    hidden = {"store": [request.store.path], "note": [name], "version": [str(edit.snapshot.id)]}
    return form("/note/restore", request.visit.csrf, h("button", text), hidden=hidden)


def _by_whom(version: NoteVersion) -> list[object]:
    event, (session, agent, is_certain) = version.event, version.author
    if not event:
        return ["It was there at the first check."]
    who = author_of(event.kind, event.title, session, agent)
    is_presumed = session and not is_certain and event.kind not in ("consolidation", "plan")
    by = f"{'Probably by' if is_presumed else 'By'} {who}" if who else "No hook saw who did this"
    return [f"{by} · ", h("a", f"event {event.id}", href=f"/events/{event.id}")]


def _version(request: Request, name: str, version: NoteVersion, is_present: bool, is_sought: bool) -> Markup:
    edit, patch = version.edit, version.patch
    renamed = f"from {edit.other_name}" if edit.new else f"to {edit.other_name}"
    called = renamed if edit.other_name else f"as {edit.name}" if edit.name != name else ""
    called += f" in {edit.store.label}" if edit.store.path != request.store.path else ""
    marks = [
        badge("unknown", edit.what) if edit.what in ("first seen", "renamed") else change_badge(edit.what),
        called and h("span.name", called),
        not edit.snapshot.exact and badge("warn", "partial or uncertain"),
    ]
    can_restore = version.can_be_restored and not is_present
    action = (
        badge("ok", "as it is now")
        if is_present
        else can_restore and _restore_button(request, name, edit, "Restore this…")
    )
    head = h("div.spread", h("p.marks.start", h("strong", dated(version.time)), marks), action)
    changes = empty("This version is no longer kept.") if patch is None else diff(patch)
    is_open = is_sought or (edit.what == "changed" and (patch or "").count("\n") <= _LONG_DIFF)
    details = patch != "" and h(
        "details", h("summary", "What changed" if edit.old else "Its text"), changes, open=is_open
    )
    return h("li.version", head, h("p.muted", _by_whom(version)), details, id="sought" if is_sought else None)


def _where_it_went(history: History, edits: Sequence[Edit], snippet: str) -> int | None:
    """The number of the latest edit that took this text out. "Never deploy" has taken "deploy" out."""
    holds = finder_of(snippet)

    def takes_it_out(edit: Edit) -> bool:
        old, new = text_of(history, edit.old), text_of(history, edit.new)
        if not holds(old):
            return False
        holders = {each.key for each in statements_in(edit.name, old) if holds(each.prose)}
        return not holds(new) or not holders <= {each.key for each in statements_in(edit.name, new)}

    return next((at for at, edit in enumerate(edits) if takes_it_out(edit)), None) if snippet else None


def _way_back(request: Request, event: Event, snippet: str) -> Markup | None:
    """An event's page offers only what it has lost and what is still undecided."""
    holds, loss = finder_of(snippet), loss_of_event(request.run.history, event)
    is_offered = any(holds(lost.statement.prose) for lost in loss.statements.values())
    return h("a", f"Bring it back from event {event.id}", href=f"/events/{event.id}") if is_offered else None


def _timeline(request: Request, name: str, edits: Sequence[Edit]) -> list[Markup | None]:
    """With a word above it, if the person has come for some text that is gone."""
    history = request.run.history
    sought = _where_it_went(history, edits, request.text("gone", ""))
    here = page_asked(request, "versions", len(edits), _VERSIONS)
    here = here if sought is None else here._replace(number=sought // _VERSIONS + 1)
    numbers = range((here.number - 1) * _VERSIONS, min(len(edits), here.number * _VERSIONS))
    versions = dict(zip(numbers, versions_of(history, edits, numbers, request.run.showing(request.store))))
    rows = (
        _version(request, name, each, at == 0 and bool(each.edit.new), at == sought) for at, each in versions.items()
    )
    listing = h("ul.rows", rows) if edits else empty("History has no version of it.")
    timeline = card(
        "Timeline",
        listing,
        pager("/note", request, here),
        aside=h("span.muted", count(len(edits), "version")),
        anchor="versions",
    )
    if sought is None or (sought == 0 and not edits[0].new) or not (event := versions[sought].event):
        return [None, timeline]
    went = [
        f"“{request.text('gone')}” left this note on ",
        dated(versions[sought].time),
        ". ",
        h("a", "See the change", href="#sought"),
    ]
    return [notice("warn", went, _way_back(request, event, request.text("gone"))), timeline]


# The two pages.


def _gone_page(request: Request, store: Store, name: str, edits: Sequence[Edit]) -> Markup:
    history = request.run.history
    removal = next(versions_of(history, edits, range(1), request.run.showing(store)))
    last = next((each for each in edits if each.new and history.copies.has(each.new) and not each.new.is_link), None)
    text = request.run.showing(store).text(text_of(history, last and last.new), name)
    if new_name := edits[0].other_name:
        standing = notice("unknown", ["This note has been renamed to ", note_link(store.path, new_name), "."])
    else:
        went = ["This note is gone since ", dated(removal.time), ". ", *_by_whom(removal), "."]
        standing = notice("alert", went, last and _restore_button(request, name, last, "Bring it back…"))
    lines, holds = lines_of(name, text, Graph({})), finder_of(request.text("gone", ""))
    line = next((each.line for each in lines[_IN_VIEW:] if holds(each.text)), None)
    listing = _text(store, name, text, lines) if last else empty("Its text is not kept.")
    sought, timeline = _timeline(request, name, edits)
    return page(
        name,
        heading([name, " ", badge("unknown", "renamed") if new_name else badge("alert", "gone")], store_link(store)),
        standing,
        sought,
        line and h("p.part", h("a", f"Go to what you searched for, in line {line}", href=f"#L{line}")),
        card("Its last text", listing),
        timeline,
    )


def _present_page(request: Request, view: NoteView) -> Markup:
    note = view.note

    def linked(names: dict[str, bool], nothing: str) -> Markup:
        def row(name: str, exists: bool) -> Markup:
            if exists:
                return h("li", note_link(note.store, name))
            file = name if is_note_name(name) else f"{name}.md"
            if next(request.run.history.snapshots.trail(view.store, file), None):
                return h("li", note_link(note.store, file), h("span.muted", " · gone"))
            return h("li", h("span.name", name), h("span.muted", " · no such note"))

        return h("ul.rows", map(row, names, names.values())) if names else empty(nothing)

    below = at_the_cut(view.lines)[1]
    sources = {edge.source: edge.resolved for edge in view.links.incoming}
    targets = {edge.target: edge.resolved for edge in view.links.outgoing}
    side = [
        note.file != INDEX and card("Linked from", linked(sources, "Nothing links here.")),
        card("Links to", linked(targets, "It links to no other note.")),
    ]
    kind = "the index, which each session loads" if note.file == INDEX else note.type
    about = [store_link(view.store), f" · {kind}" if kind else None, " · changed ", when(note.modified)]
    is_cut = below and notice("alert", f"{_amount(below)} of it not loaded.", h("a", "Go to the cut", href="#cut"))
    sought, timeline = _timeline(request, note.file, edits_of(request.run.history, view.store, note.file))
    text = card(
        "Text", _text(view.store, note.file, note.text or "", view.lines), aside=h("a", "Timeline ↓", href="#versions")
    )
    return page(
        note.file,
        heading(note.file, about),
        sought,
        view.standing in _STANDINGS and notice(*_STANDINGS[view.standing]),
        is_cut,
        h("div.columns", h("div", text, timeline), h("div", side)),
    )


def note_page(request: Request) -> Markup:
    run, store, written = request.run, request.store, request.text("note")
    with suppress(OSError):
        take_snapshot(run.history, store, run.limits)
    name = written if is_note_name(written) else f"{written}.md"
    is_missing = is_note_name(name) and not os.path.lexists(f"{store.path}/{name}")
    if is_missing and (edits := edits_of(run.history, store, name)):
        return _gone_page(request, store, name, edits)
    return _present_page(request, note_view(run, store, written))
