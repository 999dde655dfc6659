"""`install` and `uninstall`: the timers, or a crontab line in their place, and the hooks."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memwarden.alerts.last_run import GUARD, last_run
from memwarden.alerts.watchdog import is_run_by_cron
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, Usage
from memwarden.base.paths import tilde, working_directory
from memwarden.base.statefiles import CHECKED, DATABASE
from memwarden.check.check import check
from memwarden.client.plugin import FLAGS
from memwarden.client.settings import hooks_blocked
from memwarden.install.cron import cron_flags, cron_line, prepare_for_cron
from memwarden.install.hooks import chosen_in, hook_command, install_hooks, read_settings, uninstall_hooks
from memwarden.install.lasting_copy import put_lasting_copy, remove_lasting_copy
from memwarden.install.systemd import (
    InstallOptions,
    default_unit_directory,
    install_timers,
    installed_flags,
    lingers,
    put_spare_copy,
    sandbox_text,
    spare_copy,
    uninstall_timers,
    unit_directory,
    unit_files,
)
from memwarden.memory.session_store import session_scopes
from memwarden.report import phrases
from memwarden.run import Run


class Request(NamedTuple):
    """None, or a switch that is left out, keeps what was chosen before. An empty text drops it."""

    hooks: bool | None
    switches: dict[str, bool]
    on_failure: str | None
    metrics_file: str | None
    drops_client: bool
    dry_run: bool


class Uninstalled(NamedTuple):
    removed: list[str]
    dry_run: bool
    crontab: bool  # a crontab line was given out, which only its owner can remove


def _hooks(run: Run, chosen: set[str], dry_run: bool) -> Iterator[str]:
    file = run.home.user_settings
    read_settings(file)  # a dry run refuses the same files
    if not dry_run:
        install_hooks(run.config, file, chosen, run.limits.version)
    recall, protect = ("with" if name in chosen else "without" for name in ("recall", "protect"))
    switches = f"{recall} recall, {protect} protection" + (", asking before each write" if "ask" in chosen else "")
    yield f"{'Would put' if dry_run else 'Put'} hooks {switches}, in {tilde(file)}. They run:"
    yield hook_command(run.config, chosen)
    if blocked := hooks_blocked(run.settings, session_scopes(working_directory(), run.settings)):
        yield f"Warning: they will not run, because of {blocked.name} in {tilde(blocked.where)}."
    yield from (f"Warning: {problem.message}." for problem in run.settings.problems if problem.file == file)


def _preview(config: Config, directory: str, options: InstallOptions) -> Iterator[str]:
    for path, text in unit_files(directory, config, options).items():
        yield f"Would write {tilde(path)}:\n\n{text}"
    yield f"Would try this drop-in, and add it if it takes effect:\n\n{sandbox_text(config, options)}"
    yield "Would enable the timers and run the first check."


def _first_check(config: Config, started: float) -> Iterator[str]:
    last = last_run(config)
    if last.time < started or not last.report or not (limits := last.report.limits):
        yield f"The first check failed. See: journalctl --user -u {GUARD}"
        return
    found = "found something that needs you: run `memwarden check`" if last.outcome == "finding" else "raised no alert"
    yield f"The first check {found}. {phrases.limits_phrase(limits)}."
    if not limits.known:
        yield f"{phrases.sentence(phrases.without_limits(limits))}, because the limits are unknown: {limits.reason}."


def _without_systemd(run: Run, options: InstallOptions, has_hooks: bool, dry_run: bool) -> Iterator[str]:
    meanwhile = "The hooks start a check when one is due. For days without a session, this" if has_hooks else "This"
    yield f"No systemd user manager answers here, so there is no timer. {meanwhile} crontab line does its job:"
    yield cron_line(run.config, options)
    if dry_run:
        return
    prepare_for_cron(run.config, options)
    if not has_hooks:
        raise Unusable("no timer was installed", hint="add the line above with `crontab -e`")
    limits = run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        check(run)
    yield f"The first snapshot is taken. {phrases.limits_phrase(limits)}."


def _with_earlier_options(run: Run, request: Request) -> InstallOptions:
    """They are read from the installed units. The client's flags go into the run's config."""
    earlier, config = installed_flags() or cron_flags(run.config), run.config
    if not (request.drops_client or config.client_required or config.client_version):
        client = earlier.get("--client") if os.path.isfile(earlier.get("--client", "")) else None
        config = config._replace(client=client, client_required=True) if client else config
        run.config = config._replace(client_version=earlier.get("--client-version"))
    on_failure = earlier.get("--on-failure") if request.on_failure is None else request.on_failure
    metrics_file = earlier.get("--metrics-file") if request.metrics_file is None else request.metrics_file
    return InstallOptions(on_failure or None, metrics_file or None)


def _chosen_for_hooks(run: Run, request: Request) -> set[str] | None:
    """None if there are to be no hooks."""
    earlier = chosen_in(run.home.user_settings)
    if request.hooks or (request.hooks is None and earlier is not None):
        return {name for name in FLAGS if request.switches.get(name, name in (earlier or ()))}
    if wanted := [FLAGS[name] for name, is_on in request.switches.items() if is_on]:
        raise Usage(f"{wanted[0]} works through the hooks", hint=f"use --hooks {wanted[0]}")
    return None


def install(run: Run, request: Request) -> Iterator[str]:
    """Install or upgrade, saying each thing as it is done."""
    options, chosen = _with_earlier_options(run, request), _chosen_for_hooks(run, request)
    config, started, dry_run = run.config, time.time(), request.dry_run
    if config.client_version or (config.client_required and not os.path.isfile(config.client or "")):
        Run(config, records=False).limits_by(None)  # a mistake in these flags should show now, not in six hours
    is_the_first = not dry_run and not os.path.exists(CHECKED.path(config.state_dir))
    if not dry_run:
        put_lasting_copy()
        with run.locked():
            run.remember_home()
    if (metrics := options.metrics_file or config.metrics_file) and not metrics.endswith(".prom"):
        yield f"Warning: node_exporter reads only files that end in .prom, and {tilde(metrics)} does not."
    if chosen is not None:
        yield from _hooks(run, chosen, dry_run)
    elif request.hooks is False and uninstall_hooks(config, run.home.user_settings, dry_run):
        yield f"{'Would take' if dry_run else 'Took'} the hooks out of {tilde(run.home.user_settings)}."
    directory = unit_directory()
    if dry_run:
        yield from _preview(config, directory or default_unit_directory(), options)
    if not directory:
        yield from _without_systemd(run, options, chosen is not None, dry_run)
    elif not dry_run:
        yield from install_timers(directory, config, options)
        yield from _first_check(config, started)
        if not lingers():
            yield "Lingering is off, so the timer runs only while you are logged in. See: loginctl enable-linger"
    if is_the_first:
        yield phrases.BACKFILL


def follow_the_plugin() -> None:
    """After an update, bring what was installed from the plugin up to date, or it could not read newer state."""
    put_lasting_copy()
    if os.path.exists(spare_copy()):
        put_spare_copy()


def uninstall(run: Run, only_hooks: bool, dry_run: bool) -> Uninstalled:
    by_cron = not only_hooks and is_run_by_cron(run.config)
    removed = [] if only_hooks else [tilde(path) for path in uninstall_timers(run.config, dry_run)]
    files = [run.home.user_settings]
    if not only_hooks and os.path.exists(DATABASE.path(run.config.state_dir)):
        with suppress(Unusable), run.locked():
            files += [settings.home.user_settings for settings in run.all_settings]
    for file in dict.fromkeys(files):
        if uninstall_hooks(run.config, file, dry_run):
            removed.append(f"the hooks in {tilde(file)}")
    if not only_hooks and not dry_run and not by_cron:
        remove_lasting_copy()
    return Uninstalled(removed, dry_run, by_cron)
