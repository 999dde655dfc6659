"""`install` and `uninstall`: the timers, or a crontab line in their place, and the hooks."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import Unusable
from memwarden.base.paths import tilde, working_directory
from memwarden.base.statefiles import DATABASE
from memwarden.client.settings import hooks_blocked
from memwarden.guard import phrases
from memwarden.guard.check import check
from memwarden.memory.resolving import session_scopes
from memwarden.run import Run
from memwarden.unattended import hooksettings, runs, timers, units
from memwarden.unattended.cron import cron_line, prepare_for_cron


class Request(NamedTuple):
    choices: units.Choices
    hooks: bool
    recall: bool
    dry_run: bool


class Uninstalled(NamedTuple):
    removed: list[str]
    dry_run: bool


def _hooks(run: Run, recall: bool, dry_run: bool) -> Iterator[str]:
    file = run.home.user_settings
    hooksettings.read_settings(file)  # a dry run refuses the same files
    if not dry_run:
        hooksettings.install_hooks(run.config, file, recall)
    verb = "Would put" if dry_run else "Put"
    yield f"{verb} hooks {'with' if recall else 'without'} recall in {tilde(file)}. They run:"
    yield hooksettings.hook_command(run.config, recall)
    if blocked := hooks_blocked(run.settings, session_scopes(working_directory(), run.settings)):
        yield f"Warning: they will not run, because of {blocked[0]} in {tilde(blocked[1])}."
    yield from (f"Warning: {problem.message}." for problem in run.settings.problems if problem.file == file)


def _preview(config: Config, directory: str, choices: units.Choices) -> Iterator[str]:
    for path, text in timers.unit_files(directory, config, choices).items():
        yield f"Would write {tilde(path)}:\n\n{text}"
    yield f"Would try this drop-in, and add it if it takes effect:\n\n{units.sandbox_text(config, choices)}"
    yield "Would enable the timers and run the first check."


def _first_check(config: Config, started: float) -> Iterator[str]:
    last = runs.last_run(config)
    if last.time < started or not last.report or not (limits := last.report.limits):
        yield f"The first check failed. See: journalctl --user -u {runs.GUARD}"
        return
    found = "found something that needs you: run `memwarden check`" if last.outcome == "finding" else "raised no alert"
    yield f"The first check {found}. {phrases.limits_phrase(limits)}."
    if not limits.known:
        yield f"Size alerts are off, because the limits are unknown: {limits.reason}."


def _without_systemd(run: Run, request: Request, has_hooks: bool) -> Iterator[str]:
    yield "No systemd user manager answers here, so there is no timer. This crontab line does its job:"
    yield cron_line(run.config, request.choices)
    if request.dry_run:
        return
    prepare_for_cron(run.config)
    if not has_hooks:
        raise Unusable("no timer was installed", hint="add the line above with `crontab -e`")
    limits = check(run).limits
    run.release()
    yield f"The first snapshot is taken. {phrases.limits_phrase(limits)}."


def install(run: Run, request: Request) -> Iterator[str]:
    """Install or upgrade, saying each thing as it is done."""
    config, started = run.config, time.time()
    if config.client_version or (config.client_required and not os.path.isfile(config.client or "")):
        Run(config, records=False).limits_by(None)  # a mistake in these flags should show now, not in six hours
    directory, installed = timers.unit_directory(), list(hooksettings.installed_hooks(run.home.user_settings).values())
    if not request.dry_run:
        with run:
            run.remember_home()
    if (metrics := request.choices.metrics_file or config.metrics_file) and not metrics.endswith(".prom"):
        yield f"Warning: node_exporter reads only files that end in .prom, and {tilde(metrics)} does not."
    if has_hooks := request.hooks or bool(installed):
        yield from _hooks(run, request.recall if request.hooks else " --recall " in installed[0], request.dry_run)
    if request.dry_run:
        yield from _preview(config, directory or timers.default_unit_directory(), request.choices)
    if not directory:
        yield from _without_systemd(run, request, has_hooks)
    elif not request.dry_run:
        yield from timers.install_timers(directory, config, request.choices)
        yield from _first_check(config, started)
        if not timers.lingers():
            yield "Lingering is off, so the timer runs only while you are logged in. See: loginctl enable-linger"


def uninstall(run: Run, only_hooks: bool, dry_run: bool) -> Uninstalled:
    removed = [] if only_hooks else [tilde(path) for path in timers.uninstall_timers(run.config, dry_run)]
    files = [run.home.user_settings]
    if not only_hooks and os.path.exists(DATABASE.path(run.config.state_dir)):
        with suppress(Unusable), run:
            files += [settings.home.user_settings for settings in run.all_settings]
    for file in dict.fromkeys(files):
        if hooksettings.uninstall_hooks(run.config, file, dry_run):
            removed.append(f"the hooks in {tilde(file)}")
    return Uninstalled(removed, dry_run)
