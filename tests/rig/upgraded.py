"""Install the release in ./old under systemd, put ./new in its place, and print what its units then do.

It runs as a throwaway user.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

HOME = Path.home()
APP, STORE, ALERTS = HOME / "app", HOME / ".claude/projects/-shop/memory", HOME / "alerts"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def systemctl(*arguments):
    return subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True).stdout.strip()


def fire(unit="memwarden"):
    write(ALERTS, "")
    systemctl("start", f"{unit}.service")
    deadline = time.monotonic() + 60
    while "memwarden" in systemctl("list-jobs") and time.monotonic() < deadline:
        time.sleep(0.05)
    removed = [event["removed"] for line in ALERTS.read_text().splitlines() for event in json.loads(line)["events"]]
    return {"result": systemctl("show", "-P", "Result", f"{unit}.service"), "removed": removed}


write(HOME / ".config/memwarden/config.ini", f"[alert]\ncommand = tee -a {ALERTS}\n")
for name in ("MEMORY", *"abc"):
    write(STORE / f"{name}.md", f"- {name}\n")
shutil.copytree("old", APP)
install = [sys.executable, "-I", APP / "tools/memwarden", "install", "--client-version", "latest"]
subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
shutil.rmtree(APP)
shutil.copytree("new", APP)
seen = {"healthy": fire(), "weekly": fire("memwarden-weekly")}
for name in "ab":
    (STORE / f"{name}.md").unlink()
print(json.dumps(seen | {"loss": fire(), "afterwards": fire()}))
