"""Learn the limits by watching where the client cuts marker text.

One run shows both: many short lines in the project's index, and one huge line in a subagent's.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from typing import Any, NamedTuple

from memwarden.base.config import Config
from memwarden.base.paths import tilde
from memwarden.base.text import utf16_length
from memwarden.client import binary
from memwarden.client.executable import LimitsNotFound, find_node, is_native
from memwarden.client.loader import dialect_of

_LINES = 4000
_FILL = 400_000
# These weigh 25 as UTF-16 units, 18 as characters and 61 as bytes, so only the true unit gives a round limit.
_WIDE = "mwsize" + "\N{OWL}" * 7 + "漢" * 11
_FILES = {
    "projects/PROJECT/memory/MEMORY.md": "---\nname: mwfront\n---\n<!-- mwblock -->\nmwfirst <!-- mwinline -->\n"
    + "".join(f"w{number:04}\n" for number in range(_LINES)),
    "agent-memory/probe/MEMORY.md": _WIDE + "q" * _FILL,
}
_AGENTS = json.dumps({"probe": {"description": "probe", "prompt": "Answer briefly.", "memory": "user"}})


class Probed(NamedTuple):
    lines: int
    units: int | None
    version: str | None
    drift: tuple[str, ...]


def _command(client: str) -> list[str]:
    """How to start the client. A wrapper may have its name, but has not the size and a version inside."""
    if os.path.basename(client) != "cli.js" and not (os.path.getsize(client) > 1 << 20 and binary.read_version(client)):
        raise LimitsNotFound(
            f"{tilde(client)} may be a wrapper, which memwarden does not run; name the client behind it"
        )
    if is_native(client):
        return [client]
    if not (node := find_node()):
        raise LimitsNotFound("this client needs node, which is not on PATH")
    return [node, client]


def _run(command: list[str], timeout: int) -> dict[str, Any]:
    job = {
        "command": [*command, "-p", "hi", "--agents", _AGENTS, "--agent", "probe"],
        "files": _FILES,
        "marker": "mwfirst",
        "timeout": timeout,
    }
    with subprocess.Popen(
        [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "standin.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name in ("TMPDIR", "LD_LIBRARY_PATH")},
        start_new_session=True,
    ) as standin:
        assert standin.stdin and standin.stdout
        try:
            standin.stdin.write(json.dumps(job).encode() + b"\n")
            standin.stdin.flush()
            result: dict[str, Any] = json.loads(standin.stdout.read())
        except (OSError, ValueError):
            raise LimitsNotFound("the probe's stand-in failed") from None
    if "error" in result:
        raise LimitsNotFound(result["error"])
    return result


def strings_in(value: object) -> str:
    """Every string in a request, one after another."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(strings_in, value))
    return value if isinstance(value, str) else ""


def interpret(sent: str, version: str | None) -> Probed:
    """Count the markers that arrived. The client's own warning is not parsed: its wording changes."""
    sent = re.sub("(?m)^> ", "", sent)
    index = re.search(r"(---\nname: mwfront\n---\n)?(<!-- mwblock -->\n)?mwfirst(.*)((?:\nw\d{4}(?=\n|$))*)", sent)
    huge = max(re.findall(r"mwsize[^\sq]*q+", sent), key=len, default="")
    if not index or not huge:
        raise LimitsNotFound("the client did not load the probe's indexes")
    units = None if huge.count("q") == _FILL else utf16_length(huge)
    if len(index[4]) == 6 * _LINES or (units and len(index[0]) + 6 > units):
        raise LimitsNotFound("the client's line limit did not show in the probe")
    drift = []
    if index[1]:
        drift.append("frontmatter is no longer dropped")
    if bool(index[2]) == dialect_of(version).comments:
        drift.append(f"block comments are {'no longer' if index[2] else 'now'} dropped")
    if "mwinline" not in index[3]:
        drift.append("inline comments are now dropped")
    for unit, size in (("bytes", len(huge.encode())), ("characters", len(huge))):
        if units and units % 100 and (size % 100 == 0 or size % 1024 == 0):
            drift.append(f"size seems to be counted in {unit}")
    return Probed(index[0].count("\n") + 1, units, version, tuple(drift))


def probe(client: str, config: Config) -> Probed:
    result = _run(_command(client), config.probe_timeout)
    try:
        return interpret(strings_in(json.loads(result["body"])), result["version"])
    except ValueError:
        raise LimitsNotFound("the client's request was not JSON") from None
