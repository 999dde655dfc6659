"""The client's own settings, as far as they bear on memory."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from memwarden.base import findings
from memwarden.base.errors import cause
from memwarden.base.files import decode_saved, names_in, read_file
from memwarden.base.findings import Finding
from memwarden.base.paths import home, tilde, within
from memwarden.base.records import Json
from memwarden.client import variables
from memwarden.client.homes import ClientHome

_MANAGED = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
_LARGEST = 128 << 20  # global configs of tens of megabytes are common


class Scope(NamedTuple):
    file: str
    values: Json
    repository: bool = False  # it came with a checkout, so it may be a stranger's


class Dream(NamedTuple):
    """The switches of consolidation: the user's setting, and the server's flag as the client has cached it."""

    setting: bool | None
    enabled: bool | None
    available: bool | None

    @property
    def is_on(self) -> bool:
        wanted = self.enabled if self.setting is None else self.setting
        return bool(wanted and (self.enabled or self.available))


class GlobalConfig(NamedTuple):
    projects: list[str]
    dream: Dream


def project_settings_files(project: str) -> list[str]:
    return [f"{project}/.claude/settings.local.json", f"{project}/.claude/settings.json"]


def managed_files() -> list[str]:
    """The administrator's settings that exist, strongest first. They apply whatever HOME is."""
    folder = f"{_MANAGED}/managed-settings.d"
    files = [f"{folder}/{name}" for name in reversed(names_in(folder)) if name.endswith(".json")]
    files += [f"{_MANAGED}/managed-settings.json", "/Library/Managed Preferences/com.anthropic.claudecode.plist"]
    closed = [path for path in (_MANAGED, folder) if os.path.isdir(path) and not os.access(path, os.R_OK | os.X_OK)]
    return [file for file in files if os.path.lexists(file)] + closed


def parse_settings(data: bytes) -> Json:
    """Settings as an object, or a ValueError that quotes none of them: they may hold secrets."""
    try:
        values = json.loads(decode_saved(data).strip() or "{}")
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON at line {error.lineno}, column {error.colno}") from None
    except (RecursionError, ValueError):
        raise ValueError("it is not valid JSON") from None
    if not isinstance(values, dict):
        raise ValueError("it is not a JSON object")
    return values


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def is_path(value: object) -> bool:
    """Whether a value from JSON is an absolute path that the system could take."""
    if not isinstance(value, str) or value[:1] != "/" or "\0" in value:
        return False
    try:
        return value.isascii() or bool(os.fsencode(value))
    except UnicodeEncodeError:
        return False


class Settings:
    """Reads each settings file once, and collects a finding for each that cannot be read."""

    def __init__(self, home: ClientHome) -> None:
        self.home = home
        self.problems: list[Finding] = []
        managed = [file for file in managed_files() if file.endswith(".json")]
        self._managed = [Scope(file, self._read(file)) for file in [*managed, f"{home.folder}/remote-settings.json"]]
        self._user = Scope(home.user_settings, self._read(home.user_settings))
        self._projects: dict[str, list[Scope]] = {}

    def _read(self, file: str) -> Json:
        try:
            return parse_settings(read_file(file, _LARGEST))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError) as error:
            message = f"{tilde(file)} cannot be read: {cause(error)}"
            self.problems.append(findings.SETTINGS_UNREADABLE.found(message, file=file))
            return {}

    def scopes(self, project: str | None = None) -> list[Scope]:
        """The scopes that apply in `project`, strongest first."""
        if project and project not in self._projects:
            files = project_settings_files(project) if os.access(f"{project}/.claude", os.F_OK) else []
            self._projects[project] = [Scope(f, self._read(f), True) for f in files if f != self._user.file]
        return [*self._managed, *self._projects.get(project or "", ()), self._user]

    def global_config(self) -> GlobalConfig:
        """The file holds secrets, so nothing but this leaves here."""
        legacy = f"{self.home.folder}/.config.json"
        values = self._read(legacy if os.path.exists(legacy) else self.home.global_config)
        flag = _object(_object(values.get("cachedGrowthBookFeatures")).get("tengu_onyx_plover"))
        scope = strongest(self.scopes(), "autoDreamEnabled")
        switches = (scope and scope.values["autoDreamEnabled"], flag.get("enabled"), flag.get("available"))
        projects = [path.rstrip("/") or "/" for path in _object(values.get("projects")) if is_path(path)]
        return GlobalConfig(projects, Dream(*(value if isinstance(value, bool) else None for value in switches)))


def strongest(scopes: Sequence[Scope], key: str) -> Scope | None:
    return next((scope for scope in scopes if scope.values.get(key) is not None), None)


def memory_directory(scope: Scope) -> str | None:
    """The scope's `autoMemoryDirectory`, if the client would accept it."""
    value = scope.values.get("autoMemoryDirectory")
    if isinstance(value, str) and value.startswith("~/"):
        value = os.path.normpath(os.path.join(home(), value[2:].lstrip("/")))
        if value == home() or not within(value, home()):
            return None
    return os.path.normpath(str(value)) if is_path(value) and len(os.path.normpath(str(value))) > 2 else None


def _variable(scopes: Sequence[Scope], name: str) -> tuple[str, str]:
    for scope in scopes:
        if (value := _object(scope.values.get("env")).get(name)) is not None:
            return str(value).strip().lower(), scope.file
    return os.environ.get(name, "").strip().lower(), "the environment"


def switched_off(scopes: Sequence[Scope]) -> tuple[str, str] | None:
    """The switch that keeps the index from loading, and where it is set."""
    for name in (variables.NO_INSTRUCTIONS, variables.NO_MEMORY):
        value, where = _variable(scopes, name)
        if value in ("1", "true", "yes", "on"):
            return name, where
    if value in ("0", "false", "no", "off"):  # this forces memory on, whatever the setting says
        return None
    scope = strongest(scopes, "autoMemoryEnabled")
    return ("autoMemoryEnabled", scope.file) if scope and scope.values["autoMemoryEnabled"] is False else None
