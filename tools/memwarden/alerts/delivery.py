"""Get each alert to a person, once. An alert is *owed* until every channel has *delivered* it."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from memwarden.alerts import channels
from memwarden.alerts.channels import Attempt
from memwarden.alerts.last_run import GUARD, Concerns, save_success
from memwarden.alerts.messages import Alert, alert_for, make_alert
from memwarden.base.config import Config
from memwarden.base.errors import Error
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, to_json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import DELIVERIES
from memwarden.base.times import DAY
from memwarden.report.records import Report

# Where this is set, an event fails the scheduled run until `memwarden alert` has delivered it.
AWAIT_DELIVERY = "MEMWARDEN_AWAIT_DELIVERY"


class Delivered(NamedTuple):
    size: float  # how bad the trouble was
    time: float


class Ledger(NamedTuple):
    troubles: dict[str, dict[str, Delivered]]  # by channel
    events: dict[str, int]  # by number, the revision that was delivered
    owed: dict[str, Alert]  # by unit


class Sent(NamedTuple):
    alert: Alert | None  # the last that was tried
    channels: dict[str, Attempt]  # the worst that happened on each

    @property
    def failed(self) -> bool:
        return any(attempt.failed for attempt in self.channels.values())


def _load(config: Config) -> Ledger:
    saved = read_json(DELIVERIES.path(config.state_dir))
    try:
        heard = saved.get("heard", {}).items()
        troubles = {channel: {key: Delivered(*pair) for key, pair in pairs.items()} for channel, pairs in heard}
        owed = {unit: Alert.from_json(alert) for unit, alert in saved.get("owed", {}).items()}
        return Ledger(troubles, saved.get("events", {}), owed)
    except (AttributeError, KeyError, TypeError):  # it is damaged, so alerts are repeated
        return Ledger({}, {}, {})


def _save(config: Config, ledger: Ledger) -> None:
    """In the form that the alert unit of an earlier release reads too."""
    saved: Json = {"heard": ledger.troubles, "events": ledger.events, "owed": to_json(ledger.owed)}
    write_json(DELIVERIES.path(private_directory(config.state_dir)), saved)


def hand_over(config: Config, report: Report, failing: bool) -> bool:
    """Leave a timer's report for the alert unit, and say whether that unit should run."""
    ledger = _load(config)
    warnings_alert = failing and report.status != "alert"  # under --strict
    concerns = Concerns(
        [entry for entry in report.stores if entry.status == ("warn" if warnings_alert else "alert")],
        [event for event in report.unreviewed if ledger.events.get(str(event.id), 0) < event.revision],
        [finding for finding in report.findings if finding.severity == "error" or warnings_alert],
        report.limits,
    )
    current = concerns.troubles
    # What has been mended or acknowledged is owed no longer, and is news again if it comes back.
    remaining = ledger._replace(
        troubles={name: {key: past[key] for key in past if key in current} for name, past in ledger.troubles.items()},
        owed={unit: alert for unit, alert in ledger.owed.items() if unit != GUARD or current},
    )
    if remaining != ledger:
        _save(config, remaining)
    failing = failing or bool(remaining.owed) or bool(concerns.events and os.environ.get(AWAIT_DELIVERY))
    save_success(config, GUARD, concerns, failing)
    return failing


def _is_news(troubles: dict[str, float], past: dict[str, Delivered], now: float) -> bool:
    """New, worse, or last delivered a day ago."""
    return any(
        key not in past or size > past[key].size or not 0 <= now - past[key].time < DAY
        for key, size in troubles.items()
    )


def _deliver(alert: Alert, config: Config, ledger: Ledger) -> dict[str, Attempt]:
    troubles, now = alert.concerns.troubles, time.time()
    attempts = {"journal": channels.journal(alert)}
    for name, channel in channels.CHANNELS.items():
        past = ledger.troubles.get(name, {})
        is_due = not troubles or _is_news(troubles, past, now)
        attempts[name] = channel(alert, config) if is_due else Attempt("already told")
        if attempts[name] == channels.SENT:
            ledger.troubles[name] = past | {key: Delivered(size, now) for key, size in troubles.items()}
    return attempts


def _awaits_the_desktop(attempts: dict[str, Attempt], ledger: Ledger) -> bool:
    """Whether it reached only the journal, while the user is merely logged out."""
    has_worked_before = "desktop" in ledger.troubles
    return has_worked_before and attempts["desktop"] == channels.NO_DESKTOP and attempts["command"] == channels.NOT_SET


def standing(config: Config) -> tuple[bool, int]:
    """Whether a desktop has ever shown an alert, and how many alerts are owed."""
    ledger = _load(config)
    return "desktop" in ledger.troubles, len(ledger.owed)


def undelivered_events(config: Config) -> set[int]:
    return {event.id for alert in _load(config).owed.values() for event in alert.concerns.events}


def _owe(ledger: Ledger, alert: Alert, unit: str) -> None:
    only_asks_for_a_retry = ledger.owed and alert.kind == "finding" and not alert.concerns.troubles
    if not only_asks_for_a_retry:
        key = unit if alert.kind == "finding" else f"{unit} failure"
        ledger.owed.pop(key, None)  # the newest goes last
        ledger.owed[key] = alert


def send_alert(config: Config, named_unit: str | None) -> Sent:
    """Send the alert for a unit that has failed, and any that are still owed."""
    unit = (named_unit or os.environ.get("MONITOR_UNIT") or GUARD).removesuffix(".service")
    ledger = _load(config)
    if alert := alert_for(config, unit, bool(named_unit), try_writing=lambda: _save(config, ledger)):
        _owe(ledger, alert, unit)
    if not ledger.owed:
        return Sent(None, {})
    with suppress(OSError, Error):  # if we are killed half way, the alert is still owed
        _save(config, ledger)
    failures: dict[str, Attempt] = {}
    for key, owed in list(ledger.owed.items()):
        attempts = _deliver(owed, config, ledger)
        if failed := {name: attempt for name, attempt in attempts.items() if attempt.failed}:
            failures |= failed
        elif not _awaits_the_desktop(attempts, ledger):
            del ledger.owed[key]
            ledger.events.update({str(event.id): event.revision for event in owed.concerns.events})
    with suppress(OSError, Error):
        _save(config, ledger)
    return Sent(owed, attempts | failures)


def send_test(config: Config) -> Sent:
    alert = make_alert("test", "This is a test of memwarden's alerts", ["Nothing is wrong."])
    others = {name: channel(alert, config) for name, channel in channels.CHANNELS.items()}
    if others["desktop"] == channels.SENT:
        with suppress(OSError, Error):
            ledger = _load(config)
            _save(config, ledger._replace(troubles={"desktop": {}} | ledger.troubles))
    return Sent(alert, {"journal": channels.journal(alert)} | others)
