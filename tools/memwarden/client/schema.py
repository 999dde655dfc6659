"""Which settings files the client accepts. One value of the wrong kind makes it ignore the whole file.

It has hundreds of settings. These are the common ones, each seen to have that effect.
"""

from __future__ import annotations

import json

from memwarden.base.files import decode_saved
from memwarden.base.records import Json

_KINDS: dict[type, tuple[str, tuple[str, ...]]] = {
    str: ("text", ("apiKeyHelper", "autoMemoryDirectory", "language", "model", "outputStyle")),
    dict: ("an object", ("attribution", "enabledPlugins", "env", "permissions", "sandbox", "statusLine")),
    bool: (
        "true or false",
        (
            *("alwaysThinkingEnabled", "autoDreamEnabled", "autoMemoryEnabled", "disableAllHooks"),
            *("enableAllProjectMcpServers", "includeCoAuthoredBy", "respectGitignore", "spinnerTipsEnabled"),
        ),
    ),
}
_PERMISSION_LISTS = ("allow", "ask", "deny", "additionalDirectories")
_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions", "delegate")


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


def rejection(values: Json) -> str | None:
    """Why the client would ignore a file with these settings."""
    for kind, (wanted, keys) in _KINDS.items():
        for key in (key for key in keys if key in values and type(values[key]) is not kind):
            return f"{key} is not {wanted}"
    days, permissions = values.get("cleanupPeriodDays", 1), values.get("permissions", {})
    if type(days) not in (int, float) or days < 1 or days % 1:
        return "cleanupPeriodDays is not a whole number above 0"
    if permissions.get("defaultMode", "default") not in _MODES:
        return "permissions.defaultMode is no mode"
    for key in (key for key in _PERMISSION_LISTS if not isinstance(permissions.get(key, []), list)):
        return f"permissions.{key} is not a list"
    if "statusLine" in values and values["statusLine"].get("type") != "command":
        return 'statusLine lacks "type": "command"'
    if not all(isinstance(switch, (bool, list)) for switch in values.get("enabledPlugins", {}).values()):
        return "a value in enabledPlugins is not true or false"
    return None
