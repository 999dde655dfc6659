"""Moments: seconds since the epoch inside, ISO 8601 in JSON, local time for people."""

import time
from datetime import datetime, timedelta
from typing import NamedTuple, Optional

from memwarden.base.errors import Usage

HOUR = 3600
DAY = 24 * HOUR
_UNITS = {"s": 1, "m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


class Period(NamedTuple):
    since: Optional[float]
    until: Optional[float]


def iso(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def from_iso(text: str) -> Optional[float]:
    """The moment in an ISO 8601 text; local time unless it gives a zone."""
    try:
        return datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def local(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def ago(moment: float) -> str:
    age = time.time() - moment
    if age < 60:
        return "just now"
    if age < HOUR:
        return f"{age // 60:.0f} min ago"
    return f"{age // HOUR:.0f} h ago" if age < 2 * DAY else f"{age // DAY:.0f} days ago"


def _duration(text: str) -> Optional[int]:
    number, unit = text.strip()[:-1].strip(), text.strip()[-1:].lower()
    return int(number) * _UNITS[unit] if number.isdecimal() and len(number) < 7 and unit in _UNITS else None


def parse_duration(text: str) -> int:
    """Seconds in `90d`; a bare number is days."""
    duration = _duration(text + "d" if text.isdecimal() else text)
    if duration is None:
        raise Usage(f"{text!r} is not a length of time", hint="write it like 36h, 90d or 12w")
    return duration


def parse_moment(text: str, *, end: bool = False) -> float:
    """A date, a date and time, a time today, an age, or Unix time. With `end`, the last instant that it covers."""
    duration = 0 if text == "now" else _duration(text)
    if duration is not None:
        return max(0, time.time() - duration)
    full = text.strip()
    if full.lstrip("@").replace(".", "", 1).isdecimal() and 1e9 < float(full.lstrip("@")) < 1e11:
        return float(full.lstrip("@"))
    if ":" in full[:3]:
        full = time.strftime("%Y-%m-%d ") + full
    moment = from_iso(full)
    if moment is None or not 0 <= moment < 1e11:
        raise Usage(f"{text!r} is not a time", hint="write it like 2026-03-01, '2026-03-01 14:30', 14:30 or 3d")
    if not end or "." in full:
        return moment
    if len(full) <= len("2026-03-01"):
        return (datetime.fromtimestamp(moment) + timedelta(days=1)).timestamp() - 1e-6
    return moment + (60 if full[13:17].count(":") < 2 else 1) - 1e-6


def parse_period(since: Optional[str], until: Optional[str]) -> Period:
    return Period(parse_moment(since) if since else None, parse_moment(until, end=True) if until else None)
