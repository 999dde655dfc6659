"""The ways to a person. Each has a timeout, raises nothing, and says in a few words what happened."""

import html
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import cause
from memwarden.base.paths import which
from memwarden.unattended.alerts import Alert

_PRIORITIES = {"failure": 3, "finding": 4, "test": 5}  # syslog's err, warning and notice
_NOTIFICATIONS = "org.freedesktop.Notifications"


class Attempt(NamedTuple):
    """What happened on a channel. One that is not there, or not wanted, has not failed."""

    words: str
    failed: bool = False

    def to_json(self) -> str:
        return f"failed: {self.words}" if self.failed else self.words


SENT, _NO_DESKTOP = Attempt("sent"), Attempt("no desktop")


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


def journal(alert: Alert) -> Attempt:
    lines = [f"<{_PRIORITIES[alert.kind]}>{line}" for line in alert.message.split("\n")]
    with suppress(OSError):
        if os.environ.get("JOURNAL_STREAM"):
            sys.stderr.write("\n".join(lines) + "\n")
            return SENT
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as log:  # from cron, or by hand
            log.settimeout(2)
            for line in lines:
                log.sendto(line.replace(">", ">memwarden: ", 1).encode(), "/run/systemd/journal/dev-log")
        return SENT
    return Attempt("no journal")


def desktop(alert: Alert, config: Config) -> Attempt:
    if not config.desktop:
        return Attempt("switched off")
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    bus = os.environ.get("DBUS_SESSION_BUS_ADDRESS") or os.path.exists(
        f"{os.environ.get('XDG_RUNTIME_DIR', '/dev/null')}/bus"
    )
    notify, busctl = which("notify-send"), which("busctl")
    if not (display or bus) or not (notify or busctl):
        return _NO_DESKTOP
    title, body = alert.title, html.escape(alert.message.partition("\n")[2], quote=False)
    if notify:  # it reads backslash escapes in the body
        urgency = "normal" if alert.kind == "test" else "critical"
        command = [notify[0], "--app-name=memwarden", f"--urgency={urgency}", "--", title, body.replace("\\", "\\\\")]
    else:
        call = [
            "call",
            _NOTIFICATIONS,
            "/" + _NOTIFICATIONS.replace(".", "/"),
            _NOTIFICATIONS,
            "Notify",
            "susssasa{sv}i",
        ]
        command = [busctl[0], "--user", "--", *call, "memwarden", "0", "dialog-warning", title, body, "0", "0", "0"]
    outcome = _run(command, min(10, config.alert_timeout))
    # A server has a session bus too. It is a failure only if something is there to show notifications.
    if outcome != SENT and not (
        _run([busctl[0], "--user", "status", _NOTIFICATIONS], 5) == SENT if busctl else display
    ):
        return _NO_DESKTOP
    return outcome


def command(alert: Alert, config: Config) -> Attempt:
    try:
        words = shlex.split(config.alert_command)
    except ValueError as error:
        return Attempt(f"[alert] command cannot be split into words: {error}", failed=True)
    if not words:
        return Attempt("not set")
    return _run(
        [os.path.expanduser(words[0]), *words[1:]],
        config.alert_timeout,
        json.dumps(alert.to_json()).encode() + b"\n",
        False,
    )


CHANNELS = {"command": command, "desktop": desktop}
