"""The ways to a person. Each has a timeout, raises nothing, and says in a few words what happened."""

from __future__ import annotations

import html
import json
import os
import shlex
import signal
import subprocess
import sys
import syslog
from contextlib import suppress
from typing import NamedTuple

from memwarden.alerts.messages import Alert
from memwarden.base.config import Config
from memwarden.base.errors import cause
from memwarden.base.paths import which

_PRIORITIES = {"failure": 3, "finding": 4, "test": 5}  # syslog's err, warning and notice
_NOTIFICATIONS = "org.freedesktop.Notifications"
# The text comes as arguments, so none of it is ever read as script.
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


class Attempt(NamedTuple):
    """What happened on a channel. One that is not there, or not wanted, has not failed."""

    words: str
    failed: bool = False

    def to_json(self) -> str:
        return f"failed: {self.words}" if self.failed else self.words


SENT, NO_DESKTOP, NOT_SET = Attempt("sent"), Attempt("no desktop"), Attempt("not set")
UNCONFIRMED = Attempt("handed to macOS, which drops it unless Script Editor may show notifications")


def _run(command: list[str], timeout: float, given: bytes = b"", quiet: bool = True) -> Attempt:
    errors = subprocess.DEVNULL if quiet else None
    try:
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors, start_new_session=True
        ) as process:
            try:
                process.communicate(given, timeout)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return Attempt(f"no answer in {timeout} s", failed=True)
    except (OSError, ValueError) as error:
        return Attempt(f"{command[0]}: {cause(error)}", failed=True)
    return Attempt(f"exit status {process.returncode}", failed=True) if process.returncode else SENT


def writes_to_the_journal(descriptor: int) -> bool:
    """The variable is inherited by processes whose output goes elsewhere, so it names the stream."""
    status = os.fstat(descriptor)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"


def journal(alert: Alert) -> Attempt:
    """Or syslog, where that is all there is."""
    priority, lines = _PRIORITIES[alert.kind], alert.message.split("\n")
    with suppress(OSError):
        if writes_to_the_journal(2):
            sys.stderr.write("".join(f"<{priority}>{line}\n" for line in lines))
            return SENT
    if sys.platform != "darwin" and not os.path.exists("/dev/log"):
        return Attempt("no journal")
    syslog.openlog("memwarden")
    for line in lines:
        syslog.syslog(priority, line)
    return SENT


def _call(busctl: str, method: str, *arguments: str) -> list[str]:
    address = [_NOTIFICATIONS, "/" + _NOTIFICATIONS.replace(".", "/"), _NOTIFICATIONS]
    return [busctl, "--user", "--", "call", *address, method, *arguments]


def _reads_markup(busctl: list[str]) -> bool:
    """If the server cannot be asked, it may."""
    try:
        asked = subprocess.run(_call(busctl[0], "GetCapabilities"), capture_output=True, timeout=5, check=True)
    except (IndexError, OSError, subprocess.SubprocessError):
        return True
    return b"body-markup" in asked.stdout


def _notification(alert: Alert, busctl: list[str]) -> list[str] | None:
    """The command that shows it, if there is a program and a session for that."""
    title, _, body = alert.message.partition("\n")
    if osascript := which("osascript"):
        return [osascript[0], *(word for line in _APPLESCRIPT for word in ("-e", line)), "--", title, body]
    has_bus = os.path.exists(f"{os.environ.get('XDG_RUNTIME_DIR', '/dev/null')}/bus")
    if not has_bus and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"))):
        return None
    body = html.escape(body, quote=False) if _reads_markup(busctl) else body
    if notify := which("notify-send"):  # it reads backslash escapes in the body
        urgency = "normal" if alert.kind == "test" else "critical"
        return [notify[0], "--app-name=memwarden", f"--urgency={urgency}", "--", title, body.replace("\\", "\\\\")]
    arguments = ["susssasa{sv}i", "memwarden", "0", "dialog-warning", title, body, "0", "0", "0"]
    return _call(busctl[0], "Notify", *arguments) if busctl else None


def desktop(alert: Alert, config: Config) -> Attempt:
    if not config.desktop:
        return Attempt("switched off")
    if not (shows_it := _notification(alert, busctl := which("busctl"))):
        return NO_DESKTOP
    outcome = _run(shows_it, min(10, config.alert_timeout))
    if os.path.basename(shows_it[0]) == "osascript":  # it exits 0 either way
        return UNCONFIRMED if outcome == SENT else outcome
    if outcome == SENT:
        return SENT
    # A server has a session bus too. It is a failure only if something is there to show notifications.
    if busctl:
        return outcome if _run([busctl[0], "--user", "status", _NOTIFICATIONS], 5) == SENT else NO_DESKTOP
    return outcome if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") else NO_DESKTOP


def command(alert: Alert, config: Config) -> Attempt:
    try:
        words = shlex.split(config.alert_command)
    except ValueError as error:
        return Attempt(f"[alert] command cannot be split into words: {error}", failed=True)
    if not words:
        return NOT_SET
    return _run(
        [os.path.expanduser(words[0]), *words[1:]],
        config.alert_timeout,
        json.dumps(alert.to_json()).encode() + b"\n",
        False,
    )


CHANNELS = {"command": command, "desktop": desktop}
