"""The pinned client releases, in a cache outside the repository. Run this file to fetch them from npm."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

RECORDED = json.loads((Path(__file__).resolve().parents[2] / "manifests/clients.json").read_text())
PINS = {version: pin for version, pin in RECORDED.items() if not pin.get("limits_only")}  # those that the tests run
CACHE = Path(os.environ.get("MEMWARDEN_CLIENTS") or Path.home() / ".cache/memwarden-clients")
MCP_SDK = CACHE / "mcp-sdk/bin/python"  # .ci/run makes that venv
MARKDOWN_IT = CACHE / "markdown-it/bin/python"  # and this one
NEWEST = list(PINS)[-1]


def executable(version):
    return CACHE / version / "package" / ("claude" if RECORDED[version]["package"].endswith("x64") else "cli.js")


def fetch(version):
    pin, verified = RECORDED[version], CACHE / version / "integrity"
    if executable(version).exists() and verified.exists() and verified.read_text() == pin["integrity"]:
        return
    verified.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        subprocess.run(["npm", "pack", "--silent", f"{pin['package']}@{version}"], cwd=work, check=True)
        (archive,) = Path(work).glob("*.tgz")
        found = "sha512-" + base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()
        if found != pin["integrity"]:
            sys.exit(f"{version} does not match its pin: {found}")
        subprocess.run(["tar", "xzf", archive, "-C", verified.parent], check=True)
    verified.write_text(found)


def fetch_all():
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fetch, PINS))


if __name__ == "__main__":
    fetch_all()
