"""Put the units into the user's systemd, and take them out again."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import zipapp
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from memwarden.base import paths
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode, encode, read_file, remove, write_atomic
from memwarden.base.jsonfile import write_json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import INSTALLED
from memwarden.unattended import runs, units

_TRIAL = "memwarden-trial.service"
# Passes only if the home is read-only, the state is not, and the network is another than ours.
_TRIAL_PROGRAM = (
    "import os, sys; home, state, package, network = sys.argv[1:]; "
    "sys.exit(os.access(home, os.W_OK) or not os.access(state, os.W_OK) or not os.listdir(package) "
    "or os.readlink('/proc/self/ns/net') == network)"
)


def _ask(program: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run([program, *arguments], capture_output=True, stdin=subprocess.DEVNULL, timeout=660)
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(arguments, 1, b"", encode(cause(error)))


def _systemctl(*arguments: str, must: bool = False) -> bool:
    done = _ask("systemctl", "--user", *arguments)
    if must and done.returncode:
        message = f"systemctl --user {' '.join(arguments)} failed: {decode(done.stderr).strip()}"
        raise Unusable(message, hint="mend that and install again, or run `memwarden uninstall`")
    return not done.returncode


def unit_directory() -> str | None:
    """Where the user manager looks, which follows its environment and not ours. None if there is no manager."""
    done = _ask("systemctl", "--user", "show", "--property=UnitPath", "--value")
    if done.returncode:
        return None
    with suppress(ValueError, StopIteration):
        return next(p for p in shlex.split(decode(done.stdout)) if p.endswith("/user.control")).removesuffix(".control")
    return default_unit_directory()


def default_unit_directory() -> str:
    return os.path.join(paths.xdg("CONFIG"), "systemd/user")


def lingers() -> bool:
    return _ask("loginctl", "show-user", str(os.geteuid()), "--property=Linger", "--value").stdout.strip() == b"yes"


def _put(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomic(path, data, 0o644)


def _take(path: str) -> bool:
    """Remove a file, and the folders that this leaves empty."""
    removed = remove(path)
    with suppress(OSError):
        while (path := os.path.dirname(path)) != paths.home():
            os.rmdir(path)
    return removed


def _drop_ins(directory: str) -> list[str]:
    guards = (name for name in units.shipped_units() if name.endswith(".service") and name != units.ALERT_UNIT)
    return [f"{directory}/{name}.d/{units.SANDBOX}" for name in guards]


def _timers() -> list[str]:
    return [name for name in units.shipped_units() if name.endswith(".timer")]


def _archive() -> bytes:
    """This package as one file that Python can run."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(paths.PACKAGE, f"{folder}/memwarden", ignore=shutil.ignore_patterns("__pycache__"))
        zipapp.create_archive(folder, archive := io.BytesIO(), main="memwarden.__main__:start", compressed=True)
    return archive.getvalue()


def put_spare_copy() -> None:
    _put(units.spare_copy(), _archive())


def inactive_timers() -> list[str]:
    """None are known to be, if no user manager answers."""
    return [name for name in _timers() if not _systemctl("is-active", name)] if unit_directory() else []


def installed_commands() -> list[list[str]]:
    """What the installed services run."""
    directory, commands = unit_directory() or default_unit_directory(), []
    for name in units.shipped_units():
        with suppress(OSError, ValueError):
            commands += units.commands_in(decode(read_file(f"{directory}/{name}")))
    return commands


def installed_flags() -> dict[str, str]:
    """The flags of `install` that the guard's service was made with."""
    try:
        unit = decode(read_file(f"{unit_directory() or default_unit_directory()}/{runs.GUARD}.service"))
        flags = dict(pairwise(word for command in units.commands_in(unit) for word in command))
    except (OSError, ValueError):
        return {}
    own_handler = re.search(r"(?m)^OnFailure=(?!memwarden-alert@)(\S+)", unit)
    return flags | ({"--on-failure": own_handler[1]} if own_handler else {})


def _sandbox_works(directory: str, sandbox: str, config: Config) -> bool:
    places = [paths.home(), config.state_dir, paths.PACKAGE, os.readlink("/proc/self/ns/net")]
    trial = units.trial_text([sys.executable, "-I", "-c", _TRIAL_PROGRAM, *places]) + sandbox
    _put(f"{directory}/{_TRIAL}", encode(trial))
    try:
        return _systemctl("daemon-reload") and _systemctl("start", _TRIAL)
    finally:
        _systemctl("reset-failed", _TRIAL)
        remove(f"{directory}/{_TRIAL}")


def unit_files(directory: str, config: Config, choices: units.Choices) -> dict[str, str]:
    names = (name for name in units.shipped_units() if name != units.ALERT_UNIT or not choices.on_failure)
    return {f"{directory}/{name}": units.unit_text(name, config, choices) for name in names}


def install_timers(directory: str, config: Config, choices: units.Choices) -> Iterator[str]:
    """Install or upgrade, saying each thing that is done."""
    private_directory(config.state_dir)
    if choices.on_failure:
        _take(f"{directory}/{units.ALERT_UNIT}")
        _take(units.spare_copy())
        unit = choices.on_failure.replace("%N", runs.GUARD).replace("%n", f"{runs.GUARD}.service")
        if not _systemctl("cat", unit):
            yield f"Warning: systemd knows no {unit}. Until it does, no alert will reach you."
    else:
        put_spare_copy()
    files = unit_files(directory, config, choices)
    for path, text in files.items():
        _put(path, encode(text))
    yield f"Wrote {', '.join(map(os.path.basename, files))} to {paths.tilde(directory)}."
    sandbox = units.sandbox_text(config, choices)
    works = _sandbox_works(directory, sandbox, config)
    for path in _drop_ins(directory):
        if works:
            _put(path, encode(sandbox))
        else:
            _take(path)
    yield (
        "Sandboxed the guard: a read-only home and no network."
        if works
        else "Left out the namespace sandbox, which does not take effect here. The portable hardening applies."
    )
    _systemctl("daemon-reload", must=True)
    _systemctl("enable", *_timers(), must=True)
    _systemctl("restart", *_timers(), must=True)
    write_json(INSTALLED.path(config.state_dir), {"time": time.time()})
    yield f"Enabled {' and '.join(_timers())}."
    _systemctl("start", f"{runs.GUARD}.service")  # a timer's first start runs nothing


def uninstall_timers(config: Config, dry_run: bool) -> list[str]:
    """Remove what `install_timers` made, and name those files."""
    managed = unit_directory()
    directory = managed or default_unit_directory()
    files = [f"{directory}/timers.target.wants/{name}" for name in _timers()]
    files += [*_drop_ins(directory), *(f"{directory}/{name}" for name in (*units.shipped_units(), _TRIAL))]
    files += [f"{paths.xdg('DATA')}/systemd/timers/stamp-{name}" for name in _timers()] + [units.spare_copy()]
    present = [path for path in files if os.path.lexists(path)]
    if dry_run:
        return present
    if managed:
        _systemctl("stop", "memwarden*.timer", "memwarden.service", "memwarden-weekly.service", "memwarden-alert@*")
        _systemctl("clean", "--what=state", *_timers())
        _systemctl("reset-failed", "memwarden*")
    for path in present:
        _take(path)
    remove(INSTALLED.path(config.state_dir))
    if managed:
        _systemctl("daemon-reload")
    return present
