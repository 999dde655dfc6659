"""What the user has switched on, by `install` or in the plugin. Idle hooks import this, so it stays light."""

from __future__ import annotations

import json
import os

from memwarden.base.files import read_file
from memwarden.base.paths import home
from memwarden.client.plugin import FLAGS, plugin_options, value_at
from memwarden.client.variables import CONFIG_FOLDER

_INSTALLED = " hook --state-dir "


class HookOptions:
    def __init__(self, chosen: set[str], *, is_the_plugin: bool) -> None:
        self.recall, self.protect, self.fit_tracked, self.ask = (name in chosen for name in FLAGS)
        self.is_the_plugin = is_the_plugin


def _settings(file: str) -> object:
    try:
        return json.loads(read_file(file))
    except (OSError, ValueError):
        return None


def _has_a_hook_that_runs(settings: object, event: str) -> bool:
    groups = value_at(settings, "hooks", event)
    hooks = (value_at(group, "hooks") for group in (groups if isinstance(groups, list) else ()))
    commands = (str(value_at(hook, "command")) for its in hooks if isinstance(its, list) for hook in its)
    if not (ours := next((each for each in commands if _INSTALLED in each and "memwarden" in each), None)):
        return False
    import shlex

    python, _, package, *_ = shlex.split(ours)
    return os.path.exists(python) and os.path.exists(f"{package}/__main__.py")


def hook_options(words: list[str], event: str) -> HookOptions | None:
    """With both, the hook that `install` wrote does all that either has chosen, and the plugin's gets None."""
    users = _settings(f"{os.environ.get(CONFIG_FOLDER) or f'{home()}/.claude'}/settings.json")
    if (is_the_plugin := "--plugin" in words) and _has_a_hook_that_runs(users, event):
        return None
    project = os.environ.get("CLAUDE_PROJECT_DIR")
    local = [_settings(f"{project}/.claude/{name}.json") for name in ("settings.local", "settings") if project]
    chosen = {name for name, flag in FLAGS.items() if flag in words} | (plugin_options(local, users) or set())
    chosen |= {
        name for name in FLAGS if os.environ.get(f"CLAUDE_PLUGIN_OPTION_{name.upper()}") == "true" and is_the_plugin
    }
    return HookOptions(chosen, is_the_plugin=is_the_plugin)
