"""The client's own settings, as far as they bear on memory."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Optional

from memwarden.base import findings
from memwarden.base.errors import cause
from memwarden.base.files import read_file
from memwarden.base.findings import Finding
from memwarden.base.paths import home, tilde, within
from memwarden.base.records import Json
from memwarden.client import variables
from memwarden.client.homes import ClientHome
from memwarden.client.managed import has_policy, managed_sources, read_managed
from memwarden.client.schema import parse_settings, rejection

RECALLS_BY_FILE, HAS_MEMORY_TOOLS = "tengu_moth_copse", "tengu_linen_orbit"
MOST_RECALLED = 200  # the newest notes, among which it then chooses
_TRUE = ("1", "true", "yes", "on")
_LARGEST = 128 << 20  # global configs of tens of megabytes are common


class Scope(NamedTuple):
    file: str
    values: Json
    project: Optional[str] = None  # the folder whose file it is. It came with a checkout, so it may be a stranger's


class Dream(NamedTuple):
    """The switches of consolidation: the user's setting, and the server's flag as the client has cached it."""

    setting: Optional[bool]
    enabled: Optional[bool]
    available: Optional[bool]

    @property
    def is_on(self) -> bool:
        wanted = self.enabled if self.setting is None else self.setting
        return bool(wanted and (self.enabled or self.available))


class GlobalConfig(NamedTuple):
    """The file holds secrets, so nothing but this is kept of it."""

    projects: list[str]
    flag: Json
    env: Scope
    switched_on: frozenset[str] = frozenset()  # those of the two flags below that are
    ignored_keys: tuple[str, ...] = ()  # settings for memory, which have no effect in this file


class Switch(NamedTuple):
    name: str
    where: str  # a file, or the environment


def local_settings(project: str) -> str:
    return f"{project}/.claude/settings.local.json"


def project_settings_files(project: str) -> list[str]:
    return [local_settings(project), f"{project}/.claude/settings.json"]


def has_client_folder(project: str) -> bool:
    return os.access(f"{project}/.claude", os.F_OK)


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def is_path(value: object) -> bool:
    """Whether a value from JSON is an absolute path that the system could take."""
    if not isinstance(value, str) or not value.startswith("/") or "\0" in value:
        return False
    try:
        return value.isascii() or bool(os.fsencode(value))
    except UnicodeEncodeError:
        return False


def _variable(scopes: Sequence[Scope], name: str) -> Optional[tuple[str, str]]:
    """Its value in the strongest `env` that has it, and that one's file."""
    for scope in scopes:
        if (value := _object(scope.values.get("env")).get(name)) is not None:
            return str(value), scope.file
    return None


def _read_own(file: str) -> Json:
    return parse_settings(read_file(file, _LARGEST))


class Settings:
    """Reads each settings file once, and collects a finding for each that the client cannot use.

    `env` in the managed, the user's or the global settings may move the client's home. A hook has those variables
    already, so it need not read the global config, which can be large.
    """

    def __init__(self, named: ClientHome, *, in_a_hook: bool = False) -> None:
        self.named = self.home = named
        self.problems: list[Finding] = []
        self.rejected: list[Scope] = []
        self.moved_by: Optional[str] = None  # the variable that moves the home, and where it is set
        self._projects: dict[str, list[Scope]] = {}
        self.managed, self.user = self._managed_scopes(), self._scope(named.user_settings)
        self._move_home([*self.managed, self.user, *([] if in_a_hook else [self.global_config.env])])
        if self.home.folder != named.folder:
            self.user = self._scope(self.home.user_settings)

    def _read(self, file: str, read: Callable[[str], Json] = _read_own) -> Json:
        try:
            return read(file)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError) as error:
            message = f"{tilde(file)} cannot be read: {cause(error)}"
            self.problems.append(findings.SETTINGS_UNREADABLE.found(message, file=file))
            return {}

    def _scope(self, file: str, project: Optional[str] = None) -> Scope:
        scope = Scope(file, self._read(file), project)
        if not (why := scope.values and rejection(scope.values)):
            return scope
        message = f"Claude Code ignores all of {tilde(file)}, because {why}"
        self.problems.append(findings.SETTINGS_UNREADABLE.found(message, file=file, remedy="mend that value"))
        self.rejected.append(scope)
        return scope._replace(values={})

    def _managed_scopes(self) -> list[Scope]:
        """The server's come first. The first source with a policy in it stands alone, unless it says otherwise."""
        scopes: list[Scope] = []
        for files in [[f"{self.named.folder}/remote-settings.json"], *managed_sources()]:
            scopes += [Scope(file, values) for file in files if has_policy(values := self._read(file, read_managed))]
            if scopes and scopes[0].values.get("managedSourcesBehavior") != "merge":
                break
        return scopes

    def _move_home(self, scopes: list[Scope]) -> None:
        for name in variables.PATHS:
            value, file = _variable(scopes, name) or ("", "")
            path = value if name == variables.FORCED_STORE else os.path.expanduser(value.replace("\0", ""))
            if is_path(path) and (moved := self.home.with_variable(name, path)) != self.home:
                self.home, self.moved_by = moved, f"{name} in {tilde(file)}"

    @cached_property
    def global_config(self) -> GlobalConfig:
        legacy = f"{self.named.folder}/.config.json"
        values = self._read(file := legacy if os.path.exists(legacy) else self.named.global_config)
        flags = _object(values.get("cachedGrowthBookFeatures"))
        switched_on = frozenset(name for name in (RECALLS_BY_FILE, HAS_MEMORY_TOOLS) if flags.get(name) is True)
        ignored = tuple(key for key in ("autoMemoryDirectory",) if values.get(key))
        projects = [path.rstrip("/") or "/" for path in _object(values.get("projects")) if is_path(path)]
        env = {
            name: value
            for name, value in _object(values.get("env")).items()
            if name in (*variables.PATHS, *variables.NO_FLAGS)
        }
        return GlobalConfig(
            projects, _object(flags.get("tengu_onyx_plover")), Scope(file, {"env": env}), switched_on, ignored
        )

    def has_flag(self, flag: str, project: Optional[str] = None) -> bool:
        """The client ignores the flags that it has cached if its telemetry is off."""
        if flag not in self.global_config.switched_on:
            return False
        scopes = [*self.scopes(project), self.global_config.env]
        values = ((_variable(scopes, name) or (os.environ.get(name, ""),))[0] for name in variables.NO_FLAGS)
        return not any(value.strip().lower() in _TRUE for value in values)

    @property
    def dream(self) -> Dream:
        scope, flag = strongest(self.scopes(), "autoDreamEnabled"), self.global_config.flag
        switches = (scope and scope.values["autoDreamEnabled"], flag.get("enabled"), flag.get("available"))
        return Dream(*(value if isinstance(value, bool) else None for value in switches))

    def of_project(self, project: str) -> list[Scope]:
        """Its local and its shared file."""
        if project not in self._projects:
            files = project_settings_files(project) if has_client_folder(project) else []
            self._projects[project] = [self._scope(file, project) for file in files if file != self.user.file]
        return self._projects[project]

    def scopes(self, start: Optional[str] = None, checkout: Optional[str] = None) -> list[Scope]:
        """Those of a session that starts there, strongest first. Of its main `checkout` only the local file counts."""
        above = self.of_project(checkout)[:1] if checkout and checkout != start else []
        return [*self.managed, *above, *(self.of_project(start) if start else ()), self.user]


def strongest(scopes: Sequence[Scope], key: str) -> Optional[Scope]:
    return next((scope for scope in scopes if scope.values.get(key) is not None), None)


def memory_directory(scope: Scope) -> Optional[str]:
    """The scope's `autoMemoryDirectory`, if the client would accept it."""
    value = scope.values.get("autoMemoryDirectory")
    if isinstance(value, str) and value.startswith("~/"):
        value = os.path.normpath(os.path.join(home(), value[2:].lstrip("/")))
        if value == home() or not within(value, home()):
            return None
    return os.path.normpath(str(value)) if is_path(value) and len(os.path.normpath(str(value))) > 2 else None


def switched_off(scopes: Sequence[Scope]) -> Optional[Switch]:
    """The switch that keeps the index from loading."""
    for name in (variables.NO_INSTRUCTIONS, variables.NO_MEMORY):
        value, where = _variable(scopes, name) or (os.environ.get(name, ""), "the environment")
        if value.strip().lower() in _TRUE:
            return Switch(name, where)
    if value.strip().lower() in ("0", "false", "no", "off"):  # this forces memory on, whatever the setting says
        return None
    scope = strongest(scopes, "autoMemoryEnabled")
    return Switch("autoMemoryEnabled", scope.file) if scope and scope.values["autoMemoryEnabled"] is False else None


def hooks_blocked(settings: Settings, scopes: Sequence[Scope], *, of_a_plugin: bool = False) -> Optional[Switch]:
    """The setting that keeps the user's hooks from running."""
    if (scope := strongest(scopes, "disableAllHooks")) and scope.values["disableAllHooks"] is True:
        return Switch("disableAllHooks", scope.file)
    if (scope := strongest(settings.managed, key := "allowManagedHooksOnly")) and scope.values[key] is True:
        return Switch(key, scope.file)
    if (scope := strongest(settings.managed, key := "strictPluginOnlyCustomization")) and not of_a_plugin:
        covered = scope.values[key]
        return (
            Switch(key, scope.file) if covered is True or (isinstance(covered, list) and "hooks" in covered) else None
        )
    return None
