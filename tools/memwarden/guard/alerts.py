"""Work out why a unit failed, and tell a person unless they have just been told."""

import os
import time
from contextlib import suppress

from memwarden.base.config import Config, load_config
from memwarden.base.errors import Error, cause
from memwarden.base.jsonfile import Json
from memwarden.base.state import open_state
from memwarden.base.times import DAY, iso
from memwarden.base.words import count, printable, some
from memwarden.guard import channels, phrases, runs

_FRESH = 600  # without systemd's word for it, a run this recent is the one that failed
_MOST_LINES = 12
_NOT_STARTED = range(200, 246)  # systemd's own exit statuses


def _alert(kind: str, title: str, lines: list[str], report: Json | None = None) -> Json:
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1:,} more; run memwarden check"]
    return {
        "schema": 1,
        "kind": kind,
        "time": iso(time.time()),
        "host": os.uname().nodename,
        "title": title,
        "message": "\n".join(map(printable, [title, *lines])),
        **{key: report[key] if report else [] for key in ("stores", "events", "findings")},
    }


def _finding(report: Json) -> Json:
    lines = []
    for event in report["events"]:
        removed = f" ({some(event['removed'])})" if event["removed"] else ""
        lines.append(
            f"{phrases.event_label(event)} {phrases.happening(event)}{removed}. Review: memwarden show {event['id']}"
        )
    for entry in report["stores"]:
        size = f" ({phrases.fullness(entry['index'], report['limits'])})" if entry["index"] else ""
        lines += [f"{phrases.store_label(entry)}{size}: {f['message']}. Fix: {f['remedy']}" for f in entry["findings"]]
    lines += [f"{finding['message']}. Fix: {finding['remedy']}" for finding in report["findings"]]
    stores = {entry["path"] for entry in report["stores"]} | {event["store"] for event in report["events"]}
    title = "Claude Code's memory needs attention" + (f" in {count(len(stores), 'store')}" if stores else "")
    return _alert("finding", title, lines or ["Run memwarden check."], report)


def _diagnosis(config: Config) -> str | None:
    """A guard that cannot write its state cannot say so there. Try what it tried."""
    guard = os.environ.get("MEMWARDEN_GUARD")
    if guard and not os.path.exists(os.path.join(guard, "__main__.py")):
        return f"Its executable is missing: {guard} was moved or deleted. Run memwarden install again."
    try:
        load_config()
        with open_state(config.state_dir, patience=2):
            runs.save_delivered(config, runs.delivered(config))
    except Error as error:
        return f"{error.message}. Hint: {error.hint}"
    except OSError as error:
        return f"{config.state_dir} cannot be written: {cause(error)}."
    return None


def _why(config: Config, unit: str | None, name: str) -> Json | None:
    """The alert for a failed unit. With no unit and no word from systemd, there may be none."""
    result, status, invocation = (
        os.environ.get(f"MONITOR_{name}", "") for name in ("SERVICE_RESULT", "EXIT_STATUS", "INVOCATION_ID")
    )
    run = runs.last_run(config, name)
    if invocation and run.get("invocation"):
        current = invocation == run["invocation"]
    else:
        current = not (unit or result) or abs(time.time() - run.get("time", 0)) < _FRESH
    if current and run.get("outcome") == "finding" and result in ("", "exit-code") and status in ("", "1"):
        return _finding(run["report"])
    if result == "timeout":
        reason = "The run timed out and was stopped."
    elif result in ("signal", "core-dump", "oom-kill"):
        reason = f"The run crashed ({result} {status})."
    elif status == "203":
        reason = "Its executable is missing: it was moved or deleted. Run memwarden install again."
    elif status.isdecimal() and int(status) in _NOT_STARTED:
        reason = f"systemd could not start it (status {status}). Run memwarden install again."
    elif current and run.get("outcome") == "error":
        reason = f"{run['message']}." + (f" Hint: {run['hint']}" if run.get("hint") else "")
    elif not (reason := _diagnosis(config) or "") and not (unit or result):
        return None
    reason = reason or f"The run crashed{f' with exit status {status}' if status else ''} before it could report."
    return _alert("failure", "memwarden could not do its job", [reason, f"Details: journalctl --user -u {name}"])


def _is_news(troubles: dict[str, float], heard: Json, now: float) -> bool:
    """New, worse, or last said a day ago."""
    return any(
        key not in heard or size > heard[key][0] or not 0 <= now - heard[key][1] < DAY for key, size in troubles.items()
    )


def _deliver(alert: Json, config: Config, heard: Json) -> dict[str, str]:
    troubles, now = runs.troubles(alert), time.time()
    outcomes = {"journal": channels.journal(alert)}
    for name, channel in channels.CHANNELS.items():
        is_due = not troubles or _is_news(troubles, heard.get(name, {}), now)
        outcomes[name] = channel(alert, config) if is_due else "already told"
        if outcomes[name] == channels.SENT:
            heard[name] = heard.get(name, {}) | {key: [size, now] for key, size in troubles.items()}
    return outcomes


def send_alert(config: Config, unit: str | None) -> tuple[Json | None, dict[str, str]]:
    """Send this alert and any that are still owed. Returns the last, and the worst that happened on each channel."""
    name = (unit or os.environ.get("MONITOR_UNIT") or runs.GUARD).removesuffix(".service")
    alert, told = _why(config, unit, name), runs.delivered(config)
    if alert and not (told["owed"] and alert["kind"] == "finding" and not runs.troubles(alert)):
        key = name if alert["kind"] == "finding" else f"{name} failure"
        told["owed"] = {other: owed for other, owed in told["owed"].items() if other != key} | {key: alert}
    if not told["owed"]:
        return None, {}
    with suppress(OSError, Error):  # if we are killed half way, the alert is still owed
        runs.save_delivered(config, told)
    failures: dict[str, str] = {}
    for key, owed in list(told["owed"].items()):
        outcomes = _deliver(owed, config, told["heard"])
        if failed := channels.failed(outcomes):
            failures |= failed
        else:
            del told["owed"][key]
            told["events"] |= {str(event["id"]): event["revision"] for event in owed["events"]}
    with suppress(OSError, Error):
        runs.save_delivered(config, told)
    return owed, outcomes | failures


def send_test(config: Config) -> tuple[Json, dict[str, str]]:
    alert = _alert("test", "This is a test of memwarden's alerts", ["Nothing is wrong."])
    return alert, {"journal": channels.journal(alert)} | {
        name: send(alert, config) for name, send in channels.CHANNELS.items()
    }
