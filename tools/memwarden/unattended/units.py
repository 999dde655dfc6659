"""The text of the units for this machine, made from the files in systemd/."""

import os
import re
import shlex
import sys
from typing import NamedTuple

from memwarden.base import paths
from memwarden.base.config import Config
from memwarden.base.files import decode, names_in, read_file
from memwarden.base.words import printable
from memwarden.client import variables

SANDBOX = "sandbox.conf"
ALERT_UNIT = "memwarden-alert@.service"
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


class Choices(NamedTuple):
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
    return [sys.executable if is_in_a_venv else _lasting_python(), "-I", paths.PACKAGE]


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
    carried |= {f"XDG_{kind}_HOME": paths.xdg(kind) for kind in ("CONFIG", "STATE", "DATA")}
    entries = [*filter(os.path.isabs, os.environ.get("PATH", "").split(":")), *_SYSTEM_PATH]
    return carried | {"PATH": ":".join(dict.fromkeys(entries))}


def guard_flags(config: Config, choices: Choices | None = None) -> list[str]:
    flags = {
        "--state-dir": config.state_dir,
        "--client": config.client if config.client_required else None,
        "--client-version": config.client_version,
        "--metrics-file": choices and choices.metrics_file,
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


def unit_text(name: str, config: Config, choices: Choices) -> str:
    text, carried = _template(name), environment()
    if not (start := re.search(r"(?m)^ExecStart=\S+ -I \S+ (.*)", text)):
        return text
    if name == ALERT_UNIT:
        command = _command(alert_launcher(config)) + " %i"
        carried["MEMWARDEN_GUARD"] = paths.PACKAGE
    else:
        words = start[1].split()
        command = _command([*launcher(), *words, *guard_flags(config, choices if words[0] == "check" else None)])
    settings = [f"Environment={_word(f'{key}={value}')}" for key, value in carried.items()]
    text = _replace(text, "ExecStart=", [f"ExecStart={command}", *settings])
    if choices.on_failure:
        text = _replace(text, "OnFailure=", [f"OnFailure={choices.on_failure}"])
        text = _replace(text, "(# Fail until|Environment=MEMWARDEN_AWAIT_DELIVERY)", [])
    return text


def sandbox_text(config: Config, choices: Choices) -> str:
    metrics = choices.metrics_file or config.metrics_file
    writable = [config.state_dir, *([os.path.dirname(metrics)] if metrics else [])]
    return _replace(_template(SANDBOX), "ReadWritePaths=", [f"ReadWritePaths={_word('-' + path)}" for path in writable])


def trial_text(program: list[str]) -> str:
    """The guard's service with another command, and no alert."""
    text = _replace(_template("memwarden.service"), "ExecStart=", [f"ExecStart={_command(program)}"])
    return _replace(text, "OnFailure=", [])
