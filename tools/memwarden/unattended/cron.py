"""The crontab line that stands in for the timer where there is no systemd user manager."""

import shlex

from memwarden.base.config import Config
from memwarden.unattended import units
from memwarden.unattended.deliveries import AWAIT_DELIVERY
from memwarden.unattended.runs import GUARD


def cron_line(config: Config, choices: units.Choices) -> str:
    environment = units.environment() | {AWAIT_DELIVERY: "1"}
    variables = " ".join(f"{key}={shlex.quote(value)}" for key, value in environment.items())
    check = shlex.join([*units.launcher(), "check", "--timer", *units.guard_flags(config, choices)])
    alert = shlex.join([*units.launcher(), "alert", "--state-dir", config.state_dir, GUARD])
    return f"17 */6 * * * export {variables}; {check} >/dev/null || {alert}".replace("%", "\\%")
