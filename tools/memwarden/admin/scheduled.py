"""The run that the weekly timer makes."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from memwarden.admin.retention import Compacted, compact
from memwarden.admin.verify import Verified, verify
from memwarden.base import findings
from memwarden.base.config import Config
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json, fields_of
from memwarden.base.state import private_directory
from memwarden.base.statefiles import INSTALLED
from memwarden.base.times import DAY
from memwarden.run import Run
from memwarden.unattended import runs
from memwarden.unattended.deliveries import AWAIT_DELIVERY, Sent, send_alert
from memwarden.unattended.scheduled import scheduled_check
from memwarden.unattended.silence import take_up_environment
from memwarden.upkeep.proposals import propose_upkeep


class Weekly(NamedTuple):
    verified: Verified
    compacted: Compacted | None
    proposals: list[int]

    def to_json(self) -> Json:
        rest = fields_of(self.compacted) | {"proposals": self.proposals} if self.compacted else {}
        return self.verified.to_json() | rest


def weekly(run: Run) -> Weekly:
    """Verify; and only if all is whole, compact and propose upkeep."""
    with runs.noting_errors(run.config, runs.WEEKLY):
        with run:
            verified = verify(run)
            result = (
                Weekly(verified, None, []) if verified.damage else Weekly(verified, compact(run), propose_upkeep(run))
            )
        found = [findings.HISTORY_DAMAGED.found(f"the history is damaged: {what}") for what in verified.damage]
        runs.save_success(run.config, runs.WEEKLY, runs.Concerns([], [], found), failing=bool(found))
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
    os.environ[AWAIT_DELIVERY] = "1"
    has_failed = True
    with suppress(Exception):
        if by_cron:
            _take_up_cron(config)
        has_failed = scheduled_check(
            Run(config), None, metrics_file, lambda report: report.status == "alert"
        ).alert_is_due
    alerts = [send_alert(config, runs.GUARD)] if has_failed else []
    if not 0 <= time.time() - runs.last_run(config, runs.WEEKLY).time < 7 * DAY:
        has_failed = True
        with suppress(Exception):
            has_failed = bool(weekly(Run(config)).verified.damage)
        alerts += [send_alert(config, runs.WEEKLY)] if has_failed else []
    return Alerted(alerts)
