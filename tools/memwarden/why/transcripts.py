"""What a project's transcripts say of the writes to its memory, and of the prompts that led to them.

The files are searched as bytes, and only the few lines that name the store go to the `Reader`.
"""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from heapq import heappop, heappush
from typing import NamedTuple

from memwarden.base.records import Json
from memwarden.base.times import from_iso
from memwarden.client.edits import after_edit
from memwarden.client.transcripts import LONGEST_LINE, NONSENSE, Reader, Text, TranscriptRecord, start_folder_of
from memwarden.client.turns import mapped

_OF_THE_CLIENT = re.compile(r"\s*<(?:task-notification|local-command|system-reminder)|\[Request interrupted")


class Write(NamedTuple):
    record: TranscriptRecord
    original: Text | None  # the file before it, if the call's result shows that
    transcript: str

    @property
    def agent(self) -> str | None:
        """The kind of the subagent, and its id."""
        if not self.record.agent:
            return None
        kind = ""
        with suppress(OSError, *NONSENSE), open(f"{self.transcript.removesuffix('.jsonl')}.meta.json", "rb") as file:
            kind = json.load(file)["agentType"]
        return f"{kind} {self.record.agent}".strip()

    @property
    def old(self) -> str:
        """What it replaced, as far as that is known."""
        if self.original or isinstance(self.record.shows, Text):
            return self.original.text if self.original else ""
        return "\n\n".join(old for old, _, _ in self.record.shows.replacements)

    @property
    def new(self) -> Text:
        shows = self.record.shows
        return shows if isinstance(shows, Text) else after_edit(self.original, shows, may_be_stamped=False)


class Prompt(NamedTuple):
    text: str
    folder: str | None  # where its session started
    is_a_copy: bool  # a forked session has it from another


def _lines_with(data: mmap.mmap, needle: bytes, start: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each after the offset of its end."""
    while (at := data.find(needle, start)) >= 0:
        first, start = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) + 1 or len(data)
        if start - first <= LONGEST_LINE:
            yield start, data[first:start]


def _records_by_line(data: mmap.mmap, reader: Reader, needles: set[bytes]) -> Iterator[list[TranscriptRecord]]:
    """Read the lines that hold a needle, and the answers to the calls among them, in their order."""
    waiting = sorted({each for needle in needles for each in _lines_with(data, needle)})
    read = 0
    while waiting:
        end, line = heappop(waiting)
        if end > read:
            read, known = end, reader.unanswered
            with suppress(*NONSENSE):
                yield reader.records_in(line, end)
            for call in reader.unanswered - known:
                answers = (each for each in _lines_with(data, b'"%s"' % call, end) if b'"tool_result"' in each[1])
                if answer := next(answers, None):
                    heappush(waiting, answer)


def writes_in(transcript: str, store: str, store_for: Callable[[str], str]) -> list[Write]:
    """`store_for` gives the store of a session that starts in a folder."""
    reader = Reader(transcript, lambda path: path.startswith(f"{store}/"), store_for, asked=True)
    needles = {json.dumps(f"{store}/", ensure_ascii=each)[1:-1].encode("utf-8", "replace") for each in (False, True)}
    writes = []
    with suppress(OSError, ValueError), mapped(transcript) as data:  # an empty file cannot be mapped
        for records in _records_by_line(data, reader, {*needles, b'"memory_write"'}):
            read = {each.path: each.shows for each in records if not each.wrote and isinstance(each.shows, Text)}
            writes += [Write(each, read.get(each.path), transcript) for each in records if each.wrote]
    return writes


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
            with suppress(*NONSENSE):
                yield json.loads(line)


def prompt_before(transcript: str, moment: float, prompt: str | None) -> Prompt | None:
    """The last by then. Its id, if that is known, says where in the file to start looking."""
    with suppress(OSError, ValueError), mapped(transcript) as data:
        last = data.rfind(json.dumps(prompt).encode()) if prompt else -1
        for record in _records_backwards(data, (data.find(b"\n", last) + 1 if last >= 0 else 0) or len(data)):
            with suppress(*NONSENSE):
                if (from_iso(record["timestamp"]) or 0) <= moment and (text := _typed(record)):
                    is_a_copy = record.get("turnPromptId", record.get("promptId")) != record.get("promptId")
                    return Prompt(text, start_folder_of(transcript), is_a_copy)
    return None


def of_its_session(transcript: str) -> str:
    """A subagent's prompt is in its parent's transcript."""
    parent, is_a_subagents, _ = transcript.rpartition(f"{os.sep}subagents{os.sep}")
    return f"{parent}.jsonl" if is_a_subagents else transcript
