"""The units for this machine, made from the files in systemd/: put them into the user's systemd, and take them out."""

from __future__ import annotations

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
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from memwarden.alerts.last_run import GUARD
from memwarden.base import paths
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode, encode, names_in, read_file, remove, write_atomic
from memwarden.base.jsonfile import write_json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import INSTALLED
from memwarden.base.words import printable
from memwarden.client import variables
from memwarden.install.lasting_copy import lasting_package

# The text of the units for this machine, made from the files in systemd/.


SANDBOX = "sandbox.conf"
ALERT_UNIT = "memwarden-alert@.service"
SYNC_UNITS = ("sync/memwarden-sync.service", "sync/memwarden-sync.timer")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


class InstallOptions(NamedTuple):
    on_failure: str | None
    metrics_file: str | None


def shipped_units() -> list[str]:
    return [name for name in names_in(paths.shipped("systemd")) if name.endswith((".service", ".timer"))]


def _template(name: str) -> str:
    return decode(read_file(paths.shipped(f"systemd/{name}")))


def spare_copy() -> str:
    """The alert unit runs a copy of memwarden, so that it can report the loss of the original."""
    return os.path.join(paths.xdg("DATA"), "memwarden", "alert.pyz")


def launcher() -> list[str]:
    is_in_a_venv = sys.prefix != sys.base_prefix
    return [sys.executable if is_in_a_venv else _lasting_python(), "-I", lasting_package()]


def _lasting_python() -> str:
    """Our interpreter by a name that outlives an upgrade of Python, and a virtual environment."""
    real = os.path.realpath(sys.executable)
    names = [*paths.which("python3"), *(f"{folder}/python3" for folder in (*_SYSTEM_PATH, os.path.dirname(real)))]
    outside_venvs = (name for name in names if not os.path.exists(f"{os.path.dirname(name)}/../pyvenv.cfg"))
    return next((name for name in outside_venvs if os.path.realpath(name) == real), real)


def alert_launcher(config: Config) -> list[str]:
    return [_lasting_python(), "-I", spare_copy(), "alert", "--state-dir", config.state_dir]


def environment() -> dict[str, str]:
    """What a unit needs to see the stores, settings, client and node that this shell sees."""
    named_paths = (*variables.PATHS, "VOLTA_HOME", "MISE_DATA_DIR")
    carried = {name: os.path.abspath(os.environ[name]) for name in named_paths if os.environ.get(name)}
    carried |= {name: os.environ[name] for name in variables.NO_FLAGS if os.environ.get(name)}
    carried |= {f"XDG_{kind}_HOME": paths.xdg(kind) for kind in ("CONFIG", "STATE", "DATA")}
    entries = [*filter(os.path.isabs, os.environ.get("PATH", "").split(":")), *_SYSTEM_PATH]
    return carried | {"PATH": ":".join(dict.fromkeys(entries))}


def guard_flags(config: Config, options: InstallOptions | None = None) -> list[str]:
    flags = {
        "--state-dir": config.state_dir,
        "--client": config.client if config.client_required else None,
        "--client-version": config.client_version,
        "--metrics-file": options and options.metrics_file,
    }
    return [word for flag, value in flags.items() if value for word in (flag, value)]


def _word(text: str) -> str:
    """One word of a unit file, with no specifier in it."""
    escaped = printable(text.replace("\\", "\\\\").replace('"', '\\"')).replace("%", "%%")
    return escaped if re.fullmatch(r"[\w/.:=@+-]+", escaped, re.ASCII) else f'"{escaped}"'


def _command(words: list[str]) -> str:
    return " ".join([_word(words[0]), *(_word(word).replace("$", "$$") for word in words[1:])])


def commands_in(unit: str) -> list[list[str]]:
    lines = re.findall(r"(?m)^ExecStart=(.+)", unit.replace("$$", "$"))
    return [
        [re.sub("%(.)", lambda m: paths.home() if m[1] == "h" else m[1], w) for w in shlex.split(line)]
        for line in lines
    ]


def _replace(text: str, key: str, lines: list[str]) -> str:
    return re.sub(rf"(?m)^{key}.*\n", lambda _: "".join(f"{line}\n" for line in lines), text)


def unit_text(name: str, config: Config, options: InstallOptions, variables: dict[str, str] | None = None) -> str:
    text, carried = _template(name), environment() | (variables or {})
    if not (start := re.search(r"(?m)^ExecStart=\S+ -I \S+ (.*)", text)):
        return text
    if name == ALERT_UNIT:
        command = _command(alert_launcher(config)) + " %i"
        carried["MEMWARDEN_GUARD"] = lasting_package()
    else:
        words = start[1].split()
        command = _command([*launcher(), *words, *guard_flags(config, options if words[0] == "check" else None)])
    settings = [f"Environment={_word(f'{key}={value}')}" for key, value in carried.items()]
    text = _replace(text, "ExecStart=", [f"ExecStart={command}", *settings])
    if options.on_failure:
        text = _replace(text, "OnFailure=", [f"OnFailure={options.on_failure}"])
        text = _replace(text, "(# Fail until|Environment=MEMWARDEN_AWAIT_DELIVERY)", [])
    return text


def sandbox_text(config: Config, options: InstallOptions) -> str:
    metrics = options.metrics_file or config.metrics_file
    writable = [config.state_dir, *([os.path.dirname(metrics)] if metrics else [])]
    return _replace(_template(SANDBOX), "ReadWritePaths=", [f"ReadWritePaths={_word('-' + path)}" for path in writable])


def trial_text(program: list[str]) -> str:
    """The guard's service with another command, and no alert."""
    text = _replace(_template("memwarden.service"), "ExecStart=", [f"ExecStart={_command(program)}"])
    return _replace(text, "OnFailure=", [])


# Put the units into the user's systemd, and take them out again.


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
    guards = (name for name in shipped_units() if name.endswith(".service") and name != ALERT_UNIT)
    return [f"{directory}/{name}.d/{SANDBOX}" for name in guards]


def _timers() -> list[str]:
    return [name for name in shipped_units() if name.endswith(".timer")]


def _archive() -> bytes:
    """This package as one file that Python can run."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(paths.PACKAGE, f"{folder}/memwarden", ignore=shutil.ignore_patterns("__pycache__"))
        zipapp.create_archive(folder, archive := io.BytesIO(), main="memwarden.__main__:start", compressed=True)
    return archive.getvalue()


def put_spare_copy() -> None:
    _put(spare_copy(), _archive())


def inactive_timers() -> list[str]:
    """None are known to be, if no user manager answers."""
    return [name for name in _timers() if not _systemctl("is-active", name)] if unit_directory() else []


def installed_commands() -> list[list[str]]:
    """What the installed services run."""
    directory, commands = unit_directory() or default_unit_directory(), []
    for name in shipped_units():
        with suppress(OSError, ValueError):
            commands += commands_in(decode(read_file(f"{directory}/{name}")))
    return commands


def installed_flags() -> dict[str, str]:
    """The flags of `install` that the guard's service was made with."""
    try:
        unit = decode(read_file(f"{unit_directory() or default_unit_directory()}/{GUARD}.service"))
        flags = {flag: value for words in commands_in(unit) for flag, value in zip(words, words[1:])}
    except (OSError, ValueError):
        return {}
    own_handler = re.search(r"(?m)^OnFailure=(?!memwarden-alert@)(\S+)", unit)
    return flags | ({"--on-failure": own_handler[1]} if own_handler else {})


def _sandbox_works(directory: str, sandbox: str, config: Config) -> bool:
    places = [paths.home(), config.state_dir, paths.PACKAGE, os.readlink("/proc/self/ns/net")]
    trial = trial_text([sys.executable, "-I", "-c", _TRIAL_PROGRAM, *places]) + sandbox
    _put(f"{directory}/{_TRIAL}", encode(trial))
    try:
        return _systemctl("daemon-reload") and _systemctl("start", _TRIAL)
    finally:
        _systemctl("reset-failed", _TRIAL)
        remove(f"{directory}/{_TRIAL}")


def unit_files(directory: str, config: Config, options: InstallOptions) -> dict[str, str]:
    names = (name for name in shipped_units() if name != ALERT_UNIT or not options.on_failure)
    return {f"{directory}/{name}": unit_text(name, config, options) for name in names}


def install_timers(directory: str, config: Config, options: InstallOptions) -> Iterator[str]:
    """Install or upgrade, saying each thing that is done."""
    private_directory(config.state_dir)
    if options.on_failure:
        _take(f"{directory}/{ALERT_UNIT}")
        _take(spare_copy())
        unit = options.on_failure.replace("%N", GUARD).replace("%n", f"{GUARD}.service")
        if not _systemctl("cat", unit):
            yield f"Warning: systemd knows no {unit}. Until it does, no alert will reach you."
    else:
        put_spare_copy()
    files = unit_files(directory, config, options)
    for path, text in files.items():
        _put(path, encode(text))
    yield f"Wrote {', '.join(map(os.path.basename, files))} to {paths.tilde(directory)}."
    sandbox = sandbox_text(config, options)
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
    _systemctl("start", f"{GUARD}.service")  # a timer's first start runs nothing


def put_units(directory: str, names: Sequence[str], config: Config, variables: dict[str, str]) -> None:
    """A service and its timer, which is started."""
    for name in names:
        text = unit_text(name, config, InstallOptions(None, None), variables)
        _put(f"{directory}/{os.path.basename(name)}", encode(text))
    _systemctl("daemon-reload", must=True)
    _systemctl("enable", "--now", os.path.basename(names[-1]), must=True)


def run_unit(name: str) -> None:
    """Start a service, and wait until it has ended."""
    _systemctl("start", os.path.basename(name))


def take_units(names: Sequence[str]) -> None:
    managed, timer = unit_directory(), os.path.basename(names[-1])
    directory = managed or default_unit_directory()
    if managed and os.path.exists(f"{directory}/{timer}"):
        _systemctl("stop", timer)
        _systemctl("clean", "--what=state", timer)
    files = (f"timers.target.wants/{timer}", *map(os.path.basename, names))
    if [file for file in files if _take(f"{directory}/{file}")] and managed:
        _systemctl("daemon-reload")


def uninstall_timers(config: Config, dry_run: bool) -> list[str]:
    """Remove what `install_timers` made, and name those files."""
    managed = unit_directory()
    directory = managed or default_unit_directory()
    files = [f"{directory}/timers.target.wants/{name}" for name in _timers()]
    files += [*_drop_ins(directory), *(f"{directory}/{name}" for name in (*shipped_units(), _TRIAL))]
    files += [f"{paths.xdg('DATA')}/systemd/timers/stamp-{name}" for name in _timers()] + [spare_copy()]
    present = [path for path in files if os.path.lexists(path)]
    if dry_run:
        return present
    take_units(SYNC_UNITS)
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
