"""Put our hooks into the user's Claude Code settings, and take them out again."""

import os
import re
import shlex
import stat
from collections.abc import Iterator

from memwarden.base import jsonedit
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode, encode, is_utf16, read_file, remove, write_atomic
from memwarden.base.jsonfile import Json, read_json, write_json
from memwarden.base.paths import tilde
from memwarden.base.state import private_directory
from memwarden.client.settings import parse_settings, user_settings_file
from memwarden.surfaces.hook import EVENTS
from memwarden.surfaces.units import launcher

_OURS = r" -I .*memwarden'? hook --state-dir .* \|\| true$"
_BEFORE = "hooks.json"  # the empty containers that the user had, which `uninstall` must leave


def hook_command(config: Config, recall: bool) -> str:
    """Python exits 2 if its script is gone, and 2 would block the prompt: hence `|| true`."""
    words = [*launcher(), "hook", "--state-dir", config.state_dir, *(["--recall"] if recall else [])]
    return f"{shlex.join(words)} 2>/dev/null || true"


def _hooks(text: str) -> Json:
    hooks = parse_settings(encode(text)).get("hooks", {})
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in EVENTS):
        raise ValueError("its hooks are not an object of lists")
    return hooks


def read_settings() -> str | None:
    try:
        if is_utf16(data := read_file(user_settings_file())):
            raise ValueError("it is saved as UTF-16")
        _hooks(decode(data))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise Unusable(
            f"{tilde(user_settings_file())} is left alone: {cause(error)}", hint="mend it, then try again"
        ) from None
    return decode(data)


def _ours(text: str) -> Iterator[tuple[str, int, int, str]]:
    for event, groups in _hooks(text).items():
        for group, entry in enumerate(groups if isinstance(groups, list) else []):
            hooks = entry.get("hooks") if isinstance(entry, dict) else None
            for at, hook in enumerate(hooks if isinstance(hooks, list) else []):
                if isinstance(hook, dict) and re.search(_OURS, str(hook.get("command"))):
                    yield event, group, at, hook["command"]


def installed_commands() -> list[str]:
    try:
        return [command for *_, command in _ours(read_settings() or "{}")]
    except Unusable:
        return []


def _without_ours(text: str, had: list[str]) -> str:
    for event, group, at, _ in reversed(list(_ours(text))):
        hooks = _hooks(text)
        path: list[str | int] = ["hooks", event, group, "hooks", at]
        if len(hooks[event][group]["hooks"]) == 1:
            path = path[:3]
            if len(hooks[event]) == 1 and event not in had:
                path = path[:2] if len(hooks) > 1 or "hooks" in had else path[:1]
        text = jsonedit.delete(text, path)
    return text


def _save(old: str | None, new: str) -> None:
    """Write behind a symlink, and only if the client has not written meanwhile."""
    path = os.path.realpath(user_settings_file())
    os.makedirs(os.path.dirname(path), exist_ok=True)
    mode = 0o600 if old is None else stat.S_IMODE(os.stat(path).st_mode)
    if new != old and not write_atomic(path, encode(new), mode, only_if=lambda: read_settings() == old):
        raise Unusable(f"{tilde(path)} changed just now", hint="try again")


def install_hooks(config: Config, recall: bool) -> None:
    old, record = read_settings(), os.path.join(private_directory(config.state_dir), _BEFORE)
    text = old if old and old.strip("\ufeff \t\r\n") else "{}\n"
    if not any(_ours(text)):
        had = [
            *(["file"] if old is not None else []),
            *({"hooks"} & parse_settings(encode(text)).keys()),
            *_hooks(text),
        ]
        write_json(record, {"had": had})
    text = _without_ours(text, read_json(record).get("had", []))
    if "hooks" not in parse_settings(encode(text)):
        text = jsonedit.insert(text, [], "hooks", {})
    entry = {"hooks": [{"type": "command", "command": hook_command(config, recall), "timeout": 20}]}
    for event in EVENTS:
        exists = event in _hooks(text)
        text = (
            jsonedit.insert(text, ["hooks", event], None, entry)
            if exists
            else jsonedit.insert(text, ["hooks"], event, [entry])
        )
    _save(old, text)


def uninstall_hooks(config: Config, dry_run: bool) -> bool:
    """Say whether there were any."""
    old, record = read_settings(), os.path.join(config.state_dir, _BEFORE)
    if not old or not any(_ours(old)):
        return False
    if not dry_run:
        had = read_json(record).get("had", ["file"])
        _save(old, new := _without_ours(old, had))
        if "file" not in had and new.strip() == "{}":
            remove(os.path.realpath(user_settings_file()))
        remove(record)
    return True
