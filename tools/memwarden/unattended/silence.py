"""Notice a timer that has stopped running."""

import os
import time

from memwarden.base import findings, paths
from memwarden.base.config import Config
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import read_json
from memwarden.base.statefiles import INSTALLED, TIMER_RUN
from memwarden.base.times import DAY, ago


def _installed_at(config: Config) -> float | None:
    """A timer that was installed by hand has left only its unit."""
    unit = os.path.join(paths.xdg("CONFIG"), "systemd/user/memwarden.timer")
    by_hand = config.state_dir == paths.default_state_dir() and os.path.exists(unit)
    return read_json(INSTALLED.path(config.state_dir)).get("time") or (os.path.getmtime(unit) if by_hand else None)


def silent_timer(config: Config) -> Finding | None:
    """A finding if the timer is installed and has not succeeded for a day."""
    if not (installed := _installed_at(config)):
        return None
    succeeded = read_json(TIMER_RUN.path(config.state_dir)).get("succeeded")
    if time.time() - (succeeded or installed) < DAY:
        return None
    message = f"the timer last succeeded {ago(succeeded)}" if succeeded else "the timer has never succeeded"
    return findings.TIMER_SILENT.found(message)
