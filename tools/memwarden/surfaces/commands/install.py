"""Run the guard every 6 hours from a systemd user timer. Run it again to upgrade.

memwarden install --hooks --dry-run
memwarden install --on-failure notify@%N.service
"""

import os
import re
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from memwarden.base.config import Config
from memwarden.base.errors import Unusable, Usage
from memwarden.base.paths import tilde
from memwarden.client.limits import find_limits
from memwarden.client.settings import user_settings_file
from memwarden.guard import phrases, runs
from memwarden.guard.check import check
from memwarden.surfaces import hooksettings, timers, units
from memwarden.surfaces.terminal import say_json, say_text


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show what would be written, and change nothing")
    parser.add_argument("--on-failure", metavar="UNIT", help="start this unit in place of memwarden's alert unit")
    parser.add_argument(
        "--metrics-file", metavar="FILE", type=os.path.abspath, help="have the timer write metrics there"
    )
    parser.add_argument("--hooks", action="store_true", help="also add hooks to Claude Code's user settings")
    parser.add_argument("--recall", action="store_true", help="with --hooks: add relevant notes to each prompt")


def _first_check(config: Config, started: float) -> Iterator[str]:
    run = runs.last_run(config)
    if run.get("time", 0) < started or "report" not in run:
        yield f"The first check failed. See: journalctl --user -u {runs.GUARD}"
        return
    found = (
        "found something that needs you: run `memwarden check`" if run["outcome"] == "finding" else "raised no alert"
    )
    yield f"The first check {found}. {phrases.limits_phrase(run['report'])}."
    if run["report"]["limits"]["assumed"]:
        yield f"Size alerts are off, because the limits are unknown: {run['report']['limits']['reason']}."


def _install(args: Namespace, config: Config) -> Iterator[str]:
    choices, started = units.Choices(args.on_failure, args.metrics_file), time.time()
    directory = timers.unit_directory()
    present = hooksettings.installed_commands()
    if args.hooks or present:
        recall = args.recall if args.hooks else " --recall " in present[0]
        hooksettings.read_settings()
        if not args.dry_run:
            hooksettings.install_hooks(config, recall)
        verb, file = "Would put" if args.dry_run else "Put", tilde(user_settings_file())
        yield f"{verb} hooks {'with' if recall else 'without'} recall in {file}. They run:"
        yield hooksettings.hook_command(config, recall)
    if args.dry_run:
        for path, text in timers.unit_files(directory or timers.default_unit_directory(), config, choices).items():
            yield f"Would write {tilde(path)}:\n\n{text}"
        yield f"Would try this drop-in, and add it if it takes effect:\n\n{units.sandbox_text(config, choices)}"
        yield "Would enable the timers and run the first check."
    if not directory:
        yield "No systemd user manager answers here, so there is no timer. This crontab line does its job:"
        yield timers.cron_line(config, choices)
        if not args.dry_run and not (args.hooks or present):
            raise Unusable("nothing was installed", hint="add the line above with `crontab -e`")
        if not args.dry_run:
            yield f"The first snapshot is taken. {phrases.limits_phrase(check(config))}."
    elif not args.dry_run:
        yield from timers.install_timers(directory, config, choices)
        yield from _first_check(config, started)
        if not timers.lingers():
            yield "Lingering is off, so the timer runs only while you are logged in. See: loginctl enable-linger"


def run(args: Namespace, config: Config) -> int:
    if args.recall and not args.hooks:
        raise Usage("recall works through the hooks", hint="use --hooks --recall")
    if args.on_failure and not re.fullmatch(r"[\w:.@%\\-]+", args.on_failure, re.ASCII):
        raise Usage(f"{args.on_failure!r} is not a unit's name", hint="write it like notify@%N.service")
    if args.on_failure and not args.on_failure.endswith((".service", ".target")):
        args.on_failure += ".service"
    if config.client_version or (config.client_required and not os.path.isfile(config.client or "")):
        find_limits(config, save=False)  # a mistake in these flags should show now, not in six hours
    if args.json:
        say_json({"schema": 1, "done": list(_install(args, config))})
    else:
        for line in _install(args, config):
            say_text(line)
    return 0
