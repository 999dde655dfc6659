"""What a timer's run leaves for the alert unit. These are plain files, so that an alert needs no database."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from memwarden.base import paths
from memwarden.base.config import Config
from memwarden.base.errors import Error, cause
from memwarden.base.findings import Finding
from memwarden.base.jsonfile import Json, read_json, write_json
from memwarden.base.state import private_directory
from memwarden.base.times import DAY, ago, iso

GUARD, WEEKLY = "memwarden", "memwarden-weekly"
DELIVERED = "delivered.json"
INSTALLED = "installed.json"


def _file(config: Config, unit: str) -> str:
    return os.path.join(config.state_dir, "weekly.json" if unit == WEEKLY else "timer.json")


def last_run(config: Config, unit: str = GUARD) -> Json:
    return read_json(_file(config, unit))


def delivered(config: Config) -> Json:
    """`heard`: by channel, what it has passed on and when. `owed`: by unit, what one has failed to."""
    return {"heard": {}, "events": {}, "owed": {}} | read_json(os.path.join(config.state_dir, DELIVERED))


def save_delivered(config: Config, value: Json) -> None:
    write_json(os.path.join(private_directory(config.state_dir), DELIVERED), value)


def save_run(config: Config, unit: str, outcome: str, **details: object) -> None:
    """`outcome` is ok, finding or error. A finding is a success too: the guard did its job."""
    now = time.time()
    succeeded = last_run(config, unit).get("succeeded") if outcome == "error" else now
    run = {"outcome": outcome, "time": now, "succeeded": succeeded, "invocation": os.environ.get("INVOCATION_ID")}
    private_directory(config.state_dir)
    write_json(_file(config, unit), run | details)


@contextmanager
def noting_errors(config: Config, unit: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        detail = cause(error) if isinstance(error, OSError) else f"The run crashed with {type(error).__name__}"
        message, hint = (error.message, error.hint) if isinstance(error, Error) else (detail, None)
        with suppress(OSError, Error):
            save_run(config, unit, "error", message=message, hint=hint)
        raise


def troubles(report: Json) -> dict[str, float]:
    """What a report alerts on, each with a number that grows as it gets worse."""
    found = {f"event {event['id']}": float(event["revision"]) for event in report["events"]}
    found |= {f"{finding['rule']} {finding['store']}": 1 for finding in report["findings"]}
    for entry in report["stores"]:
        for finding in entry["findings"]:
            sized = finding["rule"] in ("index-cut", "index-full")
            found[f"{'size' if sized else finding['rule']} {entry['path']}"] = entry["index"]["fill"] if sized else 1
    return found


def hand_over(config: Config, report: Json, failing: bool) -> bool:
    """Leave a timer's report for the alert unit, and say whether that unit should run."""
    told = delivered(config)
    waiting = [event for event in report["unreviewed"] if told["events"].get(str(event["id"]), 0) < event["revision"]]
    level = "alert" if report["status"] == "alert" or not failing else "warn"  # under --strict
    alerting = report | {
        "stores": [entry for entry in report["stores"] if entry["status"] == level],
        "events": waiting,
        "findings": [f for f in report["findings"] if f["severity"] == "error" or level == "warn"],
    }
    # What has been mended is news again if it comes back.
    current = troubles(alerting)
    heard = {channel: {key: keys[key] for key in keys if key in current} for channel, keys in told["heard"].items()}
    # A finding that has been mended or acknowledged is owed no longer.
    owed = {unit: alert for unit, alert in told["owed"].items() if unit != GUARD or current}
    if (heard, owed) != (told["heard"], told["owed"]):
        save_delivered(config, told | {"heard": heard, "owed": owed})
    failing |= bool(owed or (waiting and os.environ.get("MEMWARDEN_AWAIT_DELIVERY")))
    save_run(config, GUARD, "finding" if failing else "ok", report=alerting)
    return failing


def silent_timer(config: Config) -> Finding | None:
    """A finding if the timer is installed and has not succeeded for a day."""
    installed = read_json(os.path.join(config.state_dir, INSTALLED)).get("time")
    unit = os.path.join(paths.xdg("CONFIG"), "systemd/user", f"{GUARD}.timer")
    if not installed and config.state_dir == paths.default_state_dir() and os.path.exists(unit):
        installed = os.path.getmtime(unit)
    if not installed:
        return None
    succeeded = last_run(config).get("succeeded")
    if time.time() - (succeeded or installed) < DAY:
        return None
    message = f"the timer last succeeded {ago(iso(succeeded))}" if succeeded else "the timer has never succeeded"
    return Finding("timer-silent", "warning", message, f"systemctl --user status {GUARD}.timer {GUARD}.service")
