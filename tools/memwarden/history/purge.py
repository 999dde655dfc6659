"""Take what is purged out of history, and out of every other file of the state directory."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from memwarden.base.files import decode, edited, encode, names_in, read_file, remove, remove_staged, touch
from memwarden.base.jsonfile import map_strings, read_json, write_json
from memwarden.base.state import Damaged
from memwarden.base.statefiles import BACKUP, LAST_PURGE, RECORD, SET_ASIDE, SPOOL, STATE_FILES
from memwarden.history.cleaner import Purges, as_words, hashes_for_a_note
from memwarden.history.db.backup import remove_backup, try_to_renew_backup
from memwarden.history.db.integrity import missing_copies
from memwarden.history.db.purge import (
    drop_proposals,
    drop_synced_names,
    purge_copies,
    purge_details,
    purge_synced_versions,
    purge_titles,
    purge_versions,
    remember_statements,
    remember_text,
    remember_versions,
    rename,
    replace_versions,
)
from memwarden.history.maintenance import damage_in_history, drop_caches, write_diffs
from memwarden.history.records import PurgeOrder, SavedPlan, Version, digest
from memwarden.history.replaced import let_go_of_all
from memwarden.history.repository import History
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store


class PurgedText(NamedTuple):
    literals: list[str]
    words: list[str]  # if they give it away in any letter case
    without_text: Callable[[str], str]
    renamed: Mapping[tuple[Store, str], str]  # for a name in the log that holds it, one that does not
    proposals: list[SavedPlan]  # those that quote it


class HistoryPurge(NamedTuple):
    versions: Mapping[tuple[Store, str], set[bytes]]  # the hashes that go, by store and name
    rewritten: Mapping[tuple[Store, bytes], bytes]  # the new bytes of a version, by store and hash
    text: PurgedText | None = None
    statements: Sequence[Statement] = ()  # of a note, with its entries


def _purge_text(history: History, text: PurgedText) -> None:
    for plan in text.proposals:
        history.plans.delete(plan)
    for (store, name), new_name in text.renamed.items():
        rename(history.database, store, name, new_name)
    purge_titles(history.database, text.without_text)
    purge_details(history.database, text.without_text)
    folded = " ".join(text.words).lower()
    for length, data in [*((len(each), encode(each)) for each in text.literals), (len(folded), as_words(folded))]:
        if length:
            remember_text(history.database, digest(data), length)


def _purge_records(state_dir: str, without_text: Callable[[str], str]) -> None:
    """The small files of the state directory hold the names of notes. JSON stays valid; any other file just goes."""
    for path in (path for file in STATE_FILES if file.role == RECORD for path in file.files(state_dir)):
        text = decode(read_file(path, 1 << 30))
        if path.endswith(".json") and (saved := read_json(path)):
            if (cleaned := map_strings(saved, without_text)) != saved:
                write_json(path, cleaned)
        elif without_text(text) != text:
            remove(path)


def _clean_earlier_versions(history: History, store: Store) -> None:
    """A purged note's statements may have stood in other files before they moved into it."""
    cleaner, present = Purges(history), set(history.snapshots.present(store).values())
    changes = history.snapshots.all_changes(store)
    replacements = {}
    for name, version in dict.fromkeys((name, each) for _, (name, *sides) in changes for each in sides):
        if not version or version in present or version.is_link:
            continue
        data = history.copies.read(version) or b""
        if (cleaned := edited(data, partial(cleaner.without_the_purged, store, name))) != data:
            replacements[store, version.hash] = history.copies.keep(cleaned)
    replace_versions(history.database, replacements)


def _clean_what_sync_holds(history: History, text: PurgedText | None) -> None:
    """It has texts that no file here ever had: other machines' versions that were merged with ours."""
    cleaner = Purges(history)

    def cleaned(store: Store, name: str, hashed: bytes) -> bytes | None:
        if (data := history.copies.read(Version(hashed, 0))) is None:
            return None
        if history.snapshots.has_held(store, name, hashed):  # history has been cleaned
            return hashed
        kept = cleaner.kept_of(store, name, edited(data, text.without_text) if text else data)
        return None if kept is None else history.copies.keep(kept)

    purge_synced_versions(history.database, cleaned)
    if text:
        drop_synced_names(history.database, text.without_text)


def _purge_rows(history: History, store: Store, purge: HistoryPurge) -> None:
    database, hashes = history.database, {name for names in purge.versions.values() for name in names} - {digest(b"")}
    for each in {store, *(holder for holder, _ in (*purge.versions, *purge.rewritten))}:
        drop_proposals(database, each)
    for (holder, name), its_hashes in purge.versions.items():
        purge_versions(database, holder, name, its_hashes)
    purge_copies(database, hashes)
    replace_versions(database, {key: history.copies.keep(data) for key, data in purge.rewritten.items()})
    if purge.text:
        remember_versions(database, (hashed for _, hashed in purge.rewritten))  # for a spelling that has no hash
        _purge_text(history, purge.text)
    for holder in {holder for holder, _ in purge.versions}:
        names = (name for each, name in purge.versions if each == holder)
        remember_statements(database, holder, hashes_for_a_note(names, purge.statements))
        _clean_earlier_versions(history, holder)
    _clean_what_sync_holds(history, purge.text)
    history.retention.sweep()
    # Another note may have had the very same bytes. That version is gone too, and this is no damage.
    history.meta.note_lost_copies(
        history.meta.lost_copies() | (missing_copies(database) & {name.hex() for name in hashes})
    )


def begin_purge(history: History, order: PurgeOrder) -> None:
    """Note the purge, so that one that is killed can be finished. No backup may be left that knows nothing of it."""
    history.commit()
    if os.path.exists(BACKUP.path(history.directory)) and (damage := damage_in_history(history.database)):
        message = f"the history is damaged, and a purge would remove its backup: {damage[0]}"
        raise Damaged(message, hint="run `memwarden admin rebuild` first")
    remove_backup(history.directory)
    history.meta.note_purge(order)
    history.commit()


def abandon_purge(history: History) -> None:
    """The note of a purge holds its text, and so may a backup that was made since it began."""
    remove_backup(history.directory)
    history.meta.note_purge(None)
    try_to_renew_backup(history.database)


def purge_history(history: History, store: Store, purge: HistoryPurge) -> None:
    """The end of a purge, once the store's own files are clean. What hooks have read before now is not imported."""
    touch(LAST_PURGE.path(history.directory), time.time())
    for name in names_in(SPOOL.path(history.directory)):
        remove(SPOOL.path(history.directory, name))
    drop_caches(history)
    SET_ASIDE.remove(history.directory)
    remove_backup(history.directory)  # a check may have made one since the purge began
    let_go_of_all(history.directory)
    remove_staged(history.directory)
    _purge_rows(history, store, purge)
    for each in {
        store,
        *(holder for holder, _ in (*purge.versions, *(purge.text.renamed if purge.text else ()))),
    }:
        write_diffs(history, each)
    if purge.text:
        _purge_records(history.directory, purge.text.without_text)
    history.meta.note_purge(None)
    history.database.vacuum()
    try_to_renew_backup(history.database)
