"""The timer for sync. It has units of its own, so that the guard's keep their sandbox."""

from __future__ import annotations

import os

from memwarden.base.config import Config
from memwarden.base.remotes import without_credentials
from memwarden.base.sync_state import load_sync_state, save_sync_state
from memwarden.install.lasting_copy import put_lasting_copy
from memwarden.install.systemd import SYNC_UNITS, put_units, run_unit, take_units, unit_directory

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_FOR_GIT = ("SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_CONFIG_GLOBAL", "GIT_SSL_CAINFO", "SSL_CERT_FILE")
_BY_HOOKS = "From now on the hooks exchange as a session starts and after a turn"


def _ways_to_the_place() -> dict[str, str]:
    """A unit gets the environment of the user manager, and not the shell's. No credential is written into it."""
    values = {name: os.environ.get(name, "") for name in (*_FOR_GIT, *_PROXIES, *map(str.upper, _PROXIES))}
    is_plain = {name: value == without_credentials(value) for name, value in values.items()}
    has_a_user = {name: "@" in value and name.lower() in _PROXIES for name, value in values.items()}
    return {name: value for name, value in values.items() if value and is_plain[name] and not has_a_user[name]}


def start_timer(config: Config, is_over_ssh: bool) -> str:
    """Start it where there is a user manager, and run it once. Return what will exchange from now on."""
    if not (directory := unit_directory()):
        return f"{_BY_HOOKS}. There is no systemd user manager, so no timer does."
    put_lasting_copy()
    put_units(directory, SYNC_UNITS, config, variables := _ways_to_the_place())
    before = load_sync_state(config.state_dir)
    run_unit(SYNC_UNITS[0])
    after = load_sync_state(config.state_dir)
    if after.succeeded == before.succeeded:
        save_sync_state(config.state_dir, after._replace(failing_since=None, failure=None))
        why = after.failure or "see `journalctl --user -u memwarden-sync.service`"
        return f"{_BY_HOOKS}. The timer will not reach the place, though this shell does: {why}."
    if is_over_ssh and os.path.basename(variables.get("SSH_AUTH_SOCK", "")).startswith("agent."):
        return (
            f"{_BY_HOOKS}, and a timer every half hour. The timer uses this shell's ssh agent, so it will not reach"
            " the place once that has ended. Then run this command again, from a shell with an agent that lasts."
        )
    return f"{_BY_HOOKS}, and a timer every half hour."


def stop_timer() -> None:
    take_units(SYNC_UNITS)
