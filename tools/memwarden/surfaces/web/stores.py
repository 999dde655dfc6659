"""The pages about stores: the overview, one store, and one note."""

from urllib.parse import quote

from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.base.words import count
from memwarden.guard import phrases
from memwarden.guard.overview import Overview
from memwarden.guard.reports import StoreReport
from memwarden.surfaces.web.markup import Markup, h, url
from memwarden.surfaces.web.parts import (
    TONES,
    badge,
    card,
    empty,
    event_list,
    form,
    gauge,
    heading,
    note_link,
    page,
    pager,
    plot,
    store_link,
    when,
)
from memwarden.surfaces.web.views import Line, ListedNote, NoteView, StoreView

_MOST_LINES = 3000


def _finding(finding: Finding) -> Markup:
    place = f"{tilde(finding.file)}{f':{line}' if (line := finding.line) else ''}" if finding.file else None
    head = h(
        "div.spread",
        h("span.name", place or finding.rule),
        badge(TONES[finding.severity], finding.severity),
    )
    return h(
        "li",
        head,
        h("p", phrases.sentence(finding.message)),
        h("p.muted", h("code" if finding.mended_by else "span", finding.remedy)),
    )


def overview_page(overview: Overview, csrf: str) -> Markup:
    report = overview.report

    def row(entry: StoreReport) -> Markup:
        name = h("a", entry.store.label, href=url("/store", store=entry.store.path))
        troubles = [finding.message for finding in entry.findings]
        troubles += [phrases.happening(event) for event in report.unreviewed if event.store.path == entry.store.path]
        trouble = phrases.sentence(troubles[0]) if troubles else None
        about = h(
            "div",
            h("h3", name),
            h("p.muted", badge(entry.status), " ", count(entry.notes, "note")),
            trouble and h("p", trouble),
        )
        return h("li.store", about, gauge(entry, report.limits), plot(overview.trends[entry.store.path]))

    legend = h("p.muted.legend", h("span.key-limit", "limit"), h("span.key-mark", "consolidation"))
    nothing = empty("No store holds any memory yet. One appears here as soon as Claude Code saves its first note.")
    unknown = f". Size alerts are off: {report.limits.reason}." if not report.limits.known else ""
    return page(
        "Stores",
        heading(phrases.verdict(report), phrases.sentence(phrases.limits_phrase(report.limits)), unknown),
        card("Waiting for review", event_list(reversed(report.unreviewed), True)) if report.unreviewed else None,
        card("Findings", h("ul.rows", map(_finding, report.findings))) if report.findings else None,
        card("Stores", h("ul.rows", map(row, report.stores)), aside=legend)
        if report.stores
        else card("Stores", nothing),
    )


def _lines(lines: list[Line], head: int, tail: int) -> list[Markup]:
    """A long run of lines keeps its ends in view and folds its middle away."""
    rows = [h(f"div.{line.fate}", h("span", line.line), h("code", line.text[:2000])) for line in lines[:_MOST_LINES]]
    rows += [h("div.dropped", h("span"), f"and {len(lines) - _MOST_LINES:,} more")] if len(lines) > _MOST_LINES else []
    if len(rows) < head + tail + 10:
        return rows
    middle = rows[head : len(rows) - tail]
    return [*rows[:head], h("details", h("summary", f"{len(middle):,} more lines"), middle), *rows[len(rows) - tail :]]


def _propose(view: StoreView, csrf: str, action: str, text: str) -> Markup:
    path = quote(view.store.path, errors="surrogateescape")
    return form("/proposals", csrf, h("button", text), store=path, action=action)


def _index(view: StoreView, csrf: str) -> Markup:
    above, below = ([line for line in view.lines if (line.fate == "cut") == side] for side in (False, True))
    needs_a_fit = any(finding.mended_by == "fit" for finding in view.findings)
    fit = _propose(view, csrf, "fit", "Propose a fit")
    cut = (
        h("p.the-cut", f"Claude loads nothing below this line · {count(len(below), 'line')}", id="cut")
        if below
        else None
    )
    listing = h("div.lines", _lines(above, 10, 5), cut, _lines(below, 25, 0))
    nothing = empty("There is no index to show. A symlinked one is measured, but not displayed.")
    return card("Index", listing if view.lines else nothing, aside=fit if needs_a_fit else None)


def _notes(view: StoreView) -> Markup:
    def row(note: ListedNote) -> Markup:
        sources = [[", " if at else "", note_link(view.store.path, name)] for at, name in enumerate(note.backlinks[:6])]
        facts = [
            f"{note.type} · " if note.type else None,
            when(note.modified),
            " · ",
            ["linked from ", sources] if sources else "nothing links here",
        ]
        return h("li", note_link(view.store.path, note.file), h("p", note.description), h("p.muted", facts))

    rows = list(map(row, view.notes[:_MOST_LINES]))
    rest = h("details", h("summary", f"{len(rows) - 12:,} more notes"), h("ul.rows", rows[12:])) if rows[12:] else None
    return (
        card(count(len(view.notes), "note"), h("ul.rows", rows[:12]), rest)
        if rows
        else card("Notes", empty("This store has no notes."))
    )


def _search(view: StoreView) -> Markup:
    field = h(
        "input",
        type="search",
        name="q",
        value=view.query,
        placeholder="Words in a note",
        aria_label="Search this store",
    )
    box = h(
        "form.search",
        h("input", type="hidden", name="store", value=view.store.path),
        field,
        h("button", "Search"),
        action="/store",
        role="search",
    )
    rows = [h("li", note_link(view.store.path, result.file), h("p", result.snippet)) for result in view.results]
    return card(
        "Search",
        box,
        view.query and (h("ul.rows", rows) if rows else empty("No note has those words. Try fewer, or others.")),
    )


def store_page(view: StoreView, csrf: str) -> Markup:
    entry, log, findings = view.entry, view.timeline, view.findings
    repair = _propose(view, csrf, "repair", "Propose repairs")
    repairable = any(finding.mended_by == "repair" for finding in findings)
    rest = (
        h("details", h("summary", f"{len(findings) - 5:,} more"), h("ul.rows", map(_finding, findings[5:500])))
        if findings[5:]
        else None
    )
    side = [
        entry
        and entry.measure
        and card(
            "Fill",
            h("div.inset", gauge(entry, view.overview.report.limits), plot(view.overview.trends[entry.store.path])),
            aside=badge(entry.status),
        ),
        card(
            "Findings",
            [h("ul.rows", map(_finding, findings[:5])), rest] if findings else empty("Nothing is amiss."),
            aside=repairable and repair,
        ),
        card(
            "Timeline",
            event_list(log.events) if log.events else empty("Nothing has changed since the first snapshot."),
            pager(log, "/store", store=view.store.path),
        ),
    ]
    main = [_search(view), _index(view, csrf), _notes(view)]
    label = view.store.label
    return page(
        label, heading(label, h("span.name", tilde(view.store.path))), h("div.columns", h("div", main), h("div", side))
    )


def note_page(view: NoteView, csrf: str) -> Markup:
    note = view.note

    def linked(names: dict[str, bool], nothing: str) -> Markup:
        rows = (
            h(
                "li",
                note_link(note.store, name) if exists else [h("span.name", name), h("span.muted", " · no such note")],
            )
            for name, exists in names.items()
        )
        return h("ul.rows", rows) if names else empty(nothing)

    texts = (note.text or "").replace("\r\n", "\n").rstrip("\n").split("\n")
    lines = [Line(number, text, "loaded") for number, text in enumerate(texts, 1)]
    sources = {edge.source: edge.resolved for edge in view.links.incoming}
    targets = {edge.target: edge.resolved for edge in view.links.outgoing}
    side = [
        card("Linked from", linked(sources, "Nothing links here, so Claude will not come across it.")),
        card("Links to", linked(targets, "It links to no other note.")),
        card("History", event_list(view.events) if view.events else empty("Unchanged since the first snapshot.")),
    ]
    about = [store_link(view.store), f" · {note.type}" if note.type else None, " · changed ", when(note.modified)]
    return page(
        note.file,
        heading(note.file, about),
        h("div.columns", h("div", card("Text", h("div.lines", _lines(lines, 400, 0)))), h("div", side)),
    )
