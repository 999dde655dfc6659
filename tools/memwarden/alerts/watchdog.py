"""Notice a timer that has stopped running, and hooks that cannot run."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator

from memwarden.base import findings, paths
from memwarden.base.config import Config
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import read_json
from memwarden.base.statefiles import INSTALLED, TIMER_RUN
from memwarden.base.times import DAY, ago
from memwarden.client.settings import Scope, Settings, hooks_blocked

HOOK_COMMAND = r" -I .*memwarden'? hook --state-dir .* \|\| true"


def timer_installed_at(config: Config) -> float | None:
    """A timer that was installed by hand has left only its unit."""
    unit = os.path.join(paths.xdg("CONFIG"), "systemd/user/memwarden.timer")
    by_hand = config.state_dir == paths.default_state_dir() and os.path.exists(unit)
    return read_json(INSTALLED.path(config.state_dir)).get("time") or (os.path.getmtime(unit) if by_hand else None)


def is_run_by_cron(config: Config) -> bool:
    return "cron" in read_json(INSTALLED.path(config.state_dir))


def stopped_timer(config: Config) -> Iterator[Finding]:
    """A finding if the timer is installed and has not succeeded for a day."""
    if not (installed := timer_installed_at(config)):
        return
    succeeded = read_json(TIMER_RUN.path(config.state_dir)).get("succeeded")
    if time.time() - (succeeded or installed) >= DAY:
        message = f"the timer last succeeded {ago(succeeded)}" if succeeded else "the timer has never succeeded"
        remedy = "see that `crontab -l` has memwarden's line, and that cron runs" if is_run_by_cron(config) else None
        yield findings.TIMER_SILENT.found(message, remedy=remedy)


def blocked_hooks(settings: Settings, scopes: list[Scope]) -> Iterator[Finding]:
    """A finding if we have hooks, in the user's settings or by the plugin, and a setting keeps them from running."""
    if not hooks_blocked(settings, scopes):
        return
    from memwarden.client.plugin import plugin_options

    is_installed = re.search(HOOK_COMMAND, str(settings.user.values.get("hooks")).replace("\\'", "'"))
    has_plugin = plugin_options([scope.values for scope in scopes], settings.user.values) is not None
    if (is_installed or has_plugin) and (blocked := hooks_blocked(settings, scopes, of_a_plugin=not is_installed)):
        setting, file = blocked
        yield findings.HOOKS_BLOCKED.found(
            f"the hooks do not run, because of {setting} in {paths.tilde(file)}", file=file
        )


def not_running(config: Config, settings: Settings) -> list[Finding]:
    """What a person who looks should know: that the timer or the hooks do not run."""
    return [*stopped_timer(config), *blocked_hooks(settings, settings.scopes())]


def take_up_environment(config: Config) -> None:
    """That which `install` saw, if it gave out a crontab line."""
    os.environ.update(read_json(INSTALLED.path(config.state_dir)).get("cron", {}).get("environment", {}))
