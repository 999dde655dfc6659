"""Stream a transcript, and pick out what it shows of certain files. Nothing else in it is kept.

A session's transcript has each tool's result in full. A subagent's has only the call, and the text that the model got.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Literal, NamedTuple, Union

from memwarden.base.records import Json
from memwarden.base.times import from_iso

LONGEST_LINE = 8 << 20
_END_OF_A_PATH = b'.md"'  # within a longer text, the quote would be escaped
_READ_AT_ONCE = 2000  # lines
_SURELY_UNCUT = 25_000  # characters; the client cuts a reading at that many tokens
_JUST_BEFORE = 0.0005  # seconds: one record can show a file both before and after a write
_NUMBERED = re.compile(r"(?m)^ *(\d+)[\t→](.*)$")
_CUT_WARNING = re.compile(r"\n\n> WARNING: MEMORY\.md is ")

Extent = Literal[
    "written",  # the very bytes
    "read",  # all of it, but with LF for every line end
    "about",  # all that it says, but the client may have trimmed it, or added to its frontmatter
    "part",
]


class Text(NamedTuple):
    text: str
    extent: Extent


class Edit(NamedTuple):
    replacements: list[tuple[str, str, bool]]  # the old text, the new, and whether all or only the first
    hunks: list[Json] | None  # the client's own diff, which has what it did to the frontmatter
    is_stale: bool = False  # the file had changed since the session last saw it
    version: str = "0"  # the client's


class TranscriptRecord(NamedTuple):
    path: str
    time: float
    session: str | None
    agent: str | None
    wrote: bool  # otherwise the file was only looked at
    shows: Text | Edit


_Shown = Iterator[tuple[str, bool, Union[Text, Edit]]]


def transcripts_in(folder: str) -> Iterator[str]:
    for directory, inside, names in os.walk(f"{folder}/projects"):
        inside[:] = sorted(name for name in inside if name != "memory")
        paths = (f"{directory}/{name}" for name in sorted(names) if name.endswith(".jsonl"))
        yield from filter(os.path.isfile, paths)


def _edit_in(values: Json, hunks: list[Json] | None, old: str, new: str, everywhere: str) -> Edit:
    edits, is_stale = (
        values.get("edits") or [values],
        bool(values.get("staleRecovered") and not values.get("originalFile")),
    )
    return Edit([(each[old] + "", each[new] + "", bool(each.get(everywhere))) for each in edits], hunks, is_stale)


def _in_a_result(result: Json) -> _Shown:
    if isinstance(file := result.get("file"), dict) and "content" in file:
        is_whole = file.get("startLine", 1) <= 1 and file.get("numLines", 0) >= file.get("totalLines", 0)
        yield file["filePath"], False, Text(file["content"], "read" if is_whole else "part")
    if not (path := result.get("filePath")):
        return
    if original := result.get("originalFile") or result.get("originalFileContents"):
        yield path, False, Text(original, "read")
    if "content" in result:
        yield path, True, Text(result["content"], "written")
    elif "edits" in result:
        yield path, True, _edit_in(result, result.get("structuredPatch"), "old_string", "new_string", "replace_all")
    elif result.get("oldString") == "" and not original:  # an edit can make a file
        yield path, True, Text(result["newString"], "about")
    else:
        edit = {"oldString": "", "newString": ""} | result
        yield path, True, _edit_in(edit, result.get("structuredPatch"), "oldString", "newString", "replaceAll")


def _in_a_call(call: Json, answer: Any) -> _Shown:
    given = call["input"]
    if call["name"] == "Write":
        may_be_stamped = given["content"].startswith("---") and "/agent-memory" not in given["file_path"]
        yield given["file_path"], True, Text(given["content"], "about" if may_be_stamped else "written")
    elif call["name"] in ("Edit", "MultiEdit"):
        yield given["file_path"], True, _edit_in(given, None, "old_string", "new_string", "replace_all")
    elif call["name"] == "Read":
        lines = _NUMBERED.findall(answer if isinstance(answer, str) else answer[0]["text"])
        is_whole = given.keys() == {"file_path"} and len(lines) < _READ_AT_ONCE and len(str(answer)) < _SURELY_UNCUT
        if lines:
            yield given["file_path"], False, Text("\n".join(line for _, line in lines), "read" if is_whole else "part")


def _in_an_attachment(value: object) -> _Shown:
    """The client loads an index, and may recall notes."""
    if isinstance(value, dict) and isinstance(value.get("path"), str) and isinstance(value.get("content"), str):
        text, *warning = _CUT_WARNING.split(value["content"])
        yield value["path"], False, Text(text + "\n", "part" if warning else "about")
    elif isinstance(value, dict) and isinstance(value.get("file"), dict):
        yield from _in_a_result({"file": value["file"]})
    elif isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _in_an_attachment(inner)


def _blocks(record: Json, kind: str) -> list[Json]:
    content = message.get("content") if isinstance(message := record.get("message"), dict) else None
    return [block for block in content if block.get("type") == kind] if isinstance(content, list) else []


class Reader:
    """Reads one transcript from an offset, for the files that it `wants`."""

    def __init__(self, wants: Callable[[str], bool], offset: int) -> None:
        self._wants, self._at = wants, offset
        self._calls: dict[bytes, tuple[int, Json]] = {}  # by id, those that have had no answer, each with its offset
        self.skipped = 0  # lines that are torn, too long or make no sense
        self.start_folder: str | None = None

    @property
    def offset(self) -> int:
        """Where a later run must go on."""
        return min([self._at, *(at for at, _ in self._calls.values())])

    def _is_of_interest(self, line: bytes) -> bool:
        end = line.find(_END_OF_A_PATH)
        while end >= 0:
            path = line[line.rfind(b'"', 0, end) + 1 : end + 3]
            if b"\\" in path or (path[:1] == b"/" and self._wants(os.fsdecode(path))):
                return True
            end = line.find(_END_OF_A_PATH, end + 4)
        return bool(self._calls) and any(call in line for call in self._calls)

    def _shown_in(self, record: Json, at: int) -> _Shown:
        for call in _blocks(record, "tool_use"):
            if isinstance(path := call["input"].get("file_path"), str) and self._wants(path):
                self._calls[call["id"].encode()] = at, call
        for answer in _blocks(record, "tool_result"):
            _, asked = self._calls.pop(str(answer.get("tool_use_id")).encode(), (0, None))
            if asked and not answer.get("is_error") and "toolUseResult" not in record:
                yield from _in_a_call(asked, answer["content"])
        if isinstance(result := record.get("toolUseResult"), dict):
            yield from _in_a_result(result)
        yield from _in_an_attachment(record.get("attachment"))

    def _records_in(self, line: bytes, at: int) -> list[TranscriptRecord]:
        record = json.loads(line)
        if not (shown := [each for each in self._shown_in(record, at) if self._wants(each[0])]):
            return []
        time = from_iso(record["timestamp"])
        if not time or time < 0 or any(isinstance(each, Text) and not isinstance(each.text, str) for *_, each in shown):
            raise ValueError
        session, agent = (str(record.get(key) or "")[:200] or None for key in ("sessionId", "agentId"))
        version = found[0] if (found := re.match(r"\d{1,9}(\.\d{1,9})*", str(record.get("version")))) else "0"
        shown = [
            (path, wrote, each._replace(version=version) if isinstance(each, Edit) else each)
            for path, wrote, each in shown
        ]
        return [
            TranscriptRecord(path, time if wrote else time - _JUST_BEFORE, session, agent, wrote, shows)
            for path, wrote, shows in shown
        ]

    def _skip_the_rest(self, file: BinaryIO, line: bytes) -> None:
        while line and not line.endswith(b"\n"):
            line = file.readline(1 << 20)
        self._at = file.tell()

    def records(self, file: BinaryIO, progress: Callable[[int], None]) -> Iterator[TranscriptRecord]:
        file.seek(self._at)
        next_report, opening_ends = self._at, self._at + (1 << 20)
        while line := file.readline(LONGEST_LINE):
            at, self._at = self._at, self._at + len(line)
            if not line.endswith(b"}\n") and not (len(line) < LONGEST_LINE and line.rstrip().endswith(b"}")):
                self.skipped += not line.isspace()
                if len(line) >= LONGEST_LINE:
                    self._skip_the_rest(file, line)
                elif not line.endswith(b"\n"):  # the client is still writing it
                    self._at = at
                    return
                continue
            try:
                if at < opening_ends and not self.start_folder and b'"cwd"' in line:
                    self.start_folder = json.loads(line).get("cwd")
                if (_END_OF_A_PATH in line or self._calls) and self._is_of_interest(line):
                    yield from self._records_in(line, at)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                self.skipped += 1
            if at > next_report:
                progress(at)
                next_report = at + (32 << 20)
