"""How an index has grown, and when it will be full."""

import time

from memwarden.base.state import State
from memwarden.base.times import DAY
from memwarden.client.limits import Limits

Point = tuple[float, float]  # a moment, and the fill then

_WINDOW, _HORIZON = 30, 120  # days looked back, and ahead
_RESET = 0.05  # a fall in the fill that ends a trend
_STRAIGHT = 0.7**0.5  # the correlation at which a rising line explains 70% of the variance


def growth(state: State, limits: Limits, days: int) -> dict[str, list[Point]]:
    """By store, the fill after each snapshot of the last `days`."""
    now = time.time()
    points: dict[str, list[Point]] = {}
    for path, moment, lines, units in state.rows(
        "SELECT path, time, lines, units FROM snapshots JOIN stores ON stores.id = store"
        " WHERE time BETWEEN ? AND ? AND lines IS NOT NULL ORDER BY time",
        now - days * DAY,
        now,
    ):
        points.setdefault(path, []).append((moment, limits.fill(lines, units)))
    return points


def days_until_full(points: list[Point]) -> int | None:
    """By least squares, given growth on three different days that a straight line explains."""
    start = max((at for at in range(1, len(points)) if points[at][1] < points[at - 1][1] - _RESET), default=0)
    daily = list({int(moment // DAY): (moment / DAY, fill) for moment, fill in points[start:]}.values())
    if len({fill for _, fill in daily}) < 3 or daily[-1][0] - daily[0][0] < 2 or daily[-1][1] >= 1:
        return None
    from statistics import correlation, linear_regression  # slow to import, and seldom needed

    days_seen, fills = zip(*daily, strict=True)
    if correlation(days_seen, fills) < _STRAIGHT:
        return None
    days = max(1, round((1 - fills[-1]) / linear_regression(days_seen, fills).slope))
    return days if days <= _HORIZON else None


def forecasts(state: State, limits: Limits, fills: dict[str, float]) -> dict[str, int | None]:
    history = growth(state, limits, _WINDOW) if limits.known else {}
    now = time.time()
    return {
        path: days_until_full([*points, (now, fills[path])])
        for path, points in history.items()
        if path in fills and len(points) > 1
    }
