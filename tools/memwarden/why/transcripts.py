"""What a project's transcripts say of the writes to its memory, and of the prompts that led to them.

The files are searched as bytes, and only the few lines that name the store are parsed.
"""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from memwarden.base.records import Json
from memwarden.base.times import from_iso
from memwarden.client.transcripts import LONGEST_LINE

_NONSENSE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # a transcript can say anything
_OF_THE_CLIENT = re.compile(r"\s*<(?:task-notification|local-command|system-reminder)|\[Request interrupted")


class Write(NamedTuple):
    call: str  # its id, which a forked session's copy shares
    time: float
    file: str
    old: str  # what it replaced, as far as that is known
    new: str
    is_whole: bool  # `new` is all of the file
    is_a_command: bool  # `new` is a shell command that writes there
    session: str
    agent: str | None
    prompt: str | None  # its id
    transcript: str


class Prompt(NamedTuple):
    text: str
    folder: str | None  # where its session started
    is_a_copy: bool  # a forked session has it from another


@contextmanager
def _mapped(path: str) -> Iterator[mmap.mmap]:
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _lines_with(data: mmap.mmap, needle: bytes, start: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each after the offset of its end."""
    while (at := data.find(needle, start)) >= 0:
        first, start = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) + 1 or len(data)
        if start - first <= LONGEST_LINE:
            yield start, data[first:start]


def _agent_of(record: Json, transcript: str) -> str | None:
    kind = ""
    with suppress(OSError, *_NONSENSE), open(f"{transcript.removesuffix('.jsonl')}.meta.json", "rb") as file:
        kind = json.load(file)["agentType"]
    return f"{kind} {record['agentId']}".strip() if record.get("agentId") else None


def _file_of(call: Json, store: str, is_its_own: Callable[[], bool]) -> str | None:
    given = call["input"]
    if call["name"] == "memory_write":
        return str(given["path"]).lstrip("/") if given["store"] == "personal" and is_its_own() else None
    if call["name"] == "Bash":
        written = re.search(rf"(?:>|\btee(?: -a)?)\s*[\"']?{re.escape(store)}/([^\s\"';&|]+\.md)", given["command"])
        return written[1] if written else None
    path = given.get("file_path", "") if call["name"] in ("Write", "Edit", "MultiEdit") else ""
    return str(path[len(store) + 1 :]) if path.startswith(f"{store}/") else None


def _write(record: Json, call: Json, answer: Json, file: str, transcript: str) -> Write:
    given, result = call["input"], answer.get("toolUseResult")
    edits = given.get("edits") or [given]
    old, new = ("\n\n".join(each.get(key, "") for each in edits) for key in ("old_string", "new_string"))
    original = result.get("originalFile") if isinstance(result, dict) else None
    if original and len(edits) == 1 and old and old in original:  # then the sentences around the edit are whole
        old, new = original, original.replace(old, new, -1 if given.get("replace_all") else 1)
    return Write(
        call=str(call["id"]),
        time=from_iso(record["timestamp"]) or 0,
        file=file,
        old=original or old,
        new=given.get("content", given.get("command", new)) + "",
        is_whole="content" in given,
        is_a_command="command" in given,
        session=str(record["sessionId"]),
        agent=_agent_of(record, transcript),
        prompt=answer.get("promptId"),
        transcript=transcript,
    )


def _answer_to(data: mmap.mmap, call: str, start: int) -> Json | None:
    """The record of its result; None if it failed, or never ended."""
    for _, line in _lines_with(data, json.dumps(call).encode(), start):
        record: Json = json.loads(line)
        for block in record["message"]["content"] if record.get("type") == "user" else ():
            if block.get("tool_use_id") == call:
                return None if block.get("is_error") else record
    return None


def writes_in(transcript: str, store: str, is_its_own: Callable[[str], bool]) -> list[Write]:
    """`is_its_own` says whether a session that starts in a folder has that store."""
    found: dict[str, Write] = {}
    needles = {json.dumps(f"{store}/", ensure_ascii=each)[1:-1].encode("utf-8", "replace") for each in (False, True)}
    with suppress(OSError, ValueError), _mapped(transcript) as data:  # an empty file cannot be mapped
        for end, line in (each for needle in (*needles, b'"memory_write"') for each in _lines_with(data, needle)):
            with suppress(*_NONSENSE):
                record = json.loads(line) if b'"tool_use"' in line else {}
                for call in record["message"]["content"]:
                    file = call["type"] == "tool_use" and _file_of(
                        call, store, lambda: is_its_own(start_of(transcript) or "/")
                    )
                    if file and (answer := _answer_to(data, call["id"], end)):
                        found[call["id"]] = _write(record, call, answer, file, transcript)
    return list(found.values())


def start_of(transcript: str) -> str | None:
    with suppress(OSError, *_NONSENSE), _mapped(transcript) as data:
        return next((str(json.loads(line)["cwd"]) for _, line in _lines_with(data, b'"cwd"')), None)
    return None


def _typed(record: Json) -> str:
    """The user's words in a record, if it is a prompt."""
    content, origin = record["message"]["content"], record.get("origin") or {}
    if (
        record["type"] != "user"
        or record.get("isMeta")
        or record.get("isCompactSummary")
        or origin.get("kind") == "task-notification"
    ):
        return ""
    texts = [content] if isinstance(content, str) else [block["text"] for block in content if block["type"] == "text"]
    return "\n".join(text for text in texts if not _OF_THE_CLIENT.match(text))


def _records_backwards(data: mmap.mmap, end: int) -> Iterator[Json]:
    while end > 0:
        start = data.rfind(b"\n", 0, end - 1) + 1
        line, end = data[start : min(end, start + LONGEST_LINE)], start
        if b'"user"' in line and b'"tool_use_id"' not in line:
            with suppress(*_NONSENSE):
                yield json.loads(line)


def prompt_before(transcript: str, moment: float, prompt: str | None) -> Prompt | None:
    """The last by then. Its id, if that is known, says where in the file to start looking."""
    with suppress(OSError, ValueError), _mapped(transcript) as data:
        last = data.rfind(json.dumps(prompt).encode()) if prompt else -1
        for record in _records_backwards(data, (data.find(b"\n", last) + 1 if last >= 0 else 0) or len(data)):
            with suppress(*_NONSENSE):
                if (from_iso(record["timestamp"]) or 0) <= moment and (text := _typed(record)):
                    is_a_copy = record.get("turnPromptId", record.get("promptId")) != record.get("promptId")
                    return Prompt(text, start_of(transcript), is_a_copy)
    return None


def of_its_session(transcript: str) -> str:
    """A subagent's prompt is in its parent's transcript."""
    parent, is_a_subagents, _ = transcript.rpartition(f"{os.sep}subagents{os.sep}")
    return f"{parent}.jsonl" if is_a_subagents else transcript
