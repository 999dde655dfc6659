"""The administrator's settings. They apply whatever HOME is, and the client obeys just one source of them."""

from __future__ import annotations

import os
import pwd
import sys

from memwarden.base.files import names_in, read_file
from memwarden.base.records import Json
from memwarden.client.schema import parse_settings

_PREFERENCES, _PLIST = "/Library/Managed Preferences", "com.anthropic.claudecode.plist"
_ON_WINDOWS = "/mnt/c/Program Files/ClaudeCode"  # as WSL sees it
_NO_POLICY = {"$schema", "wslInheritsWindowsSettings", "managedSourcesBehavior"}


def _folder() -> str:
    return "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


def _files_in(folder: str) -> list[str]:
    """Strongest first. Hidden drop-ins are ignored."""
    names = (name for name in names_in(f"{folder}/managed-settings.d") if name.endswith(".json") and name[0] != ".")
    return [
        *(f"{folder}/managed-settings.d/{name}" for name in sorted(names, reverse=True)),
        f"{folder}/managed-settings.json",
    ]


def read_managed(file: str) -> Json:
    """An OSError or a ValueError if it is there and cannot be read."""
    if not file.endswith(".plist"):
        return parse_settings(read_file(file))
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        return dict(plistlib.loads(read_file(file)))
    except (ExpatError, TypeError, ValueError):
        raise ValueError("it is not a valid property list") from None


def has_policy(values: Json) -> bool:
    return bool(values.keys() - _NO_POLICY)


def _inherited_from_windows() -> list[str]:
    try:
        is_inherited = read_managed(f"{_ON_WINDOWS}/managed-settings.json").get("wslInheritsWindowsSettings")
    except (OSError, ValueError):
        return []
    return _files_in(_ON_WINDOWS) if is_inherited else []


def managed_sources() -> list[list[str]]:
    """The files of each source on this machine, be they there or not; the strongest first."""
    if sys.platform != "darwin":
        return [_inherited_from_windows(), _files_in(_folder())]
    user = pwd.getpwuid(os.geteuid()).pw_name
    return [[f"{_PREFERENCES}/{user}/{_PLIST}"], [f"{_PREFERENCES}/{_PLIST}"], _files_in(_folder())]


def policy_in_force() -> str | None:
    """A file or a folder that holds a policy, or that may and cannot be read."""
    for file in (file for source in managed_sources() for file in source):
        try:
            if has_policy(read_managed(file)):
                return file
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError):
            return file
    drop_ins = f"{_folder()}/managed-settings.d"
    return drop_ins if os.path.isdir(drop_ins) and not os.access(drop_ins, os.R_OK | os.X_OK) else None
