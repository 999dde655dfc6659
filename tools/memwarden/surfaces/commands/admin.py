"""Look after the state directory.

stats    counts and bytes
verify   hashes, references and drift from the files; exit 1 on damage
compact  thin out old versions, then reclaim the space
rebuild  make all that is derived anew; set a damaged database aside and salvage it
recover  finish or undo a plan that was interrupted
weekly   what the weekly timer runs

memwarden admin compact --dry-run
"""

from argparse import ArgumentParser, Namespace

from memwarden.admin.rebuild import rebuild
from memwarden.admin.retention import compact
from memwarden.admin.verify import stats, verify
from memwarden.admin.weekly import weekly
from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.jsonfile import Json
from memwarden.base.paths import tilde
from memwarden.base.words import count
from memwarden.history.access import open_history
from memwarden.history.executor import recover
from memwarden.surfaces.terminal import say, say_json


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("stats", "verify", "compact", "rebuild", "recover", "weekly"))
    parser.add_argument("--dry-run", action="store_true", help="for compact and rebuild: change nothing")


def _recover(config: Config) -> Json:
    with open_history(config) as state:
        said = recover(state, config)
        return {"schema": 1, "recovered": said, "ok": not state.row("SELECT 1 FROM plans WHERE event IS NOT NULL")}


def _lines(action: str, result: Json) -> list[str]:
    lines = [f"damaged: {what}" for what in result.get("damage", ())]
    if action == "stats":
        return [
            f"{key.replace('_', ' '):18} {value:{',' if isinstance(value, int) else ''}}"
            for key, value in list(result.items())[1:]
        ]
    if action == "recover":
        return result["recovered"] or ["No plan was interrupted."]
    if action == "rebuild" and result["dry_run"]:
        return [
            *lines,
            "Would set the database aside and salvage it." if lines else "Would rebuild the caches and diffs.",
        ]
    if action == "rebuild":
        lines += [f"Set the damaged database aside as {tilde(result['set_aside'])}."] if result["set_aside"] else []
        return [*lines, f"Rebuilt, with {count(result['events'], 'event')} and {count(result['copies'], 'copy')}."]
    if "ok" in result:
        lines.append("The history is whole." if result["ok"] else "Run `memwarden admin rebuild`.")
        lines += [f"changed since the last snapshot: {tilde(d['store'])}/{d['file']}" for d in result["drift"][:20]]
    if "thinned_copies" in result:
        verb = "Would thin out" if result["dry_run"] else "Thinned out"
        lines.append(
            f"{verb} {count(result['thinned_copies'], 'copy')}; the database has {result['bytes_after']:,} bytes."
        )
    return lines + [f"Proposal {number} waits for review." for number in result.get("proposals", ())]


def run(args: Namespace, config: Config) -> int:
    if args.action in ("compact", "rebuild"):
        result = (compact if args.action == "compact" else rebuild)(config, args.dry_run)
    elif args.dry_run:
        raise Usage(f"`admin {args.action}` has no --dry-run", hint="it goes with compact and rebuild")
    else:
        result = {"stats": stats, "verify": verify, "recover": _recover, "weekly": weekly}[args.action](config)
    if args.json:
        say_json(result)
    else:
        for line in _lines(args.action, result):
            say(line)
    return int(not result.get("ok", True))
