"""Where there is no systemd: the crontab line that starts `admin scheduled`."""

import os
import shlex
import sys

from memwarden.alerts.last_run import GUARD, ONLY_WHEN_DUE
from memwarden.base.config import Config
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.paths import which
from memwarden.base.state import private_directory
from memwarden.base.statefiles import INSTALLED
from memwarden.install.systemd import InstallOptions, alert_launcher, environment, guard_flags, launcher, put_spare_copy

_DESKTOP = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")


def cron_line(config: Config, options: InstallOptions) -> str:
    """Cron takes about 1,000 characters, so PATH and the rest of the environment are kept in the state directory."""
    moved = [name for name in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR") if os.environ.get(name)]
    exports = "".join(f"export {name}={shlex.quote(os.path.abspath(os.environ[name]))}; " for name in moved)
    work = shlex.join([*launcher(), "admin", "scheduled", *guard_flags(config, options)])
    times = "17 */6 * * *"
    if sys.platform == "darwin" or which("osascript"):  # cron skips what falls due during sleep, so it asks each hour
        times, exports = "17 * * * *", f"export {ONLY_WHEN_DUE}=1; {exports}"
    return f"{times} {exports}{work} || {shlex.join([*alert_launcher(config), GUARD])}".replace("%", "\\%")


def cron_flags(config: Config) -> dict[str, str]:
    """Those of the last line that was given out."""
    words = read_json(INSTALLED.path(config.state_dir)).get("cron", {}).get("flags", [])
    return dict(zip(words, words[1:]))


def prepare_for_cron(config: Config, options: InstallOptions) -> None:
    """It counts as installed only once the line has run."""
    carried = environment() | {name: os.environ[name] for name in _DESKTOP if name in os.environ}
    file = INSTALLED.path(private_directory(config.state_dir))
    write_json(file, read_json(file) | {"cron": {"environment": carried, "flags": guard_flags(config, options)}})
    put_spare_copy()
