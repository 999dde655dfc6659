"""Seeded layouts of repositories, worktrees and settings; and the store that a session started in one would load."""

import json
import random
import re

from rig import client
from rig.home import write

COUNT = 40
PLACES = (
    "plain folder",
    "repository",
    "subfolder",
    "worktree",
    "worktree's subfolder",
    "moved worktree",
    "bare",
    "symlink",
)
VARIABLES = ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_REMOTE_MEMORY_DIR", "CLAUDE_COWORK_MEMORY_PATH_OVERRIDE")
REJECTED = ({"model": 5}, {"cleanupPeriodDays": "90"}, {"permissions": {"defaultMode": "always"}}, {"env": []})


def _start(home, place):
    """Where the session starts, and the other folders that could hold settings."""
    project, beside = home.project, home.project.with_name
    if place != "plain folder":
        home.commit()
    if place == "bare":
        home.git("clone", "-q", "--bare", ".", "../bare.git")
        project = beside("bare.git")
    if "worktree" in place or place == "bare":
        home.git("worktree", "add", "-q", "../tree", cwd=project)
    top = beside("tree") if beside("tree").exists() else project
    top = top.rename(beside("moved")) if place == "moved worktree" else top
    start = top / "sub" if "subfolder" in place or place == "symlink" else top
    start.mkdir(exist_ok=True)
    if place == "symlink":
        beside("link").symlink_to(start)
    return beside("link") if place == "symlink" else start, dict.fromkeys([project, top, start])


def _settings(seeded, home, name):
    values = {}
    if seeded.random() < 0.5:
        values["autoMemoryDirectory"] = seeded.choice([f"~/{name}", f"{home.path}/{name}", f"~/{name}", "relative", ""])
    if seeded.random() < 0.25:
        values["env"] = {seeded.choice(VARIABLES): f"{home.path}/by-{name}"}
    return values | (seeded.choice(REJECTED) if seeded.random() < 0.15 else {})


def build(home, seed):
    """Returns the folder to start in, and the layout in words."""
    seeded = random.Random(seed)
    start, folders = _start(home, place := PLACES[seed % len(PLACES)])
    files = [folder / ".claude" / name for folder in folders for name in ("settings.json", "settings.local.json")]
    written = {}
    for number, file in enumerate([*files, home.settings, home.path / ".claude.json"]):
        if seeded.random() < 0.5 and (values := _settings(seeded, home, f"m{number}")):
            written[str(file)] = values
            write(file, json.dumps(values))
    if seeded.random() < 0.15:
        home.env[variable := seeded.choice(VARIABLES)] = f"{home.path}/by-variable"
        written["environment"] = variable
    return start, json.loads(portable(home, json.dumps({"start": place, "settings": written})))


def portable(home, text):
    return text.replace(str(home.path), "~").replace(re.sub("[^A-Za-z0-9]", "-", str(home.path)), "HOME")


def loaded_by(executable, home, start):
    named = re.search(r"memory (?:system )?at `([^`]+)`", client.ask(executable, home, cwd=start))
    return portable(home, named[1].rstrip("/"))


def resolved(home, start):
    return portable(home, home.json("wake", "--client-version", "latest", cwd=start)["store"])
