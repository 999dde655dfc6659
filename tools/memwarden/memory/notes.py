"""The one parser of notes. Frontmatter is often not valid YAML, so it is read leniently and never written back."""

from __future__ import annotations

import json
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.files import decode_saved, read_file
from memwarden.base.times import from_iso
from memwarden.memory.listing import INDEX, Stat, list_store, markdown

TYPES = ("user", "feedback", "project", "reference")
AGELESS = ("user", "feedback")


class Note(NamedTuple):
    name: str  # the file's name in its store
    text: str
    fields: dict[str, str]  # frontmatter, with `metadata.type` as plain `type`
    body_start: int
    mtime: float

    @property
    def body(self) -> str:
        return self.text[self.body_start :]

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2][:-3]

    @property
    def type(self) -> str:
        prefix = re.split("[-_]", self.stem.lower())[0]
        return self.fields.get("type", "").partition(" #")[0].strip().lower() or (prefix if prefix in TYPES else "")

    @property
    def title(self) -> str:
        return self.fields.get("name") or self.stem

    @property
    def summary(self) -> str:
        first = next(
            (line.strip("#>*- \t\r") for line in self.body.split("\n", 50)[:50] if line.strip("#>*- \t\r")), ""
        )
        return self.fields.get("description") or first[:200]

    @property
    def tags(self) -> list[str]:
        return [
            tag for part in self.fields.get("tags", "").split(",") if (tag := part.strip("[]'\" ").lstrip("#").lower())
        ]

    @property
    def pinned(self) -> bool:
        return self.fields.get("pinned", "").lower() in ("true", "yes") or "pinned" in self.tags

    @property
    def modified(self) -> float:
        """The client's stamp first: a copy or a checkout resets the mtime."""
        stamp = from_iso(self.fields.get("modified", ""))
        return stamp if stamp and 0 < stamp < 1e11 else self.mtime


class Frontmatter(NamedTuple):
    fields: dict[str, str]
    end: int  # where the body starts


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] == '"':
        return re.sub(r'\\(["\\])', r"\1", value[1:-1])
    return value[1:-1].replace("''", "'") if len(value) > 1 and value[0] == value[-1] == "'" else value


def frontmatter(text: str) -> Frontmatter:
    opening = re.match(r"\ufeff?---[ \t]*\r?\n", text)
    closing = opening and re.compile(r"(?m)^---[ \t]*\r?$\n?").search(text, opening.end())
    if not opening or not closing:
        return Frontmatter({}, 0)
    values: dict[str, list[str]] = {}
    value: list[str] = []
    text_below = 1 << 30  # lines that are indented further than this continue a value
    for line in text[opening.end() : closing.start()].split("\n"):
        bare, indent = line.strip(), len(line) - len(line.lstrip())
        if indent <= text_below and (pair := re.match(r"([\w-]{1,80}) ?:(?:\s+|$)(.*)", bare)):
            value, text_below = (
                [] if re.fullmatch(r"[>|][-+]?|", pair[2]) else [pair[2]],
                indent if pair[2] else 1 << 30,
            )
            values.setdefault(pair[1].lower(), value)
        elif bare.startswith("- ") and text_below == 1 << 30:
            value.append(bare[2:] + ",")
        elif bare and not bare.startswith("#"):
            value.append(bare)
    return Frontmatter({key: _unquoted(" ".join(parts)) for key, parts in values.items()}, closing.end())


def body_start(text: str) -> int:
    """Where the frontmatter ends. A file that merely opens with a rule has none."""
    fields, start = frontmatter(text)
    return start if fields else 0


def parse_note(name: str, data: bytes, mtime: float = 0) -> Note:
    text = decode_saved(data)
    return Note(name, text, *frontmatter(text), mtime)


def read_note(store: str, name: str, status: Stat, follow: bool = False) -> Note | None:
    """A symlink may lead anywhere, so unless we `follow` it, it counts as empty."""
    try:
        linked = stat.S_ISLNK(status[0]) and not follow
        return parse_note(name, b"" if linked else read_file(f"{store}/{name}", follow=follow), status[2] / 1e9)
    except OSError:
        return None


def each_note(store: str) -> Iterator[Note]:
    """The notes, and the index, which is followed as the client follows it. What cannot be read counts as empty."""
    for name, status in markdown(list_store(store)).items():
        yield read_note(store, name, status, name == INDEX) or parse_note(name, b"", status[2] / 1e9)


def read_notes(store: str) -> dict[str, Note]:
    return {note.name: note for note in each_note(store)}


def with_field(text: str, field: str, value: str) -> str:
    """Return a note with another value for a field of its frontmatter, which may have run over several lines."""
    pattern = rf"(?mi)^([ \t]*){field} ?:[^\r\n]*(?:(?:\r?\n)+\1[ \t]+\S[^\r\n]*)*"
    quoted = json.dumps(value, ensure_ascii=False)
    return re.sub(pattern, lambda found: f"{found[1]}{field}: {quoted}", text, count=1)


def is_a_rule_note(name: str, text: str) -> bool:
    """Whether its type is user or feedback. The `text` may be its frontmatter alone."""
    return Note(name, text, *frontmatter(text), 0).type in AGELESS
