"""What each change took out of its file. This is worked out once, and cached by the hashes of the two versions."""

from __future__ import annotations

import marshal
from collections import Counter
from typing import TYPE_CHECKING, Any
from zlib import crc32

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.files import decode_saved
from memwarden.base.statefiles import JUDGEMENTS
from memwarden.history.db.copies import Copies
from memwarden.history.records import Change

if TYPE_CHECKING:
    from memwarden.memory.statements import Statement
    from memwarden.memory.tree import Tree

_RULES = 2  # raise it when an answer changes its meaning or its fields, so that earlier ones are not read


def _key(change: Change, question: str) -> tuple[object, ...]:
    return question, change.name, change.old and change.old.hash, change.new and change.new.hash


def _statements_beyond(tree: Tree, shared: set[str]) -> list[Statement]:
    """Those of the description, and of the parts that have other lines than the `shared` ones."""
    found = [each for part in tree.parts if not shared.issuperset(part.lines) for each in part.statements]
    return [*filter(None, [tree.description]), *found]


class Taken:
    def __init__(self, copies: Copies, state_dir: str) -> None:
        self._copies, self._file = copies, JUDGEMENTS.path(state_dir)
        saved = read_cache(self._file)
        is_sound = isinstance(data := saved.get("answers"), bytes) and crc32(data, _RULES) == saved.get("checksum")
        self._answers: dict[tuple[object, ...], Any] = marshal.loads(saved["answers"]) if is_sound else {}
        self._saved = len(self._answers)

    def _texts(self, change: Change) -> list[str]:
        versions = (version if version and not version.is_link else None for version in (change.old, change.new))
        return [decode_saved(self._copies.read(version) or b"") for version in versions]

    def is_known(self, change: Change, question: str = "anything") -> bool:
        return _key(change, question) in self._answers

    def anything(self, change: Change) -> bool:
        """Whether the file went, or one of its lines. A change that only adds lines loses nothing."""
        if not change.old or not change.new:
            return bool(change.old)
        if (key := _key(change, "anything")) not in self._answers:
            old, new = (Counter(text.split("\n")) for text in self._texts(change))
            self._answers[key] = any(line and new[line] < times for line, times in old.items())
        return bool(self._answers[key])

    def statements(self, change: Change) -> list[Statement]:
        """Those that the old version makes more often than the new one does, word for word."""
        from memwarden.memory.statements import Statement  # most hooks need none
        from memwarden.memory.tree import Tree

        if (key := _key(change, "statements")) not in self._answers:
            old, new = self._texts(change)
            before, after = (Counter(text.splitlines(keepends=True)) for text in (old, new))
            shared = {line for line, times in before.items() if after[line] == times}
            kept = Counter(each.key for each in _statements_beyond(Tree(change.name, new), shared))
            touched = _statements_beyond(Tree(change.name, old), shared)
            fewer = Counter(each.key for each in touched) - kept
            self._answers[key] = [tuple(each) for each in touched if each.key in fewer]
        return [Statement(*fields) for fields in self._answers[key]]

    def save(self) -> None:
        if len(self._answers) != self._saved:
            data, self._saved = marshal.dumps(self._answers), len(self._answers)
            write_cache(self._file, {"answers": data, "checksum": crc32(data, _RULES)})
