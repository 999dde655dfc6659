"""How an index has grown, and when it will be full."""

from __future__ import annotations

import time

from memwarden.base.times import DAY
from memwarden.client.limits import Limits
from memwarden.history.repository import History

Point = tuple[float, float]  # a moment, and the fill then

Growth = dict[str, list[Point]]  # by a store's path
_WINDOW, _HORIZON = 30, 120  # days looked back, and ahead
_RESET = 0.05  # a fall in the fill that ends a trend
_STRAIGHT = 0.7**0.5  # the correlation at which a rising line explains 70% of the variance


def growth(history: History, limits: Limits, days: int) -> Growth:
    """The fill after each snapshot of the last `days`."""
    now = time.time()
    points: dict[str, list[Point]] = {}
    for path, moment, lines, units in history.sizes.between(now - days * DAY, now):
        points.setdefault(path, []).append((moment, limits.fill(lines, units)))
    return points


def days_until_full(points: list[Point]) -> int | None:
    """By least squares, given growth on three different days that a straight line explains."""
    start = max((at for at in range(1, len(points)) if points[at][1] < points[at - 1][1] - _RESET), default=0)
    last_of_each_day = {int(moment // DAY): (moment / DAY, fill) for moment, fill in points[start:]}
    days, fills = zip(*last_of_each_day.values())
    if len(set(fills)) < 3 or days[-1] - days[0] < 2 or fills[-1] >= 1:
        return None
    mean_day, mean_fill = sum(days) / len(days), sum(fills) / len(fills)
    covariance = sum((day - mean_day) * (fill - mean_fill) for day, fill in zip(days, fills))
    day_spread, fill_spread = sum((day - mean_day) ** 2 for day in days), sum((fill - mean_fill) ** 2 for fill in fills)
    if covariance < _STRAIGHT * (day_spread * fill_spread) ** 0.5:
        return None
    left = max(1, round((1 - fills[-1]) * day_spread / covariance))
    return left if left <= _HORIZON else None


def forecasts(history: History, limits: Limits, fills: dict[str, float]) -> dict[str, int | None]:
    past = growth(history, limits, _WINDOW) if limits.known else {}
    now = time.time()
    return {
        path: days_until_full([*points, (now, fills[path])])
        for path, points in past.items()
        if path in fills and len(points) > 1
    }
