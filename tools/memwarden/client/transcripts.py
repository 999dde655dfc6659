"""Stream a transcript, and pick out what it shows of certain files. Nothing else in it is kept.

A session's transcript has each tool's result in full. A subagent's has only the call, and the text that the model got.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from typing import Any, BinaryIO, Literal, NamedTuple, Union

from memwarden.base.files import decode, read_file
from memwarden.base.records import Json
from memwarden.base.times import from_iso
from memwarden.client.settings import is_path

LONGEST_LINE = 8 << 20
_END_OF_A_PATH = b'.md"'  # within a longer text, the quote would be escaped
_OF_FILE_HISTORY = (b'{"type":"file-history-', b'{"type": "file-history-')
_BACKUP = r"[0-9a-f]{16}@v\d{1,9}"
_READ_AT_ONCE = 2000  # lines
_SURELY_UNCUT = 25_000  # characters; the client cuts a reading at that many tokens
_JUST_BEFORE = 0.0005  # seconds: one record can show a file both before and after a write
_NUMBERED = re.compile(r"(?m)^ *(\d+)[\t→](.*)$")
_REDIRECTION = re.compile(r"""(?:>|\btee(?: -a)?)\s*(?:["'](/[^"']+\.md)["']|(/[^\s"';&|]+\.md))""")
NONSENSE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # a transcript can say anything
_CUT_WARNING = re.compile(r"\n\n> WARNING: MEMORY\.md is ")

Extent = Literal[
    "written",  # the very bytes
    "copied",  # the same, from the client's file history
    "read",  # all of it, but with LF for every line end
    "about",  # all that it says, but the client may have trimmed it, or added to its frontmatter
    "part",
    "asked",  # it stands among the words of a call whose outcome is not shown, such as a shell command
]
EXACT = ("written", "copied", "read")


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
    call: str | None = None  # the id of the tool call, which a forked session's copy shares
    prompt: str | None = None  # the id of its turn's prompt


class _Call(NamedTuple):
    offset: int
    path: str
    block: Json


_Shown = Iterator[tuple[str, bool, Union[Text, Edit]]]


def transcripts_in(folder: str) -> Iterator[str]:
    for directory, inside, names in os.walk(f"{folder}/projects"):
        inside[:] = sorted(name for name in inside if name != "memory")
        paths = (f"{directory}/{name}" for name in sorted(names) if name.endswith(".jsonl"))
        yield from filter(os.path.isfile, paths)


def start_folder_of(transcript: str) -> str | None:
    """Where its session started."""
    with open(transcript, "rb") as file:
        for line in file.read(1 << 20).split(b"\n"):
            with suppress(*NONSENSE):
                if b'"cwd"' in line and is_path(folder := json.loads(line).get("cwd")):
                    return str(folder)
    return None


def _edit_in(values: Json, hunks: list[Json] | None, old: str, new: str, everywhere: str) -> Edit:
    edits, is_stale = (
        values.get("edits") or [values],
        bool(values.get("staleRecovered") and not values.get("originalFile")),
    )
    return Edit([(each[old] + "", each[new] + "", bool(each.get(everywhere))) for each in edits], hunks, is_stale)


def _original_in(result: Json) -> str | None:
    return result.get("originalFile") or result.get("originalFileContents")


def _in_a_result(result: Json) -> _Shown:
    if isinstance(file := result.get("file"), dict) and "content" in file:
        is_whole = file.get("startLine", 1) <= 1 and file.get("numLines", 0) >= file.get("totalLines", 0)
        yield (
            file["filePath"],
            False,
            Text(file["content"], "read" if is_whole and not file.get("truncatedByTokenCap") else "part"),
        )
    if not (path := result.get("filePath")):
        return
    original = _original_in(result)
    if original:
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


def _in_a_memory_result(result: Json, store: str) -> _Shown:
    """That of the client's own `memory_read` or `memory_write`. A write that is refused shows what is in its way."""
    is_done = result.get("outcome") == "ok"
    text, version = (
        result.get(key) for key in (("content", "version") if is_done else ("currentContent", "currentVersion"))
    )
    if isinstance(text, str):
        is_as_on_disk = sha256(text.encode("utf-8", "replace")).hexdigest()[:12] == version
        extent: Extent = "written" if is_as_on_disk else "read" if len(text) < _SURELY_UNCUT else "part"
        yield f"{store}/{result['path'].lstrip('/')}", is_done and "op" in result, Text(text, extent)


def _backups_in(record: Json) -> Json:
    """By the path of a file, its entry in the client's file history."""
    if record["type"] == "file-history-delta":
        return {record["trackingPath"]: record["backup"]}
    return dict(record["snapshot"]["trackedFileBackups"])


def _in_a_call(call: Json, path: str, answer: Any) -> _Shown:
    given = call["input"]
    if call["name"] in ("Bash", "memory_write"):
        yield path, True, Text(given.get("command") or given["content"], "asked")
    elif call["name"] == "Write":
        may_be_stamped = given["content"].startswith("---") and "/agent-memory" not in path
        yield path, True, Text(given["content"], "about" if may_be_stamped else "written")
    elif call["name"] in ("Edit", "MultiEdit"):
        yield path, True, _edit_in(given, None, "old_string", "new_string", "replace_all")
    elif call["name"] == "Read":
        lines = _NUMBERED.findall(answer if isinstance(answer, str) else answer[0]["text"])
        is_whole = given.keys() == {"file_path"} and len(lines) < _READ_AT_ONCE and len(str(answer)) < _SURELY_UNCUT
        if lines:
            yield path, False, Text("\n".join(line for _, line in lines), "read" if is_whole else "part")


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

    def __init__(
        self,
        path: str,
        wants: Callable[[str], bool],
        store_for: Callable[[str], str],
        offset: int = 0,
        *,
        asked: bool = False,
    ) -> None:
        """`store_for` gives the store of a session that starts in a folder. Only with `asked` is that extent read."""
        self._reads_what_was_asked = asked
        self._path, self._wants, self._store_for, self._at = path, wants, store_for, offset
        self._backups: set[str] = set()  # those that have been read; each prompt lists them all again
        self._calls: dict[bytes, _Call] = {}  # by id, those that have had no answer
        self.skipped = 0  # lines that are torn, too long or make no sense

    @property
    def offset(self) -> int:
        """Where a later run must go on."""
        return min([self._at, *(call.offset for call in self._calls.values())])

    @property
    def unanswered(self) -> set[bytes]:
        """The ids of the calls whose answers it waits for."""
        return set(self._calls)

    @cached_property
    def start_folder(self) -> str | None:
        return start_folder_of(self._path)

    @cached_property
    def _own_store(self) -> str:
        return self._store_for(self.start_folder) if self.start_folder else f"{os.path.dirname(self._path)}/memory"

    def _copies_in(self, record: Json) -> Iterator[TranscriptRecord]:
        """Each is made before a session first writes a file, and at a later prompt if the file has changed."""
        session = os.path.basename(self._path).removesuffix(".jsonl")
        folder = f"{self._path.rpartition('/projects/')[0]}/file-history/{session}"
        for tracked, backup in _backups_in(record).items():
            path, name = os.path.join(self.start_folder or "", tracked), str(backup["backupFileName"])
            if self._wants(path) and re.fullmatch(_BACKUP, name) and name not in self._backups:
                self._backups.add(name)
                made = (from_iso(backup["backupTime"]) or 0) - _JUST_BEFORE
                with suppress(OSError):  # it has been cleared away
                    text = Text(decode(read_file(f"{folder}/{name}", follow=False)), "copied")
                    yield TranscriptRecord(path, made, session, None, False, text)

    def _is_of_interest(self, line: bytes) -> bool:
        if b'"store_kind"' in line or line.startswith(_OF_FILE_HISTORY):
            return True
        end = line.find(_END_OF_A_PATH)
        while end >= 0:
            path = line[line.rfind(b'"', 0, end) + 1 : end + 3]
            if b"\\" in path or (path[:1] == b"/" and self._wants(os.fsdecode(path))):
                return True
            end = line.find(_END_OF_A_PATH, end + 4)
        return bool(self._calls) and any(call in line for call in self._calls)

    def _path_in(self, call: Json) -> object:
        given = call["input"]
        if self._reads_what_was_asked and call["name"] == "Bash":
            paths = (in_quotes or bare for in_quotes, bare in _REDIRECTION.findall(given["command"]))
            return next(filter(self._wants, paths), None)
        if self._reads_what_was_asked and call["name"] == "memory_write" and given["store"] == "personal":
            return f"{self._own_store}/{given['path'].lstrip('/')}"
        return given.get("file_path")

    def _shown_in(self, record: Json, at: int) -> _Shown:
        """A result that names its file says more than the call did."""
        for block in _blocks(record, "tool_use"):
            if isinstance(path := self._path_in(block), str) and self._wants(path):
                self._calls[block["id"].encode()] = _Call(at, path, block)
        result = found if isinstance(found := record.get("toolUseResult"), dict) else {}
        for answer in _blocks(record, "tool_result"):
            call = self._calls.pop(str(answer.get("tool_use_id")).encode(), None)
            if call and not answer.get("is_error") and result.keys().isdisjoint(("filePath", "file", "store_kind")):
                if original := _original_in(result):
                    yield call.path, False, Text(original, "read")
                yield from _in_a_call(call.block, call.path, answer.get("content", ""))
        if result.get("store_kind") == "personal":
            yield from _in_a_memory_result(result, self._own_store)
        else:
            yield from _in_a_result(result)
        yield from _in_an_attachment(record.get("attachment"))

    def records_in(self, line: bytes, at: int) -> list[TranscriptRecord]:
        """Read the line at that offset. One that makes no sense raises one of `NONSENSE`."""
        record = json.loads(line)
        if record.get("type") in ("file-history-delta", "file-history-snapshot"):
            return list(self._copies_in(record))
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
        call = next((str(answer.get("tool_use_id")) for answer in _blocks(record, "tool_result")), None)
        prompt = record.get("promptId")
        return [
            TranscriptRecord(path, time if wrote else time - _JUST_BEFORE, session, agent, wrote, shows, call, prompt)
            for path, wrote, shows in shown
        ]

    def _skip_the_rest(self, file: BinaryIO, line: bytes) -> None:
        while line and not line.endswith(b"\n"):
            line = file.readline(1 << 20)
        self._at = file.tell()

    def records(self, file: BinaryIO, progress: Callable[[int], None]) -> Iterator[TranscriptRecord]:
        file.seek(self._at)
        next_report = self._at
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
                if (_END_OF_A_PATH in line or self._calls) and self._is_of_interest(line):
                    yield from self.records_in(line, at)
            except NONSENSE:
                self.skipped += 1
            if at > next_report:
                progress(at)
                next_report = at + (32 << 20)
