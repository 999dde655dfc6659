"""A report as Prometheus text."""

import os
import pwd
from collections.abc import Iterable

from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import write_atomic
from memwarden.base.jsonfile import Json
from memwarden.base.times import from_iso
from memwarden.base.words import printable
from memwarden.guard.reports import URGENCY
from memwarden.guard.runs import last_run
from memwarden.history.events import ALERTING

Samples = Iterable[tuple[dict[str, str], float]]


def _user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def _label(value: str) -> str:
    return printable(value, keep="\n").replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def metrics_text(report: Json, config: Config, succeeded: float = 0) -> str:
    """Every sample names its user, so that the files of several users can share one collector."""
    lines, user = [], _user()

    def gauge(name: str, meaning: str, samples: Samples) -> None:
        lines.extend([f"# HELP memwarden_{name} {meaning}", f"# TYPE memwarden_{name} gauge"])
        for labels, value in samples:
            pairs = ",".join(f'{key}="{_label(text)}"' for key, text in ({"user": user} | labels).items())
            lines.append(f"memwarden_{name}{{{pairs}}} {value}")

    indexes = [
        ({"store": e["path"], "project": e["project"] or ""}, e["index"]) for e in report["stores"] if e["index"]
    ]
    for name, key, meaning in (
        ("fill_ratio", "fill", "The index's share of the limit that it is closest to."),
        ("cut_lines", "cut_lines", "Lines of the index that the client does not load."),
        ("lines", "lines", "Lines of the index, as the client counts them."),
        ("utf16_units", "units", "Size of the index in UTF-16 code units."),
    ):
        gauge(f"index_{name}", meaning, ((labels, index[key]) for labels, index in indexes))
    statuses, kinds = [entry["status"] for entry in report["stores"]], [event["kind"] for event in report["unreviewed"]]
    gauge("stores", "Stores that hold something.", (({"status": s}, statuses.count(s)) for s in URGENCY))
    gauge(
        "unreviewed_events", "Events that wait for `memwarden ack`.", (({"kind": k}, kinds.count(k)) for k in ALERTING)
    )
    gauge("limits_known", "0 if the limits are only assumed.", [({}, int(not report["limits"]["assumed"]))])
    gauge("check_timestamp_seconds", "When these figures were taken.", [({}, int(from_iso(report["time"]) or 0))])
    succeeded = int(succeeded or last_run(config).get("succeeded") or 0)
    gauge("last_success_timestamp_seconds", "When the timer last finished a check; 0 if never.", [({}, succeeded)])
    return "\n".join(lines) + "\n"


def write_metrics(report: Json, config: Config, file: str, succeeded: float = 0) -> None:
    try:
        write_atomic(
            os.path.abspath(file), metrics_text(report, config, succeeded).encode(), 0o644
        )  # the collector is another user
    except OSError as error:
        hint = "make its directory writable, and run `memwarden install` again so that the sandbox lets it through"
        raise Unusable(f"cannot write the metrics to {file}: {cause(error)}", hint) from error
