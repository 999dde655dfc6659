"""Find dangling links, unreachable notes, duplicates, secrets and stranded stores. Only errors exit 1.

With paths, lint just the stores at or below them, and record nothing.

  memwarden lint --store . --disable old-note
"""

from argparse import ArgumentParser, Namespace
from itertools import groupby

from memwarden.base.findings import Finding
from memwarden.base.paths import tilde
from memwarden.base.words import count
from memwarden.lint.lint import Linted, lint, lint_paths
from memwarden.report.github import say_annotations
from memwarden.run import Run
from memwarden.terminal.commands import format_flag, present, store_flag
from memwarden.terminal.output import say

_STYLES = {"error": "alert", "warning": "warn", "info": "dim"}
_MOST = 10  # findings of one rule in one store


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a store, an index file, or a folder to search")
    store_flag(parser, "every store")
    parser.add_argument("--disable", action="append", default=[], metavar="RULE", help="switch rules off")
    parser.add_argument("--all", action="store_true", help="list every finding, information and stale paths too")
    parser.add_argument("--strict", action="store_true", help="exit 1 on warnings too")
    format_flag(parser)


def _say_rule(findings: list[Finding], everything: bool) -> None:
    shown = findings if everything else findings[:_MOST]
    for finding, following in zip(shown, [*shown[1:], None]):
        place = f"{finding.file}:{finding.line or 1}  " if finding.file else ""
        say(
            (_STYLES[finding.severity], f"  {finding.severity:8}"),
            place,
            finding.message,
            ("dim", f"  [{finding.rule}]"),
        )
        if not following and len(findings) > len(shown):
            say(f"{'':10}and {len(findings) - len(shown):,} more")
        if not following or following.remedy != finding.remedy:
            say(("dim", f"{'':10}fix: "), finding.remedy)


def _say(result: Linted, args: Namespace) -> None:
    counts, labels = result.counts._asdict(), {store.path: store.label for store in result.stores}
    verdict = ", ".join(count(counts[severity], severity) for severity in ("error", "warning") if counts[severity])
    aside = f" · {counts['info']:,} for information, which --all lists" if counts["info"] and not args.all else ""
    verdict = verdict or ("No errors or warnings" if counts["info"] else "No problems")
    say(("bold", f"{verdict} in {count(len(labels), 'store')}"), ("dim", aside))
    shown = [finding for finding in result.findings if args.all or finding.severity != "info"]
    if args.format == "github":
        say_annotations(shown)
        return
    for store, findings in groupby(shown, lambda finding: finding.store or ""):
        say()
        if store:
            say(("bold", labels.get(store, tilde(store))))
        for _, alike in groupby(findings, lambda finding: finding.rule):
            _say_rule(list(alike), args.all)


def main(run: Run, args: Namespace) -> int:
    disabled = [rule for rules in args.disable for rule in rules.split(",")]
    if args.paths:  # this records nothing, so it takes no lock
        only = run.find_and_snapshot_if_named(args.store)
        result = lint_paths(run, [*args.paths, only.path] if only else args.paths, disabled)
    else:
        run.find_limits()  # may run the client, so do it before locking
        with run.locked():
            result = lint(run, run.find_and_snapshot_if_named(args.store), disabled, asks_git=args.all)
    present(args, result, lambda result: _say(result, args))
    return int(bool(result.counts.error or (args.strict and result.counts.warning)))
