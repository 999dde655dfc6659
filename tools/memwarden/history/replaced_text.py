"""What stands today in the place of lost statements."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from memwarden.history.lost_text import Loss, earlier_versions, hashes_of
from memwarden.history.records import DatedChange, Event, Version, Versions, changes_between
from memwarden.history.replaced import WRITTEN_LATE
from memwarden.history.repository import History
from memwarden.history.rules.replacements import Replacement, replacements_of
from memwarden.history.rules.statements import Lost
from memwarden.history.texts import text_of
from memwarden.memory.stores import Store


class _Texts(Mapping[str, str]):
    """Files that are read when they are asked for, and not kept."""

    def __init__(self, history: History, files: Mapping[str, Version]) -> None:
        self._history, self._files = history, files

    def __getitem__(self, name: str) -> str:
        return text_of(self._history, self._files[name])

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def with_replacements(
    history: History, lost: Sequence[Lost], changes: Sequence[DatedChange], after: Versions, now: Versions
) -> list[Lost]:
    """`after` is the store as the `changes` left it, and `now` as it is."""
    if not lost:
        return []
    first = {name: old for _, (name, old, _) in reversed(changes)}
    at_first = {name: version for name, version in (after | first).items() if version}
    touched = {*first, *(change.name for change in changes_between(at_first, now))}
    before, since = ({name: files[name] for name in sorted(touched & files.keys())} for files in (at_first, now))
    versions = {
        name: (text_of(history, version) for version in reversed(its))
        for name, its in earlier_versions(changes).items()
    }
    statements = (each.statement for each in lost)
    found = replacements_of(statements, versions, _Texts(history, before), _Texts(history, since))

    def replacement(each: Lost) -> Replacement | None:
        its = found.get(each.statement)
        if each.changed and each.nearest and (not its or each.nearest.key not in (new.key for new in its.new)):
            return Replacement("rewritten", [each.statement], [each.nearest])
        return its

    return [each._replace(replacement=replacement(each)) for each in lost]


def as_it_stands(history: History, event: Event, store: Store, loss: Loss) -> Loss:
    """Return the loss with what has replaced each statement, and whether a person had brought it back before."""
    if not loss.statements or (event.title or "").startswith(WRITTEN_LATE):  # no plan meant to replace that
        return loss
    changes, now = history.snapshots.changes_of_event(event.id), history.snapshots.present(store)
    after = history.snapshots.files_at(event.store, changes[-1].snapshot.id)
    brought_back = history.answers.brought_back(store)
    lost = with_replacements(history, list(loss.statements.values()), changes, after, now)
    if brought_back:
        lost = [each._replace(was_brought_back=bool(brought_back & hashes_of(each.statement))) for each in lost]
    return loss._replace(statements=dict(zip(loss.statements, lost)))
