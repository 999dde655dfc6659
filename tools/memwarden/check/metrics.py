"""A report as Prometheus text."""

import os
import pwd
from collections.abc import Iterable

from memwarden.alerts.last_run import WEEKLY, last_run
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import write_atomic
from memwarden.base.findings import HISTORY_DAMAGED, SEVERITIES
from memwarden.base.words import printable
from memwarden.history.records import ALERTING
from memwarden.report.records import URGENCY, Report

Samples = Iterable[tuple[dict[str, str], float]]


def _user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def _label(value: str) -> str:
    return printable(value, keep="\n").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def metrics_text(report: Report, config: Config, succeeded: float = 0) -> str:
    """Every sample names its user, so that the files of several users can share one collector."""
    lines, user = [], _user()

    def gauge(name: str, meaning: str, samples: Samples) -> None:
        lines.extend([f"# HELP memwarden_{name} {meaning}", f"# TYPE memwarden_{name} gauge"])
        for labels, value in samples:
            pairs = ",".join(f'{key}="{_label(text)}"' for key, text in ({"user": user} | labels).items())
            lines.append(f"memwarden_{name}{{{pairs}}} {value}")

    indexes = [
        ({"store": entry.store.path, "project": entry.store.project or ""}, entry.fill, entry.measure)
        for entry in report.stores
        if entry.measure and not entry.merged_into
    ]
    meaning = "The index's share of the limit that it is closest to."
    gauge("index_fill_ratio", meaning, ((labels, fill) for labels, fill, _ in indexes))
    meaning = "Lines of the index that the client does not load."
    gauge("index_cut_lines", meaning, ((labels, measure.cut_lines) for labels, _, measure in indexes))
    meaning = "Lines of the index, as the client counts them."
    gauge("index_lines", meaning, ((labels, measure.lines) for labels, _, measure in indexes))
    meaning = "Size of the index in UTF-16 code units."
    gauge("index_utf16_units", meaning, ((labels, measure.units) for labels, _, measure in indexes))
    statuses, kinds = [entry.status for entry in report.stores], [event.kind for event in report.unreviewed]
    gauge("stores", "Stores that hold something.", (({"status": s}, statuses.count(s)) for s in URGENCY))
    gauge(
        "unreviewed_events",
        "Events that wait for `memwarden review`.",
        (({"kind": k}, kinds.count(k)) for k in ALERTING),
    )
    severities = [finding.severity for finding in report.findings]
    meaning = "Findings that are about the guard itself, or about a store that cannot be seen."
    gauge("findings", meaning, (({"severity": s}, severities.count(s)) for s in SEVERITIES[:2]))
    weekly = last_run(config, WEEKLY)
    found = {finding.rule for finding in weekly.report.findings} if weekly.report else set()
    weekly_failed = weekly.outcome == "error" or HISTORY_DAMAGED.name in found
    gauge("weekly_failed", "1 if the last weekly run found damage, or failed.", [({}, int(weekly_failed))])
    gauge("limits_known", "0 if the limits are only assumed.", [({}, int(report.limits.known))])
    gauge("check_timestamp_seconds", "When these figures were taken.", [({}, int(report.time))])
    succeeded = int(succeeded or last_run(config).succeeded or 0)
    gauge("last_success_timestamp_seconds", "When the timer last finished a check; 0 if never.", [({}, succeeded)])
    return "\n".join(lines) + "\n"


def write_metrics(report: Report, config: Config, file: str, succeeded: float = 0) -> None:
    try:
        text = metrics_text(report, config, succeeded)
        write_atomic(os.path.abspath(file), text.encode(), 0o644)  # the collector is another user
    except OSError as error:
        hint = "make its directory writable, and run `memwarden install` again so that the sandbox lets it through"
        raise Unusable(f"cannot write the metrics to {file}: {cause(error)}", hint) from error
