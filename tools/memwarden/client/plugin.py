"""What the client's settings say of our plugin. Idle hooks import this, so it imports nothing."""

from __future__ import annotations

_PREFIX = "memwarden@"  # the name of a marketplace follows
# Each flag is under the plugin's name for it.
FLAGS = {"recall": "--recall", "protect": "--protect", "fit_tracked": "--fit-tracked", "ask": "--ask"}


def value_at(values: object, *keys: str) -> object:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def plugin_options(stronger: list[object], users: object) -> set[str] | None:
    """None unless the plugin is enabled. Any settings can do that, but only the user's own hold its options."""
    switches: dict[str, object] = {}
    for settings in (users, *reversed(stronger)):
        if isinstance(enabled := value_at(settings, "enabledPlugins"), dict):
            switches |= {
                name: is_on for name, is_on in enabled.items() if name.startswith(_PREFIX) and is_on is not None
            }
    if not (plugins := [name for name, is_on in switches.items() if is_on is True]):
        return None
    options = [value_at(users, "pluginConfigs", plugin, "options") for plugin in plugins]
    return {name for name in FLAGS for its in options if value_at(its, name) in (True, "true")}
