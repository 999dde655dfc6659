"""The pages about stores: the overview, and one store."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from memwarden.base.findings import ABOUT_SIZE, DANGLING_REFERENCE, Finding
from memwarden.base.paths import tilde
from memwarden.base.times import DAY, ago
from memwarden.base.words import count
from memwarden.client.limits import Limits
from memwarden.history.records import Event
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store
from memwarden.report import phrases
from memwarden.report.causes import by_cause
from memwarden.report.records import Report, StoreReport
from memwarden.web.html import (
    TONES,
    Markup,
    Page,
    badge,
    card,
    empty,
    event_badge,
    event_list,
    form,
    h,
    heading,
    message,
    note_link,
    note_url,
    notice,
    page,
    page_asked,
    pager,
    search_box,
    store_link,
    when,
)
from memwarden.web.notes import at_the_cut, rows_of, the_cut
from memwarden.web.requests import Request
from memwarden.web.search import result_list
from memwarden.web.views import Line, ListedNote, Overview, StoreView, Trend

# How full an index is, and how full it has been.


_WIDTH, _HEIGHT, _LEFT, _RIGHT = 260, 64, 32, 6


def gauge(entry: StoreReport, limits: Limits) -> Markup:
    if not entry.measure:
        return h("p.muted", "No index")
    sized = (TONES[finding.severity] for finding in entry.findings if finding.rule in ABOUT_SIZE)
    filled = h("rect", width=f"{min(100, 100 * entry.fill):.1f}%", height="100%")
    amounts = [h("strong", f"{phrases.percent(entry)}%"), h("span.muted", phrases.fullness(entry.measure, limits))]
    return h(
        "div.gauge",
        h("p.spread", amounts),
        h(f"svg.meter.{next(sized, 'ok' if limits.known else 'unknown')}", filled, aria_hidden="true"),
        h("p.muted", phrases.sentence(phrases.forecast(entry))),
    )


def plot(trend: Trend) -> Markup | None:
    """The fill over time as steps, under a dashed limit, with a mark for each consolidation."""
    if not (points := trend.growth):
        return None
    now, peak = time.time(), max(fill for _, fill in points)
    start, top = min(points[0][0], now - DAY), max(1.1, peak)

    def x(moment: float) -> str:
        return f"{_LEFT + (_WIDTH - _LEFT - _RIGHT) * max(0, moment - start) / (now - start):.1f}"

    def y(fill: float) -> str:
        return f"{_HEIGHT - 1 - (_HEIGHT - 8) * fill / top:.1f}"

    steps = f"M{x(points[0][0])} {y(points[0][1])}" + "".join(f"H{x(moment)}V{y(fill)}" for moment, fill in points[1:])
    marks = (
        h("path.mark", h("title", f"Consolidated {ago(mark.time)}"), d=f"M{x(mark.time)} {_HEIGHT}V7l-3.5 -6h7l-3.5 6")
        for mark in trend.consolidations
    )
    scale = [0, 1] if top < 1.3 else [0, 1, top] if top < 5 else [0, top]
    drawing = h(
        "svg",
        (h("text", f"{fill:.0%}", x=_LEFT - 4, y=y(fill), dy=3 if fill else 0) for fill in scale),
        h("path.area", d=f"{steps}V{_HEIGHT}H{x(points[0][0])}Z"),
        h("path.limit", d=f"M{_LEFT} {y(1)}H{_WIDTH - _RIGHT}"),
        h("path.growth", d=steps),
        marks,
        h("circle", cx=x(now), cy=y(points[-1][1]), r=2.5),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"From {points[0][1]:.0%} to {points[-1][1]:.0%} of the limit, at most {peak:.0%}, with "
        f"{count(len(trend.consolidations), 'consolidation')}",
    )
    return h("figure.plot", drawing, h("figcaption.spread", h("span", ago(start)), h("span", "now")))


def _legend() -> Markup:
    keys = {"growth": "how full the index is", "limit": "limit", "mark": "consolidation"}
    return h("p.muted.legend", (h(f"span.key-{key}", text) for key, text in keys.items()))


# The pages.


_GONE = "This store is gone: none of its files is left. History still holds what it said."
_WELCOME = (
    "Claude Code keeps what it learns about a project in a store: a folder of notes with an index, `MEMORY.md`. "
    "It loads only the start of the index; the bar shows how much of that room is used. The rest is cut",
    "now and then it rewrites a store by itself, which is called a consolidation. memwarden records each change as an "
    "event, shows here what one has lost, and brings that back",
    "next, run `memwarden install` so that it keeps watch, and `memwarden backfill` to look for earlier losses",
)


def _finding(finding: Finding, files: Collection[str] = ()) -> Markup:
    """`files` are those that have a page."""
    store, place = finding.store or "", f"{tilde(finding.file or '')}{f':{finding.line}' if finding.line else ''}"
    name = note_link(store, finding.file, finding.line) if finding.file and finding.file in files else None
    head = h(
        "div.spread", name or h("span.name", place or finding.rule), badge(TONES[finding.severity], finding.severity)
    )
    target = finding.target or ""
    is_a_dead_end = finding.rule == DANGLING_REFERENCE.name and [" It names ", h("span.name", target), "."]
    other = [" See ", note_link(store, target), "."] if target in files else is_a_dead_end
    remedy = h("code", finding.remedy) if finding.mended_by else message(finding.remedy)
    return h("li", head, h("p", message(finding.message), other), h("p.muted", remedy))


def _status(entry: StoreReport, errors: int) -> list[object]:
    by_lint = errors > 0 and badge("alert", f"{count(errors, 'error')} in lint")
    return [(entry.status != "ok" or not errors) and badge(entry.status), " ", by_lint]


def _reasons(report: Report, store: Store, findings: Sequence[Finding]) -> list[Markup]:
    waiting = (event for event in report.unreviewed if event.store.path == store.path)
    events = [h("p.reason", h("a", message(phrases.happening(each)), href=f"/events/{each.id}")) for each in waiting]
    return [*(h("p.reason", message(finding.message)) for finding in findings), *events]


def _waiting(events: Sequence[Event]) -> Markup:
    """A row for each cause, the latest first."""

    def row(its: list[Event]) -> Markup:
        first = its[0]
        title = phrases.event_title(first) + (f", and {len(its) - 1:,} more of the same cause" if its[1:] else "")
        facts = [phrases.owner(its), " · ", phrases.common_happening(its)]
        head = h("div.spread", h("a", title, href=f"/events/{first.id}"), event_badge(first))
        return h(
            "li", head, h("p.muted", facts), h("p.muted", phrases.subjects(its, 5) if its[1:] else phrases.files(first))
        )

    return h("ul.rows", map(row, reversed(by_cause(events))))


class Summary(NamedTuple):
    verdict: str
    news: Markup | None
    lint_errors: Mapping[str, int]  # by store
    is_new: bool  # the person has reviewed nothing yet
    sync: Markup | None


def overview_page(overview: Overview, summary: Summary, request: Request) -> Markup:
    report, errors, acknowledged = overview.report, summary.lint_errors, request.number("acknowledged", 0)

    def row(entry: StoreReport) -> Markup:
        facts = h("p.muted", _status(entry, errors.get(entry.store.path, 0)), " ", count(entry.notes, "note"))
        about = h("div", h("h3", store_link(entry.store)), facts, _reasons(report, entry.store, entry.findings))
        return h("li.store", about, gauge(entry, report.limits), plot(overview.trends[entry.store.path]))

    def row_of_gone(store: Store) -> Markup:
        about = h("div", h("h3", store_link(store)), h("p.muted", badge("alert", "Gone")), _reasons(report, store, ()))
        return h("li.store", about, h("p.muted", _GONE))

    def row_of_unseen(path: str) -> Markup:
        about = h("div", h("h3", tilde(path)), h("p.muted", badge("warn", "Out of sight")))
        return h("li.store", about, h("p.muted", "It is missing or not mounted, so it is not guarded."))

    here = page_asked(request, "stores", len(report.stores), 50)
    entries, steps = here.of(report.stores), pager("/", request, here)
    rows = [*map(row_of_gone, report.gone), *map(row_of_unseen, report.out_of_sight), *map(row, entries)]
    nothing = empty("No store holds any memory yet. One appears here as soon as Claude Code saves its first note.")
    if report.has_had_memory:
        nothing = empty("No store has a file left. ", h("a", "The events", href="/events"), " can bring them back.")
    waits = h("a", f"{count(len(report.proposals), 'proposal')} to review", href="/proposals")
    unknown = (
        not report.limits.known
        and f". {phrases.sentence(phrases.without_limits(report.limits))}: {report.limits.reason}."
    )
    by_lint = f"`lint`, which looks deeper than a check, finds {count(sum(errors.values()), 'error')}: see below"
    is_accepted = acknowledged and not request.run.history.events.get(acknowledged).unreviewed
    return page(
        "Stores",
        heading(summary.verdict, phrases.sentence(phrases.limits_phrase(report.limits)), unknown),
        bool(is_accepted) and notice("ok", f"Event {acknowledged} is acknowledged. History keeps all that it changed."),
        report.unreviewed and card("Waiting for review", _waiting(report.unreviewed)),
        summary.news,
        any(errors.values()) and notice("alert", message(by_lint)),
        report.proposals and notice("unknown", waits),
        summary.sync,
        report.findings and card("Findings", h("ul.rows", map(_finding, report.findings))),
        card("Stores", h("ul.rows", rows), steps, aside=_legend(), anchor="stores")
        if rows
        else card("Stores", nothing),
        summary.is_new and card("New here?", h("div.inset", (h("p", message(text)) for text in _WELCOME))),
    )


def _folded(lines: list[Line], store: str, head: int, tail: int) -> list[Markup]:
    """A long run of lines keeps its ends in view. Its middle is folded away, or left to the index's own page."""
    if len(lines) < head + tail + 10:
        return rows_of(lines, store)
    middle, more = lines[head : len(lines) - tail], f"{len(lines) - head - tail:,} more lines"
    elsewhere = h("p.pager", h("a", more, href=note_url(store, INDEX, middle[0].line)))
    fold = h("details", h("summary", more), rows_of(middle, store)) if len(middle) < 1000 else elsewhere
    return [*rows_of(lines[:head], store), fold, *rows_of(lines[len(lines) - tail :], store)]


def _propose(view: StoreView, csrf: str, action: str, text: str) -> Markup | None:
    is_needed = any(finding.mended_by == action for finding in view.findings)
    hidden = {"store": [view.store.path], "action": [action]}
    return form("/proposals", csrf, h("button", text), hidden=hidden) if is_needed else None


def _index(view: StoreView, csrf: str) -> Markup:
    above, below = at_the_cut(view.lines)
    path = view.store.path
    listing = h("div.lines", _folded(above, path, 10, 5), the_cut(below), _folded(below, path, 25, 0))
    nothing = empty("There is no index to show. A symlinked one is measured, but not displayed.")
    return card("Index", listing if view.lines else nothing, aside=_propose(view, csrf, "fit", "Propose a fit"))


def _notes(view: StoreView, request: Request) -> Markup:
    path = view.store.path

    def row(note: ListedNote) -> Markup:
        sources: list[object] = [
            [", " if at else "", note_link(path, name)] for at, name in enumerate(note.backlinks[:6])
        ]
        sources += [[" and ", h("a", f"{len(note.backlinks) - 6:,} more", href=note_url(path, note.file))]] * bool(
            note.backlinks[6:]
        )
        linked = ["linked from ", sources] if sources else "nothing links here"
        facts = [f"{note.type} · " if note.type else None, when(note.modified), " · ", linked]
        head = h(
            "div.spread",
            note_link(path, note.file),
            note.standing in ("below the cut", "unreachable") and badge("warn", note.standing),
        )
        return h("li", head, h("p", note.description), h("p.muted", facts))

    here, counted = page_asked(request, "notes", len(view.notes), 30), view.entry.notes if view.entry else 0
    unlisted = counted - len(view.notes)
    more = unlisted > 0 and empty(f"{unlisted:,} of them cannot be shown: symlinks, or files that cannot be read.")
    listing = (
        h("ul.rows", map(row, here.of(view.notes))) if view.notes else not more and empty("This store has no notes.")
    )
    return card(count(counted, "note"), listing, more, pager("/store", request, here), anchor="notes")


def _findings(view: StoreView, request: Request) -> Markup | None:
    files = {note.file for note in view.notes} | ({INDEX} if view.lines else set())
    asked = page_asked(request, "findings", len(view.findings), 8)
    here, steps = asked.of(view.findings), pager("/store", request, asked)
    if not here:
        is_well = view.entry and view.entry.status == "ok"
        return card("Findings", empty("Nothing is amiss.")) if is_well else None
    repair = _propose(view, request.visit.csrf, "repair", "Propose repairs")
    return card(
        "Findings", h("ul.rows", (_finding(each, files) for each in here)), steps, aside=repair, anchor="findings"
    )


def store_page(view: StoreView, request: Request) -> Markup:
    entry, log, report = view.entry, view.timeline, view.overview.report
    errors = sum(finding.severity == "error" for finding in view.findings if entry and finding not in entry.findings)
    drawing = entry and plot(view.overview.trends[entry.store.path])
    fill = entry and h("div.inset", gauge(entry, report.limits), drawing, drawing and _legend())
    status = [
        report.unreviewed and card("Waiting for review", event_list(reversed(report.unreviewed))),
        entry and card("Status", fill, aside=h("span.marks", _status(entry, errors))),
        _findings(view, request),
    ]
    timeline = event_list(log.events) if log.events else empty("Nothing has changed since the first check.")
    searching = card(
        "Search",
        search_box("Search this store and its history", view.query, view.store),
        view.query and result_list(view.results),
    )
    turning = pager("/store", request, Page("page", log.page, log.pages, len(log.events)))
    is_gone = not entry and not report.out_of_sight and report.has_had_memory
    onwards = not is_gone and [" · ", h("a", "Notes ↓", href="#notes"), " · ", h("a", "Timeline ↓", href="#page")]
    return page(
        view.store.label,
        heading(view.store.label, h("span.name", tilde(view.store.path)), onwards),
        is_gone and notice("alert", _GONE),
        [notice("warn", message(finding.message)) for finding in report.findings if finding.store == view.store.path],
        h(
            "div.columns.store-view",
            h("div.status", status),
            h("div.contents", searching, not is_gone and [_index(view, request.visit.csrf), _notes(view, request)]),
            h("div.past", card("Timeline", timeline, turning, anchor="page")),
        ),
    )
