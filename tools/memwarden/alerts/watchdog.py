"""The findings about the guard itself: its timer, its hooks and its alerts. They need no database."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from memwarden.base import findings, paths
from memwarden.base.config import Config
from memwarden.base.findings import Finding, Rule
from memwarden.base.jsonfile import read_json
from memwarden.base.statefiles import DELIVERIES, INSTALLED, TIMER_RUN, WEEKLY_RUN
from memwarden.base.times import DAY, ago
from memwarden.client.settings import Scope, Settings, hooks_blocked

_NEEDED_EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
HOOK_COMMAND = r" -I .*memwarden'? hook --state-dir .* \|\| true"


def timer_installed_at(config: Config) -> float | None:
    """A timer that was installed by hand has left only its unit."""
    unit = os.path.join(paths.xdg("CONFIG"), "systemd/user/memwarden.timer")
    by_hand = config.state_dir == paths.default_state_dir() and os.path.exists(unit)
    return read_json(INSTALLED.path(config.state_dir)).get("time") or (os.path.getmtime(unit) if by_hand else None)


def is_run_by_cron(config: Config) -> bool:
    return "cron" in read_json(INSTALLED.path(config.state_dir))


def timer_findings(config: Config) -> Iterator[Finding]:
    """If the timer is installed: that it has not succeeded for a day, or that its last run failed."""
    if not (installed := timer_installed_at(config)):
        return
    succeeded = read_json(TIMER_RUN.path(config.state_dir)).get("succeeded")
    if time.time() - (succeeded or installed) >= DAY:
        message = f"the timer last succeeded {ago(succeeded)}" if succeeded else "the timer has never succeeded"
        remedy = "see that `crontab -l` has memwarden's line, and that cron runs" if is_run_by_cron(config) else None
        yield findings.TIMER_SILENT.found(message, remedy=remedy)
    for unit, file in (("memwarden", TIMER_RUN), ("memwarden-weekly", WEEKLY_RUN)):
        if (last := read_json(file.path(config.state_dir))).get("outcome") == "error":
            message = f"the last run of {unit} failed: {last.get('message')}"
            yield findings.TIMER_FAILING.found(message, remedy=last.get("hint"))


def missing_programs(rule: Rule, commands: Iterable[list[str]]) -> Iterator[Finding]:
    """Each command starts with the interpreter, a flag and our package."""
    for path in dict.fromkeys(path for words in commands for path in words[:3:2]):
        if not os.path.exists(path):
            part = rule.name.partition("-")[0]
            yield rule.found(f"{paths.tilde(path)} is missing, so the {part} cannot run", target=path)
        elif paths.is_in_the_plugin_cache(path):
            yield rule.found(f"{paths.tilde(path)} goes when the plugin is updated", target=path)


def _hook_commands(settings: Settings) -> dict[str, str]:
    """Those that `install` wrote, by event."""
    events = settings.user.values.get("hooks")
    commands: dict[str, str] = {}
    for event, groups in events.items() if isinstance(events, dict) else ():
        with suppress(TypeError, KeyError, AttributeError):  # the client ignores those too
            its = (str(hook.get("command")) for group in groups for hook in group["hooks"])
            commands.update((event, command) for command in its if re.search(HOOK_COMMAND, command))
    return commands


def _words_of(command: str) -> list[str]:
    if "'" not in command:
        return command.split()
    import shlex  # most paths need no quotes

    return shlex.split(command)


def hook_findings(settings: Settings, scopes: list[Scope]) -> Iterator[Finding]:
    commands = _hook_commands(settings)
    yield from missing_programs(findings.HOOKS_BROKEN, map(_words_of, set(commands.values())))
    if commands and (missing := [event for event in _NEEDED_EVENTS if event not in commands]):
        yield findings.HOOKS_BROKEN.found(f"there is no hook for {missing[0]}", target=missing[0])
    yield from _blocked_hooks(settings, scopes, is_installed=bool(commands))


def alert_findings(config: Config) -> Iterator[Finding]:
    saved = read_json(DELIVERIES.path(config.state_dir))
    if saved.get("owed"):
        yield findings.ALERT_UNDELIVERED.found("an alert has not been delivered yet")
    command = config.alert_command
    program = os.path.expanduser(command.split()[0]) if command and command[0] not in "'\"" else ""
    if program and not (paths.which(program) or os.access(program, os.X_OK)):
        yield findings.ALERT_BROKEN.found(f"the alert command {program} cannot be run")
    elif saved.get("unheard") == command:
        remedy = f"set [alert] command in {paths.tilde(paths.config_file())}, then: memwarden alert --test"
        yield findings.ALERT_BROKEN.found("the last test of the alerts reached nobody", remedy=remedy)


def _blocked_hooks(settings: Settings, scopes: list[Scope], is_installed: bool) -> Iterator[Finding]:
    """A finding if we have hooks, in the user's settings or by the plugin, and a setting keeps them from running."""
    if not hooks_blocked(settings, scopes):
        return
    from memwarden.client.plugin import plugin_options

    has_plugin = plugin_options([scope.values for scope in scopes], settings.user.values) is not None
    if (is_installed or has_plugin) and (blocked := hooks_blocked(settings, scopes, of_a_plugin=not is_installed)):
        setting, file = blocked
        yield findings.HOOKS_BLOCKED.found(
            f"the hooks do not run, because of {setting} in {paths.tilde(file)}", file=file
        )


def not_running(config: Config) -> list[Finding]:
    """What a person who looks should know, and the timer cannot tell them."""
    return [*timer_findings(config), *alert_findings(config)]


def take_up_environment(config: Config) -> None:
    """That which `install` saw, if it gave out a crontab line."""
    os.environ.update(read_json(INSTALLED.path(config.state_dir)).get("cron", {}).get("environment", {}))
