"""How full an index is, and how full it has been."""

import time

from memwarden.base.findings import ABOUT_SIZE
from memwarden.base.times import DAY, ago
from memwarden.base.words import count
from memwarden.client.limits import Limits
from memwarden.guard import phrases
from memwarden.guard.overview import Trend
from memwarden.guard.reports import StoreReport
from memwarden.surfaces.web.markup import Markup, h
from memwarden.surfaces.web.parts import TONES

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
