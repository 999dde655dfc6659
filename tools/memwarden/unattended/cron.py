"""Where there is no systemd: one run that does the work of all the units, and the crontab line that starts it."""

import os
import shlex
import time
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import INSTALLED
from memwarden.base.times import DAY
from memwarden.run import Run
from memwarden.unattended import runs, timers, units
from memwarden.unattended.deliveries import AWAIT_DELIVERY, Sent, send_alert
from memwarden.unattended.scheduled import scheduled_check
from memwarden.unattended.weekly import weekly

_DESKTOP = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")


class Alerted(NamedTuple):
    alerts: list[Sent]


def cron_line(config: Config, choices: units.Choices) -> str:
    """Cron takes about 1,000 characters, so PATH and the rest of the environment are kept in the state directory."""
    moved = [name for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR") if os.environ.get(name)]
    exports = "".join(f"export {name}={shlex.quote(os.path.abspath(os.environ[name]))}; " for name in moved)
    work = shlex.join([*units.launcher(), "admin", "scheduled", *units.guard_flags(config, choices)])
    return f"17 */6 * * * {exports}{work} || {shlex.join([*units.alert_launcher(config), runs.GUARD])}".replace(
        "%", "\\%"
    )


def cron_flags(config: Config) -> dict[str, str]:
    """Those of the last line that was given out."""
    return dict(pairwise(read_json(INSTALLED.path(config.state_dir)).get("cron", {}).get("flags", [])))


def prepare_for_cron(config: Config, choices: units.Choices) -> None:
    """It counts as installed only once the line has run."""
    environment = units.environment() | {name: os.environ[name] for name in _DESKTOP if name in os.environ}
    file = INSTALLED.path(private_directory(config.state_dir))
    write_json(
        file, read_json(file) | {"cron": {"environment": environment, "flags": units.guard_flags(config, choices)}}
    )
    timers.put_spare_copy()


def take_up_environment(config: Config) -> None:
    """That which `install` saw, if it gave out a crontab line."""
    os.environ.update(read_json(INSTALLED.path(config.state_dir)).get("cron", {}).get("environment", {}))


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
