"""Find dangling links, unreachable notes, duplicates, secrets and stranded stores. Only errors exit 1.

With paths, lint just those stores and record nothing.

  memwarden lint --store . --disable old-note
"""

from argparse import ArgumentParser, Namespace
from itertools import groupby

from memwarden.base.config import Config
from memwarden.base.jsonfile import Json
from memwarden.base.words import count
from memwarden.guard.phrases import store_label
from memwarden.surfaces.flags import store_flag
from memwarden.surfaces.terminal import say, say_json
from memwarden.upkeep.lint import lint

_STYLES = {"error": "alert", "warning": "warn", "info": "dim"}
_MOST = 10  # findings of one rule in one store


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a store or an index file")
    store_flag(parser, "every store")
    parser.add_argument("--disable", action="append", default=[], metavar="RULE", help="switch rules off")
    parser.add_argument("--all", action="store_true", help="list every finding, information too")


def _say_rule(findings: list[Json], everything: bool) -> None:
    shown = findings if everything else findings[:_MOST]
    for finding, following in zip(shown, [*shown[1:], None], strict=True):
        place = f"{finding['file']}:{finding['line'] or 1}  " if finding["file"] else ""
        say(
            (_STYLES[finding["severity"]], f"  {finding['severity']:8}"),
            place,
            finding["message"],
            ("dim", f"  [{finding['rule']}]"),
        )
        if not following and len(findings) > len(shown):
            say(f"{'':10}and {len(findings) - len(shown):,} more")
        if not following or following["remedy"] != finding["remedy"]:
            say(("dim", f"{'':10}fix: "), finding["remedy"])


def run(args: Namespace, config: Config) -> int:
    result = lint(config, args.store, args.paths, [rule for rules in args.disable for rule in rules.split(",")])
    counts = result["counts"]
    if args.json:
        say_json(result)
        return int(bool(counts["error"]))
    labels = {store["path"]: store_label(store) for store in result["stores"]}
    verdict = ", ".join(count(counts[severity], severity) for severity in ("error", "warning") if counts[severity])
    aside = f" · {counts['info']:,} for information, which --all lists" if counts["info"] and not args.all else ""
    say(("bold", f"{verdict or 'No problems'} in {count(len(labels), 'store')}"), ("dim", aside))
    shown = [finding for finding in result["findings"] if args.all or finding["severity"] != "info"]
    for store, findings in groupby(shown, lambda finding: finding["store"]):
        say()
        say(("bold", labels[store]))
        for _, alike in groupby(findings, lambda finding: finding["rule"]):
            _say_rule(list(alike), args.all)
    return int(bool(counts["error"]))
