"""The pieces that several pages share."""

import time
from collections.abc import Iterable

from memwarden.base.findings import ABOUT_SIZE
from memwarden.base.times import DAY, ago, iso, local
from memwarden.base.words import count
from memwarden.client.limits import Limits
from memwarden.guard import phrases
from memwarden.guard.overview import Trend
from memwarden.guard.reports import StoreReport
from memwarden.guard.timeline import Log
from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.surfaces.web.markup import Markup, h, url

_WORDS = {"alert": "Needs attention", "warn": "Warning", "ok": "Fine", "unknown": "Limits unknown"}
TONES = {"error": "alert", "warning": "warn", "info": "unknown"}
_WIDTH, _HEIGHT, _MARGIN = 260, 64, 6


def page(title: str, *content: object, section: str = "/") -> Markup:
    links = (
        h("a", name, href=path, aria_current="page" if path == section else None)
        for name, path in (("Stores", "/"), ("Events", "/events"), ("Proposals", "/proposals"))
    )
    head = h(
        "head",
        h("meta", charset="utf-8"),
        h("meta", name="viewport", content="width=device-width, initial-scale=1"),
        h("title", f"{title} · memwarden"),
        h("link", rel="stylesheet", href="/style.css"),
        h("link", rel="icon", href="data:,"),
    )
    bar = h("header.bar", h("div", h("a.brand", "memwarden", href="/"), h("nav", links, aria_label="Main")))
    return h(
        "html",
        head,
        h("body", h("a.skip", "Skip to the content", href="#main"), bar, h("main", content, id="main")),
        lang="en",
    )


def heading(title: object, *below: object) -> Markup:
    return h("div.heading", h("h1", title), h("p.muted", below))


def card(title: str, *content: object, aside: object = None) -> Markup:
    return h("section.card", h("header", h("h2", title), aside), content)


def empty(*text: object) -> Markup:
    return h("p.empty", text)


def badge(status: str, text: str | None = None) -> Markup:
    return h(f"span.badge.{status}", text or _WORDS[status])


def when(moment: float) -> Markup:
    return h("time", ago(moment), datetime=iso(moment), title=local(moment))


def form(path: str, csrf: str, *content: object, **hidden: str) -> Markup:
    fields = (h("input", type="hidden", name=name, value=value) for name, value in {"csrf": csrf, **hidden}.items())
    return h("form", fields, content, method="post", action=path)


def store_link(store: Store) -> Markup:
    return h("a", store.label, href=url("/store", store=store.path))


def note_link(store: str, name: str) -> Markup:
    return h("a.name", name, href=url("/note", store=store, note=name))


def event_list(events: Iterable[Event], with_store: bool = False) -> Markup:
    def row(event: Event) -> Markup:
        link = h("a", phrases.event_title(event), href=f"/events/{event.id}")
        facts = [
            [store_link(event.store), " · "] if with_store else None,
            phrases.counts(event),
            " · ",
            when(event.time),
        ]
        return h("li", h("div.spread", link, event.unreviewed and badge("alert", "Unreviewed")), h("p.muted", facts))

    return h("ul.rows", map(row, events))


def pager(log: Log, path: str, **query: object) -> Markup | None:
    steps = [
        (text, log.page + step) for text, step in (("← Newer", -1), ("Older →", 1)) if 1 <= log.page + step <= log.pages
    ]
    return (
        h("p.spread.pager", (h("a", text, href=url(path, **query, page=number)) for text, number in steps))
        if steps
        else None
    )


def _diff_line(line: str) -> Markup | None:
    if line.startswith("@@"):
        start = int(line.split()[1][1:].partition(",")[0])
        return h("div.hunk", h("span", "⋯"), h("code", f"from line {start}")) if start > 1 else None
    return h({"+": "div.plus", "-": "div.minus"}.get(line[:1], "div"), h("span", line[:1]), h("code", line[1:]))


def diff(patch: str) -> Markup:
    lines = patch.replace("\r\n", "\n").split("\n")[2:-1]
    return h("div.lines.diff", map(_diff_line, lines)) if lines else empty("The text is the same.")


def gauge(entry: StoreReport, limits: Limits) -> Markup:
    if not entry.measure:
        return h("p.muted", "No index")
    sized = (TONES[finding.severity] for finding in entry.findings if finding.rule in ABOUT_SIZE)
    filled = h("rect", width=f"{min(100, 100 * entry.fill):.1f}%", height="100%")
    return h(
        "div.gauge",
        h(
            "p.spread",
            h("strong", f"{phrases.percent(entry)}%"),
            h("span.muted", phrases.fullness(entry.measure, limits)),
        ),
        h(f"svg.meter.{next(sized, 'ok' if limits.known else 'unknown')}", filled, aria_hidden="true"),
        h("p.muted", phrases.sentence(phrases.forecast(entry))),
    )


def plot(trend: Trend) -> Markup | None:
    """The fill over time as steps, under a dashed limit, with a mark for each consolidation."""
    if not (points := trend.growth):
        return None
    now = time.time()
    start, top = min(points[0][0], now - DAY), max(1.1, *(fill for _, fill in points))

    def x(moment: float) -> str:
        return f"{_MARGIN + (_WIDTH - 2 * _MARGIN) * max(0, moment - start) / (now - start):.1f}"

    def y(fill: float) -> str:
        return f"{_HEIGHT - 1 - (_HEIGHT - 8) * fill / top:.1f}"

    steps = f"M{x(points[0][0])} {y(points[0][1])}" + "".join(f"H{x(moment)}V{y(fill)}" for moment, fill in points[1:])
    marks = (
        h(
            "path.mark",
            h("title", f"Consolidated {ago(mark.time)}"),
            d=f"M{x(mark.time)} {_HEIGHT}V7l-3.5 -6h7l-3.5 6",
        )
        for mark in trend.consolidations
    )
    drawing = h(
        "svg",
        h("path.area", d=f"{steps}V{_HEIGHT}H{x(points[0][0])}Z"),
        h("path.limit", d=f"M{_MARGIN} {y(1)}H{_WIDTH - _MARGIN}"),
        h("path.growth", d=steps),
        marks,
        h("circle", cx=x(now), cy=y(points[-1][1]), r=2.5),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"From {points[0][1]:.0%} to {points[-1][1]:.0%} of the limit, with "
        f"{count(len(trend.consolidations), 'consolidation')}",
    )
    return h("figure.plot", drawing, h("figcaption.spread", h("span", ago(start)), h("span", "now")))
