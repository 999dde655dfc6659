"""The weekly work; and for where there is no systemd, one run that does the work of all the units."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from memwarden.admin.state import Compacted, Verified, compact, verify
from memwarden.alerts.delivery import AWAIT_DELIVERY, Sent, send_alert
from memwarden.alerts.last_run import GUARD, ONLY_WHEN_DUE, WEEKLY, AlertingParts, last_run, noting_errors, save_success
from memwarden.alerts.watchdog import take_up_environment
from memwarden.backfill.backfill import backfill
from memwarden.base import findings
from memwarden.base.config import Config
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, fields_of, to_json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import HOOK_SEEN, INSTALLED
from memwarden.base.times import DAY, HOUR
from memwarden.base.words import some
from memwarden.check.misplaced import conflict_findings, search
from memwarden.check.out_of_reach import in_words, mark_as_told, untold
from memwarden.check.timer import scheduled_check
from memwarden.lint.stale_paths import stale_paths
from memwarden.proposals.proposals import propose_upkeep
from memwarden.run import Run

_ALMOST_SIX_HOURS = 5.5 * HOUR


class Weekly(NamedTuple):
    verified: Verified
    compacted: Compacted | None
    proposals: list[int]
    out_of_reach: Sequence[Finding] = ()  # what nobody has been told of
    stale_paths: Sequence[Finding] = ()

    @property
    def alerts(self) -> bool:
        return bool(self.verified.damage or self.out_of_reach)

    def to_json(self) -> Json:
        rest = fields_of(self.compacted) | {"proposals": self.proposals} if self.compacted else {}
        return (
            self.verified.to_json()
            | rest
            | {"out_of_reach": to_json(self.out_of_reach), "stale_paths": to_json(self.stale_paths)}
        )


def _has_hooks(config: Config) -> bool:
    seen = HOOK_SEEN.path(config.state_dir)
    return os.path.exists(seen) and time.time() - os.path.getmtime(seen) < 7 * DAY


def _never_seen(run: Run) -> list[Finding]:
    """Without hooks, a note can come and go between two checks. Only the transcripts then show it."""
    if _has_hooks(run.config) or findings.ONLY_IN_TRANSCRIPTS.name in run.config.disabled_rules:
        return []
    filled = backfill(run, apply=False).stores
    with run.locked() as history:
        known = {each.store: history.snapshots.names_in_log(each.store) for each in filled}
    unseen = {each.store: [name for name in each.gone if name not in known[each.store]] for each in filled}
    message = "in {}, transcripts show notes that came and went with no check between: {}"
    return [
        findings.ONLY_IN_TRANSCRIPTS.found(message.format(store.label, some(names, 5)), store, target=" ".join(names))
        for store, names in unseen.items()
        if names and known[store]
    ]


def _search(run: Run, never_seen: list[Finding]) -> list[Finding]:
    """Returns what is new. A hook tells that better, in the project that it is about, so it is given a week."""
    found = [*search(run, None), *never_seen]
    for store in run.stores():
        with suppress(OSError):
            found += conflict_findings(store)
    earlier = untold(run.history)
    run.history.meta.note_out_of_reach("search", [each for each in found if each.rule not in run.config.disabled_rules])
    has_hooks, is_the_first = _has_hooks(run.config), not last_run(run.config, WEEKLY).time
    return [each for each in untold(run.history) if not has_hooks or (each in earlier and not is_the_first)]


def _stale_paths(run: Run) -> list[Finding]:
    return [] if findings.STALE_PATH.name in run.config.disabled_rules else list(stale_paths(run, run.stores()))


def weekly(run: Run) -> Weekly:
    """Verify; and only if all is whole, compact and back up, propose upkeep, and search for what is amiss."""
    with noting_errors(run.config, WEEKLY):
        verified = verify(run)
        if verified.damage:
            result = Weekly(verified, None, [])
        else:
            run.find_limits()  # may run the client, so do it before locking
            never_seen = _never_seen(run)
            with run.locked():
                result = Weekly(
                    verified, compact(run), propose_upkeep(run), _search(run, never_seen), _stale_paths(run)
                )
        found = [findings.HISTORY_DAMAGED.found(f"the history is damaged: {what}") for what in verified.damage]
        found += (each._replace(message=in_words(each)) for each in result.out_of_reach)
        save_success(run.config, WEEKLY, AlertingParts([], [], found), failing=bool(found))
        if result.out_of_reach:
            with run.locked() as history:
                mark_as_told(history, result.out_of_reach)
        return result


class Alerted(NamedTuple):
    alerts: list[Sent]


def _take_up_cron(config: Config) -> None:
    take_up_environment(config)
    installed = read_json(file := INSTALLED.path(private_directory(config.state_dir)))
    if "time" not in installed:
        write_json(file, {"cron": {}} | installed | {"time": time.time()})


def run_on_schedule(config: Config, metrics_file: str | None, *, by_cron: bool) -> Alerted:
    """Check and alert; and once a week do the weekly work. A run that fails has noted why, and its alert says so."""
    if os.environ.get(ONLY_WHEN_DUE) and 0 <= time.time() - last_run(config).time < _ALMOST_SIX_HOURS:
        return Alerted([])
    os.environ[AWAIT_DELIVERY] = "1"
    has_failed = True
    with suppress(Exception):
        if by_cron:
            _take_up_cron(config)
        has_failed = scheduled_check(
            Run(config), None, metrics_file, lambda report: report.status == "alert"
        ).alert_is_due
    alerts = [send_alert(config, GUARD)] if has_failed else []
    if not 0 <= time.time() - last_run(config, WEEKLY).time < 7 * DAY:
        has_failed = True
        with suppress(Exception):
            has_failed = weekly(Run(config)).alerts
        alerts += [send_alert(config, WEEKLY)] if has_failed else []
    return Alerted(alerts)
