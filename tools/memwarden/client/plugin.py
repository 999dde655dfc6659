"""What the client's settings say of our plugin. Idle hooks import this, so it imports nothing."""

from __future__ import annotations

PLUGIN = "memwarden@memwarden"
FLAGS = {"recall": "--recall", "protect": "--protect", "fit_tracked": "--fit-tracked"}  # by the plugin's name for it


def value_at(values: object, *keys: str) -> object:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def plugin_options(stronger: list[object], users: object) -> set[str] | None:
    """None unless the plugin is enabled. Any settings can do that, but only the user's own hold its options."""
    said = (value_at(settings, "enabledPlugins", PLUGIN) for settings in (*stronger, users))
    if next((each for each in said if each is not None), False) is not True:
        return None
    return {name for name in FLAGS if value_at(users, "pluginConfigs", PLUGIN, "options", name) in (True, "true")}
