"""Look after the state directory.

stats      counts and bytes
verify     hashes, references and drift from the files; exit 1 on damage
compact    thin out old versions, reclaim the space, and renew the backup
rebuild    make all that is derived anew; mend a damaged or missing database from the backup
recover    finish or undo a plan or a purge that was interrupted
folders    the client's config folders that are guarded; --forget drops one
weekly     what the weekly timer runs
scheduled  what cron runs: the check, its alert, and the weekly work when that is due

memwarden admin compact --dry-run
"""

from argparse import ArgumentParser, Namespace

from memwarden.admin.scheduled import Alerted, Weekly, run_on_schedule, weekly
from memwarden.admin.state import Compacted, Folders, Stats, Verified, compact, folders, forget_folder, stats, verify
from memwarden.base.errors import Usage
from memwarden.base.paths import tilde
from memwarden.base.times import local
from memwarden.base.words import count
from memwarden.check.out_of_reach import in_words
from memwarden.history.maintenance import Rebuilt, Replaced, rebuild
from memwarden.plans.apply import Recovered, recover_all
from memwarden.run import Run
from memwarden.terminal.commands import present
from memwarden.terminal.output import say, say_text


def flags(parser: ArgumentParser) -> None:
    actions = ("stats", "verify", "compact", "rebuild", "recover", "folders", "weekly", "scheduled")
    parser.add_argument("action", choices=actions)
    parser.add_argument("--dry-run", action="store_true", help="for compact and rebuild: change nothing")
    parser.add_argument("--forget", metavar="DIR", help="for folders: stop guarding this one; its history stays")
    parser.add_argument("--metrics-file", metavar="FILE", help="for scheduled: write metrics there")
    parser.add_argument("--for-hooks", action="store_true", help="for scheduled: a hook has started it, and not cron")


def _say_folders(result: Folders) -> None:
    if result.forgotten:
        say(f"Forgot {tilde(result.forgotten)}. A check, a hook or a timer that was installed under it brings it back.")
    for folder in result.folders:
        say(
            ("bold", tilde(folder.path)),
            f"  {count(folder.stores, 'store')}",
            "  (this shell's)" if folder.current else "",
        )


def _say_stats(result: Stats) -> None:
    for name, value in result.to_json().items():
        say(f"{name.replace('_', ' '):18} {value:{',' if isinstance(value, int) else ''}}")


def _say_verified(result: Verified) -> None:
    for what in result.damage:
        say(f"damaged: {what}")
    say("Run `memwarden admin rebuild`." if result.damage else "The history is whole.")
    for store, file in result.drift[:20]:
        say(f"changed since the last snapshot: {tilde(store)}/{file}")


def _say_compacted(result: Compacted) -> None:
    verb = "Would thin out" if result.dry_run else "Thinned out"
    say(f"{verb} {count(result.thinned_copies, 'copy')}; the database has {result.bytes_after:,} bytes.")


def _say_replaced(replaced: Replaced) -> None:
    if replaced.set_aside:
        say(f"Set the damaged database aside as {tilde(replaced.set_aside)}.")
    if replaced.backup_time:
        say(f"Used the backup of {local(replaced.backup_time)}. What was recorded since then may be missing.")
    else:
        say("There was no backup to use, so any part of history may be missing.")


def _say_rebuilt(result: Rebuilt) -> None:
    for what in result.damage:
        say(f"damaged: {what}")
    if result.replaced:
        _say_replaced(result.replaced)
    if result.totals:
        say(f"Rebuilt, with {count(result.totals.events, 'event')} and {count(result.totals.copies, 'copy')}.")
    elif result.damage:
        say("Would set aside what is damaged, and rebuild from the backup and what can still be read.")
    else:
        say("Would rebuild the caches and diffs.")


def _say_recovered(result: Recovered) -> None:
    for line in result.recovered or ["No plan was interrupted."]:
        say(line)


def _say_weekly(result: Weekly) -> None:
    _say_verified(result.verified)
    if result.compacted:
        _say_compacted(result.compacted)
    for number in result.proposals:
        say(f"Proposal {number} waits for review.")
    for finding in result.stale_paths:
        say(f"{tilde(finding.store or '')}/{finding.file}:{finding.line}: {finding.message}")
    for finding in result.out_of_reach:
        say(f"{in_words(finding)}. Fix: {finding.remedy}")


def _say_alerted(result: Alerted) -> None:
    """Cron mails it."""
    for alert, _ in result.alerts:
        if alert:
            say_text(alert.message)


def main(run: Run, args: Namespace) -> int:
    if args.dry_run and args.action not in ("compact", "rebuild"):
        raise Usage(f"`admin {args.action}` has no --dry-run", hint="it goes with compact and rebuild")
    if args.forget and args.action != "folders":
        raise Usage(f"`admin {args.action}` has no --forget", hint="it goes with folders")
    if args.action == "verify":
        present(args, verified := verify(run), _say_verified)
        return int(bool(verified.damage))
    if args.action == "recover":
        with run.locked():
            recovered = recover_all(run)
        present(args, recovered, _say_recovered)
        return int(not recovered.ok)
    if args.action == "weekly":
        present(args, done := weekly(run), _say_weekly)
        return int(done.alerts)
    if args.action == "folders":
        with run.locked():
            guarded = forget_folder(run, args.forget) if args.forget else folders(run)
        present(args, guarded, _say_folders)
    elif args.action == "scheduled":
        present(args, run_on_schedule(run.config, args.metrics_file, by_cron=not args.for_hooks), _say_alerted)
    elif args.action == "stats":
        with run.locked():
            counted = stats(run)
        present(args, counted, _say_stats)
    elif args.action == "compact":
        with run.locked():
            compacted = compact(run, args.dry_run)
        present(args, compacted, _say_compacted)
    else:
        present(args, rebuild(run.config.state_dir, args.dry_run), _say_rebuilt)
    return 0
