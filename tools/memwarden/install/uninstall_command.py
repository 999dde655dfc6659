"""Undo `install`. The history stays.

memwarden uninstall --dry-run
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.paths import tilde
from memwarden.base.sync_state import load_sync_state
from memwarden.install.install import Uninstalled, uninstall
from memwarden.run import Run
from memwarden.terminal.commands import present
from memwarden.terminal.output import say

LENIENT = True


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="show what would be removed")
    parser.add_argument("--hooks", action="store_true", help="remove only the hooks")


def _say(result: Uninstalled, state_dir: str, only_hooks: bool) -> None:
    for what in result.removed:
        say(f"{'Would remove' if result.dry_run else 'Removed'} {what}")
    if result.crontab:
        say("If you added memwarden's line to your crontab, take it out with `crontab -e`.")
    say(f"The history stays in {tilde(state_dir)}." if result.removed else "Nothing is installed.")
    if result.removed and not only_hooks and (place := load_sync_state(state_dir).place):
        say(f"This machine's notes stay in {tilde(place)}. To take them out: memwarden sync --off --apply")


def main(run: Run, args: Namespace) -> int:
    result = uninstall(run, args.hooks, args.dry_run)
    present(args, result, lambda _: _say(result, run.config.state_dir, args.hooks))
    return 0
