"""How far each of the client's transcripts has been read."""

import json
from typing import NamedTuple

from memwarden.base.records import fields_of, from_fields
from memwarden.history.db.connection import Database


class Bookmark(NamedTuple):
    offset: int
    checksum: int  # of the bytes just before that, to tell if the file has been replaced
    seen: dict[str, str]  # by a store file's path, the hash of its text as that session last saw it


class Transcripts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def bookmarks(self) -> dict[str, Bookmark]:
        rows = self._db.rows("SELECT path, offset, progress FROM transcripts")
        return {path: from_fields(Bookmark, json.loads(rest) | {"offset": offset}) for path, offset, rest in rows}

    def keep(self, bookmarks: dict[str, Bookmark]) -> None:
        """These take the place of all others."""
        self._db.rows("DELETE FROM transcripts")
        for path, bookmark in bookmarks.items():
            rest = json.dumps(fields_of(bookmark, without=("offset",)))
            self._db.insert("transcripts", path=path, offset=bookmark.offset, progress=rest)
