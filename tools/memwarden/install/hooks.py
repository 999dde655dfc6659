"""Put our hooks into the user's Claude Code settings, and take them out again.

The file is written as the client itself writes it: JSON with an indent of two. No value but ours changes.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import stat
from collections.abc import Collection, Iterator
from typing import NamedTuple

from memwarden.alerts.watchdog import HOOK_COMMAND
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import read_file, remove, write_atomic
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.paths import tilde
from memwarden.base.records import Json
from memwarden.base.state import private_directory
from memwarden.base.statefiles import HOOK_CONTAINERS
from memwarden.client.executable import release
from memwarden.client.plugin import FLAGS
from memwarden.install.systemd import launcher
from memwarden.session.payloads import EVENTS, MATCHER, TOOL_EVENTS

_KNOWS_STOP_FAILURE = (2, 1, 83)  # an older release may ignore the whole file for an event that it does not know


class UserSettings(NamedTuple):
    data: bytes | None  # None if there is no file
    values: Json


class InstalledHook(NamedTuple):
    event: str
    command: str


def hook_command(config: Config, chosen: Collection[str]) -> str:
    """Python exits 2 if its script is gone, and 2 would block the prompt: hence `|| true`."""
    words = [*launcher(), "hook", "--state-dir", config.state_dir, *(FLAGS[name] for name in FLAGS if name in chosen)]
    return f"{shlex.join(words)} 2>/dev/null || true"


def chosen_in(file: str) -> set[str] | None:
    """What the installed hooks have switched on; None if there are none."""
    words = [word for hook in installed_hooks(file) for word in hook.command.split()]
    return {name for name, flag in FLAGS.items() if flag in words} if words else None


def _parse(data: bytes) -> Json:
    values = json.loads(data.strip() or b"{}")
    if not isinstance(values, dict):
        raise ValueError("it is not a JSON object")
    hooks = values.get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in EVENTS):
        raise ValueError("its hooks are not an object of lists")
    return values


def read_settings(file: str) -> UserSettings:
    try:
        data = read_file(file)
        return UserSettings(data, _parse(data))
    except FileNotFoundError:
        return UserSettings(None, {})
    except (OSError, ValueError, RecursionError) as error:
        message = f"{tilde(file)} is left alone: {cause(error)}"
        raise Unusable(message, hint="make it a valid JSON object, then try again") from None


def _our_hooks(values: Json) -> Iterator[tuple[str, Json, Json]]:
    """Each hook of ours, after the event and the group that it stands in."""
    for event, groups in values.get("hooks", {}).items():
        for group in groups if isinstance(groups, list) else []:
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for hook in hooks if isinstance(hooks, list) else []:
                if isinstance(hook, dict) and re.search(HOOK_COMMAND + "$", str(hook.get("command"))):
                    yield event, group, hook


def installed_hooks(file: str) -> list[InstalledHook]:
    try:
        return [InstalledHook(event, hook["command"]) for event, _, hook in _our_hooks(read_settings(file).values)]
    except Unusable:
        return []


def _take_ours_out(values: Json, had: list[str]) -> None:
    """Remove our hooks, and each container that this leaves empty unless the user `had` it before."""
    for event, group, hook in list(_our_hooks(values)):
        group["hooks"].remove(hook)
        if not group["hooks"]:
            values["hooks"][event].remove(group)
        if not values["hooks"][event] and event not in had:
            del values["hooks"][event]
        if not values["hooks"] and "hooks" not in had:
            del values["hooks"]


def _save(file: str, old: bytes | None, values: Json) -> None:
    """Write behind a symlink, with the same mode, and only if the client has not written meanwhile."""
    if old is not None and _parse(old) == values:
        return
    path = os.path.realpath(file)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = 0o600 if old is None else stat.S_IMODE(os.stat(path).st_mode)
    # Half of a surrogate pair can be written only as the escape that it came from.
    data = json.dumps(values, indent=2, ensure_ascii=False).encode("utf-8", "backslashreplace") + b"\n"
    if not write_atomic(path, data, mode, only_if=lambda: read_settings(file).data == old):
        raise Unusable(f"{tilde(path)} changed just now", hint="try again")


def _containers_had(config: Config, file: str) -> list[str]:
    """Return the containers that the user's settings had before our hooks, which `uninstall` must leave."""
    files = read_json(HOOK_CONTAINERS.path(config.state_dir)).get("files", {})
    return list(files.get(file, ["file"]))


def _note_containers(config: Config, file: str, had: list[str] | None) -> None:
    path = HOOK_CONTAINERS.path(private_directory(config.state_dir))
    files = read_json(path).get("files", {}) | {file: had}
    write_json(path, {"files": {name: its for name, its in files.items() if its is not None}})


def install_hooks(config: Config, file: str, chosen: Collection[str], version: str | None) -> None:
    old, values = read_settings(file)
    if not any(_our_hooks(values)):
        had = ["file"] if old is not None else ["nothing"]
        _note_containers(config, file, had + (["hooks", *values["hooks"]] if "hooks" in values else []))
    _take_ours_out(values, _containers_had(config, file))
    hooks = {"hooks": [{"type": "command", "command": hook_command(config, chosen), "timeout": 20}]}
    is_old = version is not None and release(version) < _KNOWS_STOP_FAILURE
    for event in (event for event in EVENTS if not (is_old and event == "StopFailure")):
        group = {"matcher": MATCHER, **hooks} if event in TOOL_EVENTS else hooks
        values.setdefault("hooks", {}).setdefault(event, []).append(group)
    _save(file, old, values)


def uninstall_hooks(config: Config, file: str, dry_run: bool) -> bool:
    """Say whether there were any."""
    old, values = read_settings(file)
    if not any(_our_hooks(values)):
        return False
    if not dry_run:
        had = _containers_had(config, file)
        _take_ours_out(values, had)
        _save(file, old, values)
        if not values and "file" not in had:
            remove(os.path.realpath(file))
        _note_containers(config, file, None)
    return True
