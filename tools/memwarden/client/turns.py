"""What a turn had read from outside, by its transcript. Only the turn's own lines are looked at, from its end."""

from __future__ import annotations

import json
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from memwarden.base.records import Json
from memwarden.base.times import from_iso

_NONSENSE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)
_A_READING = re.compile(rb'"name": ?"(?:WebFetch|WebSearch|mcp__|Bash)')
_A_PROMPT = re.compile(rb'"type": ?"user"')
_URL = re.compile(r"https?://(?:[^/\s@]*@)?([^\s?#'\"|;)]{1,120})")
_OPENING = 2000  # bytes of a line, in which the client says what kind of record it is
_NAMED = 3


class Reading(NamedTuple):
    time: float
    source: str


@contextmanager
def mapped(path: str) -> Iterator[mmap.mmap]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _source_of(call: Json) -> str | None:
    """A URL is given without its credentials and its query."""
    name, given = call["name"], call["input"]
    is_a_download = name == "Bash" and re.search(r"\b(?:curl|wget)\b", given["command"])
    if (name == "WebFetch" or is_a_download) and (url := _URL.search(given.get("url") or given["command"])):
        return None if url[1].startswith(("localhost", "127.")) and is_a_download else f"the web page {url[1]}"
    if name.startswith("mcp__") and "memwarden__" not in name:
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return f"a result of the MCP server {server} ({tool})"
    return "a web search" if name == "WebSearch" else None


def _lines_backwards(data: mmap.mmap, most: int | None) -> Iterator[bytes]:
    """Yield those that are a call or a prompt. A result can be huge, and is passed over by its opening."""
    end, limit = len(data), max(0, len(data) - most) if most else 0
    while end > limit:
        start = data.rfind(b"\n", limit, end - 1) + 1
        if limit and not start:
            return
        if data.find(b'"tool_result"', start, min(end, start + _OPENING)) < 0:
            line = data[start:end]
            if _A_READING.search(line) or _A_PROMPT.search(line):
                yield line
        end = start


def _is_a_prompt(record: Json) -> bool:
    content = record["message"]["content"]
    is_typed = isinstance(content, str) or all(block["type"] != "tool_result" for block in content)
    return record["type"] == "user" and is_typed and not record.get("isMeta") and not record.get("isCompactSummary")


def readings_of_a_turn(transcript: str, moment: float, most: int | None = None) -> list[Reading]:
    """Return those since the last prompt before `moment`, oldest first. At most so many bytes are looked at."""
    found: list[Reading] = []
    with suppress(OSError, ValueError), mapped(transcript) as data:  # an empty file cannot be mapped
        for line in _lines_backwards(data, most):
            with suppress(*_NONSENSE):
                record = json.loads(line)
                time = from_iso(record["timestamp"]) or 0 if "timestamp" in record else 0
                if _is_a_prompt(record) and time <= moment:
                    break
                calls = (block for block in record["message"]["content"] if block["type"] == "tool_use")
                found += (Reading(time, source) for call in calls if (source := _source_of(call)))
    return found[::-1]


def sources_by(readings: list[Reading], moment: float) -> str | None:
    """Name the last few that had been read by then."""
    sources = list(dict.fromkeys(each.source for each in readings if each.time <= moment))
    more = [f"{len(sources) - _NAMED} more"] if sources[_NAMED:] else []
    return " and ".join([*sources[-_NAMED:], *more]) or None
