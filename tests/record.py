"""Record evidence/ anew from real clients and a real systemd.

Run `python tests/record.py [NAME...]` as root, with the Python of the venv that tests/run makes.
"""

import hashlib
import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from memwarden.base.config import Config
from memwarden.base.text import utf16_length
from memwarden.client import binary, probe
from memwarden.client.executable import LimitsNotFound
from rig import client, indexes, layouts, modes, plugin, releases, rules, sessions, systemd, transcripts
from rig.home import REPOSITORY, Home, note, pointers, write

LOADER_RELEASES = ("2.1.83", "2.1.200", "2.1.300", "2.1.358")
STORE_RELEASES = ("2.1.300", "2.1.358")
MANIFEST = REPOSITORY / "manifests/evidence.json"


@contextmanager
def throwaway():
    with tempfile.TemporaryDirectory(prefix="mw", ignore_cleanup_errors=True) as root:
        yield Home(root)


def limits():
    """The limits as the probe saw them, and the first method that gives them."""
    found = {}
    for version in releases.RECORDED:
        releases.fetch(version)
        path = str(releases.executable(version))
        probed = probe.probe(path, Config(""))
        try:
            read = binary.read_limits(path)
        except LimitsNotFound:
            read = None
        assert probed.version == version and not probed.drift and read in (None, probed[:2]), (probed, read)
        found[version] = {"lines": probed.lines, "units": probed.units, "method": "binary" if read else "probe"}
    return {"releases": found}


def _load(case):
    seen = {}
    for version in LOADER_RELEASES:
        with throwaway() as home:
            indexes.place(case, home.store)
            text, truncated = client.loaded_index(releases.executable(version), home)
        lines = text.count("\n") + 1 if text else 0
        seen[version] = {
            "sent": text is not None,
            "truncated": truncated,
            "lines": lines,
            "units": utf16_length(text or ""),
        }
    return case["name"], {"sha256": hashlib.sha256(indexes.build(case)).hexdigest(), "releases": seen}


def loader():
    with ProcessPoolExecutor(2) as pool:
        return {"cases": dict(pool.map(_load, indexes.CASES))}


def _store_loaded(seed):
    loaded = {}
    for version in STORE_RELEASES:
        with throwaway() as home:
            start, layout = layouts.build(home, seed)
            loaded[version] = layouts.loaded_by(releases.executable(version), home, start)
    return str(seed), layout | {"loaded": loaded}


def stores():
    with ProcessPoolExecutor(2) as pool:
        return {"layouts": dict(pool.map(_store_loaded, range(layouts.COUNT)))}


def _files(store):
    return {path.name: path.read_text() for path in sorted(store.glob("*.md"))}


def consolidation():
    runs = {}
    for outcome in ("finished", "cancelled"):
        with throwaway() as home:
            write(home.store / "MEMORY.md", pointers(4))
            for n in range(1, 5):
                write(home.store / f"note-{n}.md", note(f"note-{n}"))
            before = _files(home.store)
            calls = [client.tool_call("Bash", command=f"rm {home.store}/note-{n}.md") for n in (3, 4)]
            client.consolidate(releases.executable(releases.NEWEST), home, calls, cancel=outcome == "cancelled")
            lock = home.store / ".consolidate-lock"
            held = ("a process id" if lock.read_text().isdigit() else "nothing") if lock.exists() else None
            runs[outcome] = {"before": before, "after": _files(home.store), "lock_holds": held}
    return {"release": releases.NEWEST, "runs": runs}


def _protection(version):
    seen = {}
    for name, scenario in sessions.SCENARIOS.items():
        with throwaway() as home:
            seen[name] = scenario(home, version)
    return version, seen


def protection():
    with ProcessPoolExecutor(2) as pool:
        return {"model": "scripted", "releases": dict(pool.map(_protection, sessions.RELEASES))}


def the_plugin():
    with throwaway() as home:
        seen = {"update": plugin.update(home), "commands": {}}
    for version in plugin.RELEASES:
        with throwaway() as home:
            seen["commands"][version] = plugin.commands(home, version)
    return seen


def newer_modes():
    seen = {}
    for name, scenario in modes.SCENARIOS.items():
        with throwaway() as home:
            seen[name] = scenario(home)
    return {"release": releases.NEWEST, "scenarios": seen}


def changing_rules():
    seen = {}
    for name, scenario in rules.SCENARIOS.items():
        with throwaway() as home:
            seen[name] = scenario(home)
    return {"model": "scripted", "release": releases.NEWEST, "scenarios": seen}


def backfill():
    exact = {}
    for version in transcripts.RELEASES:
        with throwaway() as home:
            exact[version] = transcripts.comes_back_exact(home, version)
    return {"releases": exact}


def unattended():
    with throwaway() as home:
        return systemd.observe(home)


def _dump(value, depth=0):
    """JSON with each case on a line of its own, so that a new recording gives a readable diff."""
    if not isinstance(value, dict) or (depth > 1 and len(json.dumps(value)) < 600):
        return json.dumps(value)
    rows = (f"{' ' * (depth + 1)}{json.dumps(key)}: {_dump(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(rows) + f"\n{' ' * depth}}}"


RECORDERS = {
    "limits": limits,
    "loader": loader,
    "stores": stores,
    "consolidation": consolidation,
    "protection": protection,
    "plugin": the_plugin,
    "modes": newer_modes,
    "rules": changing_rules,
    "backfill": backfill,
    "systemd": unattended,
}

if __name__ == "__main__":
    releases.fetch_all()
    for name in sys.argv[1:] or RECORDERS:
        file = write(REPOSITORY / f"evidence/{name}.json", _dump(RECORDERS[name]()) + "\n")
        entry = {
            "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
            "class": "observed",
            "command": f"python3 tests/record.py {name}",
        }
        manifest = json.loads(MANIFEST.read_text()) if MANIFEST.exists() else {}
        write(MANIFEST, json.dumps(manifest | {f"evidence/{name}.json": entry}, indent=1, sort_keys=True) + "\n")
        print("recorded", file.name)
