"""A user's life with the timer, from the wheel to uninstall. It runs as a throwaway user and prints what it saw."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

HOME = Path.home()
ODD = HOME / "odd 100% $place"
UNITS = HOME / ".config/systemd/user"
STATE = ODD / "state/memwarden"
STORE = ODD / "claude/projects/<b>&shop/memory"
ALERTS = HOME / "alerts"
VENV = HOME / "my 50% pipx"
MEMWARDEN = VENV / "bin/memwarden"


def run(*command, check=True):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert not (check and done.returncode), (command, done.stdout, done.stderr)
    return done.stdout


def systemctl(*arguments, check=True):
    return run("systemctl", "--user", *arguments, check=check).strip()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, run("journalctl", "--user", "-n", "40")
        time.sleep(0.05)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def override(unit, text):
    """Put a drop-in on a unit; with no text, take it off."""
    file = UNITS / f"{unit}.d/zz-test.conf"
    write(file, text)
    if not text:
        file.unlink()
    systemctl("daemon-reload")


def fire(unit="memwarden"):
    """Start a unit; its result, and the alerts that reached the user's command."""
    write(ALERTS, "")
    systemctl("start", f"{unit}.service", check=False)
    wait_for(lambda: "memwarden" not in systemctl("list-jobs"))
    alerts = [json.loads(line) for line in ALERTS.read_text().splitlines()]
    said = [{"kind": a["kind"], "says": re.sub(str(HOME), "~", a["message"].split("\n")[1])} for a in alerts]
    return {"result": systemctl("show", "-P", "Result", f"{unit}.service"), "alerts": said}


def last_run():
    return json.loads((STATE / "timer.json").read_text())


def probe_inside_the_unit():
    (STATE / "limits.json").unlink()
    fire()
    report = last_run()["report"]
    return [report["client"]["version"], *(report["limits"][key] for key in ("source", "lines", "units"))]


def exposure():
    report = run("systemd-analyze", "--user", "security", "memwarden.service")
    return float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1])


def notifications():
    run("dunstctl", "close-all")
    return [entry["body"]["data"] for entry in json.loads(run("dunstctl", "history"))["data"][0]]


def ours():
    return sorted(str(p.relative_to(HOME)) for p in HOME.rglob("*memwarden*") if VENV not in p.parents)


def install(wheel):
    run(
        "env",
        f"PIPX_HOME={VENV}",
        f"PIPX_BIN_DIR={MEMWARDEN.parent}",
        "PIP_NO_INDEX=1",
        "pipx",
        "install",
        f"./{wheel}",
    )
    return run(MEMWARDEN, "install")


def main(wheel, client):
    seen = {"systemd": int(systemctl("--version").split()[1])}
    (ODD / "bin").mkdir(parents=True)
    (ODD / "bin/claude").symlink_to(client)
    (HOME / "metrics").mkdir()
    os.environ.update(
        CLAUDE_CONFIG_DIR=f"{ODD}/claude", XDG_STATE_HOME=f"{ODD}/state", XDG_CONFIG_HOME=f"{ODD}/config", DISPLAY=":7"
    )
    os.environ["PATH"] += f":{ODD}/bin"
    write(
        ODD / "config/memwarden/config.ini", f"[alert]\ncommand = tee -a {ALERTS}\n[metrics]\nfile = ~/metrics/m.prom\n"
    )
    for name in ("MEMORY", *"abcdef"):
        write(STORE / f"{name}.md", f"- {name}\n")
    subprocess.Popen(["Xvfb", ":7", "-nolisten", "tcp"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(Path("/tmp/.X11-unix/X7").exists)
    systemctl("set-environment", "DISPLAY=:7")
    systemctl("start", "dunst")

    seen["install_says"] = install(wheel).splitlines()
    first = last_run()
    run(MEMWARDEN, "install")
    seen["units_verify"] = not run(
        "systemd-analyze", "--user", "verify", "--recursive-errors=no", *UNITS.glob("memwarden*.[st]*[er]")
    )
    seen["healthy"], seen["weekly"] = fire(), fire("memwarden-weekly")
    seen["metrics_written"] = "memwarden_last_success" in (HOME / "metrics/m.prom").read_text()
    seen["sandboxed"] = {"exposure": exposure(), "probe": probe_inside_the_unit()}
    sandbox = (UNITS / "memwarden.service.d/sandbox.conf").rename(HOME / "aside")
    systemctl("daemon-reload")
    seen["portable"] = {"exposure": exposure(), "probe": probe_inside_the_unit()}
    sandbox.rename(UNITS / "memwarden.service.d/sandbox.conf")

    systemctl("stop", "memwarden.timer")
    override("memwarden.timer", "[Timer]\nRandomizedDelaySec=0\nAccuracySec=1ms\n")
    before = last_run()["invocation"]
    os.utime(HOME / ".local/share/systemd/timers/stamp-memwarden.timer", (time.time() - 3 * 86400,) * 2)
    systemctl("start", "memwarden.timer")
    wait_for(lambda: last_run()["invocation"] != before and "memwarden" not in systemctl("list-jobs"))
    seen["timer_catches_up"] = last_run()["time"] > first["time"]
    override("memwarden.timer", "")

    write(STORE / "MEMORY.md", "- entry\n" * 221)
    seen["full_index"], seen["full_index_again"] = fire(), fire()
    seen["notification"] = notifications()
    write(STORE / "MEMORY.md", "- entry\n")
    write(STORE / ".consolidate-lock", "1")
    (STORE / "a.md").unlink()
    run(MEMWARDEN, "check", check=False)
    seen["consolidation"], seen["after_consolidation"] = fire(), fire()

    database = (STATE / "state.db").rename(HOME / "aside")
    write(STATE / "state.db", "garbage" * 99)
    seen["unusable_state"], seen["weekly_on_damage"] = fire(), fire("memwarden-weekly")
    database.rename(STATE / "state.db")
    override("memwarden.service", "[Service]\nExecStart=\nExecStart=/bin/sleep 60\nTimeoutStartSec=200ms\n")
    seen["timeout"] = fire()
    override("memwarden.service", "")
    VENV.rename(HOME / "moved")
    seen["missing_executable"] = fire()
    spare = (HOME / ".local/share/memwarden/alert.pyz").rename(HOME / "aside")
    fire()
    seen["last_resort"] = notifications()[0]
    spare.rename(HOME / ".local/share/memwarden/alert.pyz")
    (HOME / "moved").rename(VENV)
    entries = map(
        json.loads, run("journalctl", "--user", "-t", "memwarden", "-p", "warning", "-o", "json").splitlines()
    )
    seen["journal"] = {e["MESSAGE"]: int(e["PRIORITY"]) for e in entries if re.match("Claude|memwarden", e["MESSAGE"])}

    write(UNITS / "mine.service", f"[Service]\nType=oneshot\nExecStart=/bin/touch {HOME}/mine\n")
    write(STORE / "MEMORY.md", "- entry\n" * 222)
    run(MEMWARDEN, "install", "--on-failure", "mine.service")
    wait_for((HOME / "mine").exists)
    seen["own_alert_unit"] = fire()
    shutil.rmtree(UNITS / "memwarden.timer.d")
    run(MEMWARDEN, "uninstall")
    seen["after_uninstall"] = {"files": ours(), "units": systemctl("list-units", "--all", "--no-legend", "memwarden*")}
    seen["history_kept"] = (STATE / "state.db").exists()
    print(json.dumps(seen))


main(*sys.argv[1:])
