"""Undo `install`. The history stays.

memwarden uninstall --dry-run
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.config import Config
from memwarden.base.paths import tilde
from memwarden.client.settings import user_settings_file
from memwarden.surfaces.hooksettings import uninstall_hooks
from memwarden.surfaces.terminal import say, say_json
from memwarden.surfaces.timers import uninstall_timers

LENIENT = True


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show what would be removed")
    parser.add_argument("--hooks", action="store_true", help="remove only the hooks")


def run(args: Namespace, config: Config) -> int:
    removed = [] if args.hooks else [tilde(path) for path in uninstall_timers(config, args.dry_run)]
    if uninstall_hooks(config, args.dry_run):
        removed.append(f"the hooks in {tilde(user_settings_file())}")
    if args.json:
        say_json({"schema": 1, "removed": removed, "dry_run": args.dry_run})
        return 0
    for what in removed:
        say(f"{'Would remove' if args.dry_run else 'Removed'} {what}")
    say(f"The history stays in {tilde(config.state_dir)}." if removed else "Nothing is installed.")
    return 0
