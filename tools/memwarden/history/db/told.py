"""Who has been told of which finding, so that each hears of it once."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from zlib import crc32

from memwarden.base.files import encode
from memwarden.base.findings import Finding
from memwarden.history.db.connection import Database
from memwarden.history.known import Audience


def _scope(rule: str, store: str | None) -> str:
    return f"{rule} {crc32(encode(store or '')):08x} "


def _subject(finding: Finding) -> str:
    """What stays the same for a finding while it lasts. It holds no name, so a purge has nothing to do here."""
    return f"{_scope(finding.rule, finding.store)}{crc32(ascii([finding.file, finding.target]).encode()):08x}"


class Told:
    def __init__(self, database: Database) -> None:
        self._db = database

    def when(self, audience: Audience, finding: Finding) -> float | None:
        query = "SELECT time FROM told WHERE audience = ? AND subject = ?"
        moment: float | None = self._db.value(query, audience, _subject(finding))
        return moment

    def untold(self, audience: Audience, found: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in found if not self.when(audience, finding)]

    def note(self, audience: Audience, found: Iterable[Finding], moment: float | None = None) -> None:
        for finding in found:
            self._db.insert("told", "REPLACE", audience=audience, subject=_subject(finding), time=moment or time.time())

    def keep_only(
        self, rules: Collection[str], stores: Collection[str | None] | None, found: Iterable[Finding]
    ) -> None:
        """Of those rules and stores, only what is `found` still holds. The rest is told again if it comes back."""
        scopes = (
            tuple(f"{rule} " for rule in rules)
            if stores is None
            else tuple(_scope(r, s) for r in rules for s in stores)
        )
        standing = set(map(_subject, found))
        for subject in self._db.column("SELECT DISTINCT subject FROM told"):
            if subject.startswith(scopes) and subject not in standing:
                self._db.rows("DELETE FROM told WHERE subject = ?", subject)
