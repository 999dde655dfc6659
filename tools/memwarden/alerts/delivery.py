"""Get each alert to a person, once. It counts as undelivered until every channel has sent it."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import NamedTuple

from memwarden.alerts import channels
from memwarden.alerts.channels import Attempt
from memwarden.alerts.last_run import GUARD, AlertingParts, last_run, name_of_trouble, save_success
from memwarden.alerts.messages import Alert, alert_for, make_alert
from memwarden.base.config import Config
from memwarden.base.errors import Error
from memwarden.base.findings import RULES, Finding
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, to_json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import DELIVERIES
from memwarden.base.times import DAY, from_iso
from memwarden.history.records import Event
from memwarden.report.records import Report, StoreReport

# Where this is set, an event fails the scheduled run until `memwarden alert` has delivered it.
AWAIT_DELIVERY = "MEMWARDEN_AWAIT_DELIVERY"
_REPEATED_FOR = 7 * DAY  # an alert that nothing renews, and that may have been dropped


class Delivered(NamedTuple):
    size: float  # how bad the trouble was
    time: float


class Deliveries(NamedTuple):
    troubles: dict[str, dict[str, Delivered]]  # by channel
    events: dict[str, int]  # by number, the revision that was delivered
    undelivered: dict[str, Alert]  # by unit
    unheard: str | None = None  # if the last test reached nobody, the alert command that was set then


class Sent(NamedTuple):
    alert: Alert | None  # the last that was tried
    channels: dict[str, Attempt]  # the worst that happened on each

    @property
    def failed(self) -> bool:
        is_a_vain_test = self.alert is not None and self.alert.kind == "test" and not self.may_have_arrived
        return is_a_vain_test or any(attempt.failed for attempt in self.channels.values())

    @property
    def may_have_arrived(self) -> bool:
        return any(attempt in (channels.SENT, channels.UNCONFIRMED) for attempt in self.channels.values())


def _load(config: Config) -> Deliveries:
    saved = read_json(DELIVERIES.path(config.state_dir))
    try:
        heard = saved.get("heard", {}).items()
        troubles = {channel: {key: Delivered(*pair) for key, pair in pairs.items()} for channel, pairs in heard}
        undelivered = {unit: Alert.from_json(alert) for unit, alert in saved.get("owed", {}).items()}
        return Deliveries(troubles, saved.get("events", {}), undelivered, saved.get("unheard"))
    except (AttributeError, KeyError, TypeError):  # it is damaged, so alerts are repeated
        return Deliveries({}, {}, {})


def _save(config: Config, deliveries: Deliveries) -> None:
    saved: Json = {"heard": deliveries.troubles, "events": deliveries.events, "owed": to_json(deliveries.undelivered)}
    write_json(DELIVERIES.path(private_directory(config.state_dir)), saved | {"unheard": deliveries.unheard})


def _events_to_deliver(config: Config, report: Report, deliveries: Deliveries, owed: AlertingParts) -> list[Event]:
    """A consolidation that lost nothing waits for nobody, so only an earlier run may still know of it."""
    earlier = owed.events
    if os.environ.get(AWAIT_DELIVERY) and (last := last_run(config).report):
        earlier = [*earlier, *last.events]
    harmless = {event.id: event for event in (*earlier, *report.urgent) if not event.has_lost}
    waiting = {event.id: event for event in report.unreviewed}
    events = (harmless | waiting).values()
    return [event for event in events if deliveries.events.get(str(event.id), 0) < event.revision]


def _alerting_parts(config: Config, report: Report, deliveries: Deliveries, warnings_alert: bool) -> AlertingParts:
    owed = deliveries.undelivered[GUARD].parts if GUARD in deliveries.undelivered else AlertingParts([], [], [])
    owed_troubles = owed.troubles

    def is_owed(finding: Finding) -> bool:
        """One that alerts only once does so until that has been delivered."""
        return RULES[finding.rule].at_first == "error" and name_of_trouble(finding) in owed_troubles

    def alerts(entry: StoreReport) -> bool:
        return entry.status == ("warn" if warnings_alert else "alert") or any(map(is_owed, entry.findings))

    return AlertingParts(
        list(filter(alerts, report.stores)),
        _events_to_deliver(config, report, deliveries, owed),
        [finding for finding in report.findings if finding.severity == "error" or warnings_alert or is_owed(finding)],
        report.limits,
    )


def hand_over(config: Config, report: Report, failing: bool) -> bool:
    """Leave a timer's report for the alert unit, and say whether that unit should run."""
    deliveries = _load(config)
    warnings_alert = failing and report.status != "alert"  # under --strict
    parts = _alerting_parts(config, report, deliveries, warnings_alert)
    current = parts.troubles
    # What has been mended or acknowledged need not be delivered, and alerts again if it comes back.
    remaining = deliveries._replace(
        troubles={
            name: {key: past[key] for key in past if key in current} for name, past in deliveries.troubles.items()
        },
        undelivered={unit: alert for unit, alert in deliveries.undelivered.items() if unit != GUARD or current},
    )
    if remaining != deliveries:
        _save(config, remaining)
    failing = failing or bool(remaining.undelivered) or bool(parts.events and os.environ.get(AWAIT_DELIVERY))
    save_success(config, GUARD, parts, failing)
    return failing


def _is_due(troubles: dict[str, float], past: dict[str, Delivered], now: float) -> bool:
    """New, worse, or last delivered a day ago."""
    return any(
        key not in past or size > past[key].size or not 0 <= now - past[key].time < DAY
        for key, size in troubles.items()
    )


def _deliver(alert: Alert, config: Config, deliveries: Deliveries) -> dict[str, Attempt]:
    troubles, now = alert.parts.troubles, time.time()
    attempts = {"journal": channels.journal(alert)}
    for name, channel in channels.CHANNELS.items():
        past = deliveries.troubles.get(name, {})
        is_due = not troubles or _is_due(troubles, past, now)
        attempts[name] = channel(alert, config) if is_due else Attempt("already told")
        if attempts[name] == channels.SENT:
            deliveries.troubles[name] = past | {key: Delivered(size, now) for key, size in troubles.items()}
    return attempts


def _awaits_the_desktop(alert: Alert, attempts: dict[str, Attempt], deliveries: Deliveries) -> bool:
    """Whether it reached only the journal, while the user is merely logged out; or a Mac may have dropped it."""
    if attempts["desktop"] == channels.UNCONFIRMED and attempts["command"] == channels.NOT_SET:
        return time.time() - (from_iso(alert.time) or 0) < _REPEATED_FOR and not alert.parts.only_inform
    has_worked_before = "desktop" in deliveries.troubles
    return has_worked_before and attempts["desktop"] == channels.NO_DESKTOP and attempts["command"] == channels.NOT_SET


def desktop_has_worked(config: Config) -> bool:
    return "desktop" in _load(config).troubles


def undelivered_events(config: Config) -> set[int]:
    return {event.id for alert in _load(config).undelivered.values() for event in alert.parts.events}


def _add_undelivered(deliveries: Deliveries, alert: Alert, unit: str) -> None:
    only_asks_for_a_retry = deliveries.undelivered and alert.kind == "finding" and not alert.parts.troubles
    if not only_asks_for_a_retry:
        key = unit if alert.kind == "finding" else f"{unit} failure"
        deliveries.undelivered.pop(key, None)  # the newest goes last
        deliveries.undelivered[key] = alert


def send_alert(config: Config, named_unit: str | None) -> Sent:
    """Send the alert for a unit that has failed, and any that are still undelivered."""
    unit = (named_unit or os.environ.get("MONITOR_UNIT") or GUARD).removesuffix(".service")
    deliveries = _load(config)
    if alert := alert_for(config, unit, bool(named_unit), try_writing=lambda: _save(config, deliveries)):
        _add_undelivered(deliveries, alert, unit)
    if not deliveries.undelivered:
        return Sent(None, {})
    with suppress(OSError, Error):  # if we are killed half way, the alert is still undelivered
        _save(config, deliveries)
    failures: dict[str, Attempt] = {}
    for key, undelivered in list(deliveries.undelivered.items()):
        attempts = _deliver(undelivered, config, deliveries)
        if failed := {name: attempt for name, attempt in attempts.items() if attempt.failed}:
            failures |= failed
        elif not _awaits_the_desktop(undelivered, attempts, deliveries):
            del deliveries.undelivered[key]
            deliveries.events.update({str(event.id): event.revision for event in undelivered.parts.events})
    with suppress(OSError, Error):
        _save(config, deliveries._replace(unheard=None) if channels.SENT in attempts.values() else deliveries)
    return Sent(undelivered, attempts | failures)


def send_test(config: Config) -> Sent:
    alert = make_alert("test", "This is a test of memwarden's alerts", ["Nothing is wrong."])
    others = {name: channel(alert, config) for name, channel in channels.CHANNELS.items()}
    sent = Sent(alert, {"journal": channels.journal(alert)} | others)
    with suppress(OSError, Error):
        deliveries = _load(config)._replace(unheard=None if sent.may_have_arrived else config.alert_command)
        if others["desktop"] == channels.SENT:
            deliveries.troubles.setdefault("desktop", {})
        _save(config, deliveries)
    return sent
