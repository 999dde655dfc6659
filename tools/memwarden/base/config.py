"""The user's settings from config.ini, with the command line's overrides."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Optional

from memwarden.base import findings, paths
from memwarden.base.errors import Usage, cause
from memwarden.base.files import read_file
from memwarden.base.findings import Finding
from memwarden.base.policy import Policy
from memwarden.base.words import suggestion


class Config(NamedTuple):
    state_dir: str
    client: Optional[str] = None
    client_required: bool = False  # it was named on the command line, so its absence is a mistake
    client_version: Optional[str] = None
    probe: Optional[bool] = None  # None: only on Linux
    probe_timeout: int = 45
    lines: Optional[int] = None
    units: Optional[int] = None
    policy: Policy = Policy()
    sensitivity: str = "normal"
    extra: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    sync_exclude: tuple[str, ...] = ()
    alert_command: str = ""
    alert_timeout: int = 20
    desktop: bool = True
    metrics_file: Optional[str] = None
    keep_days: int = 90
    disabled_rules: tuple[str, ...] = ()
    old_days: int = 180
    recall_budget: int = 4000
    problems: tuple[Finding, ...] = ()
    is_impersonal: bool = False  # the user's config was passed over
    copy_of: Optional[str] = None  # the real state directory, if `state_dir` is a throwaway copy


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _number(text: str, most: int = 10**9) -> int:
    digits = _unquoted(text).rstrip("% ")
    if not re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,_][0-9]{3}){1,3}", digits):
        raise ValueError("a whole number")
    number = int(re.sub("[,_]", "", digits))
    if not 1 <= number <= most:
        raise ValueError(f"a number from 1 to {most:,}")
    return number


def _switch(text: str) -> bool:
    word = _unquoted(text).lower()
    if word not in ("yes", "on", "true", "1", "no", "off", "false", "0"):
        raise ValueError("yes or no")
    return word in ("yes", "on", "true", "1")


def _sensitivity(text: str) -> str:
    if (word := _unquoted(text).lower()) not in ("low", "normal", "high"):
        raise ValueError("low, normal or high")
    return word


def _path(text: str) -> str:
    path = os.path.expanduser(_unquoted(text))
    if not os.path.isabs(path) or "\0" in path:
        raise ValueError("a path that starts with / or ~/")
    return os.path.normpath(path)


def _paths(text: str) -> tuple[str, ...]:
    return tuple(_path(line.strip()) for line in re.split(r"\n|,(?= *[/~])", text) if line.strip())


# "section.key": the field of Config or of its Policy, and how to read it
SETTINGS: dict[str, tuple[str, Callable[[str], object]]] = {
    "client.path": ("client", _path),
    "client.probe": ("probe", _switch),
    "client.probe_timeout": ("probe_timeout", lambda text: _number(text, 240)),
    "limits.lines": ("lines", _number),
    "limits.units": ("units", _number),
    "check.warn": ("warn", lambda text: _number(text, 100)),
    "check.alert": ("alert", lambda text: _number(text, 100)),
    "check.sensitivity": ("sensitivity", _sensitivity),
    "stores.extra": ("extra", _paths),
    "stores.ignore": ("ignore", _paths),
    "sync.exclude": ("sync_exclude", _paths),
    "alert.command": ("alert_command", str),
    "alert.timeout": ("alert_timeout", lambda text: _number(text, 60)),
    "alert.desktop": ("desktop", _switch),
    "metrics.file": ("metrics_file", _path),
    "history.keep_days": ("keep_days", _number),
    "lint.disable": ("disabled_rules", lambda text: tuple(re.findall(r"[\w-]+", text.lower()))),
    "lint.old_days": ("old_days", _number),
    "recall.budget": ("recall_budget", lambda text: _number(text, 8000)),
}


def _without_comment(line: str) -> str:
    for match in re.finditer(r"""'[^']*'|"[^"]*"|((?:^|\s)[#;])""", line):
        if match[1]:
            return line[: match.start()].strip()
    return line.strip()


def entries(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each setting's line, name and value lines. Unlike configparser, an indented `key = value` is still a key."""
    section = ""
    value: Optional[list[str]] = None
    for number, raw in enumerate(text.splitlines(), 1):
        line = _without_comment(raw)
        if line.startswith("[") and line.endswith("]"):
            section, value = line[1:-1].strip().lower(), None
        elif pair := re.fullmatch(r"([A-Za-z][\w-]*)\s*(?:=|:(?!//))(.*)", line):
            value = [pair[2].strip()]
            yield number, f"{section}.{pair[1].lower().replace('-', '_')}", value
        elif line and value is not None and raw[0].isspace():
            value.append(line)
        elif line:
            yield number, "", []


def default_config(state_dir: Optional[str] = None) -> Config:
    return Config(os.path.abspath(state_dir or paths.default_state_dir()))


def load_config(state_dir: Optional[str] = None, *, lenient: bool = False) -> Config:
    """Read the settings. A bad value is an error unless `lenient`; an unknown name is only ever a finding."""
    path = paths.config_file()
    fields: dict[str, Any] = {}
    problems: list[Finding] = []

    def complain(line: Optional[int], message: str, hint: str, fatal: bool = True) -> None:
        message = f"{paths.tilde(path)}{f', line {line}' if line else ''}: {message}"
        if fatal and not lenient:
            raise Usage(message, hint)
        problems.append(findings.CONFIG.found(message, file=path, line=line, remedy=hint))

    try:
        text = read_file(path).decode("utf-8-sig", "replace")
    except OSError as error:
        text = ""
        if not isinstance(error, (FileNotFoundError, NotADirectoryError)):
            complain(None, cause(error), "make it a readable file, or remove it")
    if "\0" in text:
        complain(None, "it is not UTF-8 text", "save it as UTF-8")
        text = ""
    for line, name, value in list(entries(text)):
        if not name:
            complain(line, "neither a [section] nor a setting", "write settings as `key = value`")
        elif name not in SETTINGS:
            complain(line, f"{name.lstrip('.')} is no setting and is ignored", suggestion(name, list(SETTINGS)), False)
        elif written := "\n".join(value).strip():
            field, read = SETTINGS[name]
            try:
                parsed = read(written)
            except ValueError as error:
                complain(line, f"{name} is {written!r}", f"it must be {error}")
            else:
                fields[field] = fields.get(field, ()) + parsed if isinstance(parsed, tuple) else parsed
    thresholds = {name: fields.pop(name) for name in Policy._fields if name in fields}
    policy = Policy(**thresholds)
    if "warn" in thresholds and policy.warn > policy.alert:
        complain(None, "check.warn is above check.alert", "lower warn, or raise alert")
    return default_config(state_dir)._replace(policy=policy, problems=tuple(problems), **fields)
