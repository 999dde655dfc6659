"""Fill the catalogue. A note is one passage, and so is each entry of the index and of its lists."""

from __future__ import annotations

import marshal
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.memory.entries import blocks_of, heading_text
from memwarden.memory.index_text import context_of, loose_blocks
from memwarden.memory.listing import Listing, is_list, markdown, settled, signature
from memwarden.memory.notes import Note, read_note
from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.pointers import plain_pointers
from memwarden.memory.terms import terms_in
from memwarden.recall.rank import DATE, TITLE

_BATCH = 500  # files between commits, so that a hook that is cut short still makes headway


class Passage(NamedTuple):
    about: str | None  # for a pointer, its note
    line: int  # where its text starts in the file
    last_line: int
    title: str
    summary: str
    text: str


def passages_in(note: Note) -> Iterator[Passage]:
    if not is_list(note.name):
        line = note.text.count("\n", 0, note.body_start) + 1
        title = " ".join([note.name[:-3], note.fields.get("name", ""), *note.tags])
        yield Passage(None, line, line + note.body.count("\n"), title, note.fields.get("description", ""), note.body)
        return
    start = note.body_start if note.fields else 0
    blocks, offset = blocks_of(note.text[start:]), note.text.count("\n", 0, start) + 1
    for number in loose_blocks(blocks):
        if (block := blocks[number]).kind not in ("comment", "definition"):
            last = offset + block.first + block.text.rstrip().count("\n")
            heading = " ".join(map(heading_text, context_of(blocks, number)[-2:]))[:300]
            for about, text in plain_pointers(block.text) if not is_overflow_line(block.text.strip()) else ():
                yield Passage(about, last - text.rstrip().count("\n"), last, heading, "", text)


def _add(database: sqlite3.Connection, part: int, note: Note, passage: Passage) -> None:
    date = "" if is_list(note.name) else time.strftime("%B %Y %d", time.localtime(note.modified)).replace(" 0", " ")
    summary = "" if passage.summary in passage.text else passage.summary
    places: dict[str, list[str]] = {}
    length = 0
    for number, line in ((DATE, date), (TITLE, passage.title), (0, summary), *enumerate(passage.text.split("\n"), 1)):
        for term in terms_in(line):
            places.setdefault(term, []).append(str(number))
            length += number >= 0
    tags = "".join(f",{tag}," for tag in note.tags)
    about, kind = passage.about and encode(passage.about), "" if is_list(note.name) else note.type
    row = (part, encode(note.name), about, length, kind, tags, note.modified, passage.line, passage.last_line)
    added = database.execute(
        "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*row, passage.summary, passage.text, " ".join(places)),
    ).lastrowid
    database.executemany(
        "INSERT INTO postings VALUES (?, ?, ?, ?)", ((part, t, added, " ".join(at)) for t, at in places.items())
    )


def fill_part(
    database: sqlite3.Connection, key: str, stats: Listing, read: Callable[[str], Iterable[tuple[Note, Passage]]]
) -> int:
    """Bring a part into line with `stats`, reading only the files for which those have changed."""
    wanted, trusted = markdown(stats), settled(stats, time.time())
    database.execute("INSERT OR IGNORE INTO parts VALUES (NULL, ?, ?)", [encode(key), signature({})])
    part, saved = database.execute("SELECT id, stats FROM parts WHERE key = ?", [encode(key)]).fetchone()
    known = marshal.loads(saved)
    changed = {name for name in {*known, *stats} if known.get(name) != stats.get(name)}
    for number, name in enumerate(sorted(changed), 1):
        place = [part, encode(name)]
        for passage, terms in database.execute(
            "SELECT id, terms FROM passages WHERE part = ? AND file = ?", place
        ).fetchall():
            keys = ((part, term, passage) for term in terms.split())
            database.executemany("DELETE FROM postings WHERE part = ? AND term = ? AND passage = ?", keys)
        database.execute("DELETE FROM passages WHERE part = ? AND file = ?", place)
        if name in wanted:
            for note, passage in read(name):
                _add(database, part, note, passage)
            known[name] = trusted[name]
        if number % _BATCH == 0:
            database.execute("UPDATE parts SET stats = ? WHERE id = ?", [signature(known), part])
            database.commit()
    database.execute("UPDATE parts SET stats = ? WHERE id = ?", [signature(trusted), part])
    database.commit()
    return int(part)


def fill_store_part(database: sqlite3.Connection, store: str, stats: Listing) -> int:
    def read(name: str) -> Iterator[tuple[Note, Passage]]:
        if note := read_note(store, name, stats[name]):
            yield from ((note, passage) for passage in passages_in(note))

    return fill_part(database, store, stats, read)
