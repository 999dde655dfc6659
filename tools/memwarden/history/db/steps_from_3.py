"""The steps from state format 3 to 4. To change what is stored, add a step to `STEPS_FROM_3`.

Format 3 may still hold values and files as formats 1 and 2 wrote them. A step finds the tables of format 4, and must
not commit. A migration that is killed starts again, so a step that writes a file must be safe to run twice.
A rebuild migrates what is left of a damaged database, so a step may meet a row whose parent is missing.
"""

import json
import os
from contextlib import suppress
from zlib import crc32

from memwarden.base.files import encode, remove, write_atomic
from memwarden.base.findings import FORGOTTEN, INDEX_CUT, PREDECESSOR, PROTECTION_FAILED
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import Json
from memwarden.base.state import Damaged
from memwarden.base.statefiles import CLIENT_LIMITS, HOOK_CONTAINERS, SPOOL, SYNC_REPOSITORY
from memwarden.client.homes import current_home
from memwarden.history.db.connection import Database
from memwarden.history.db.keys_from_3 import (
    LATEST_CONSOLIDATIONS,
    rehash_decisions,
    rehash_the_forgotten,
    rehash_the_listed,
)
from memwarden.history.db.sync_from_3 import name_synced_versions
from memwarden.history.known import Audience
from memwarden.history.lost_text import loss_of_event
from memwarden.history.records import SavedPlan, digest
from memwarden.history.repository import History
from memwarden.memory.differences import cut_off_notes, vanished_lines, with_files

_SPOOL_FIELDS = {  # format 1 wrote each of these records as a list
    "store": "path kind project anchor",
    "lock": "time empty touched",
    "measure": "lines units bytes cut first_cut_line cut_lines cut_links swallowed_lines utf16 skipped",
    "actor": "session agent wrote",
}


def _add_details(database: Database, plan: SavedPlan, **more: object) -> None:
    details = json.loads(database.value("SELECT details FROM plans WHERE id = ?", plan.id))
    database.update("plans", plan.id, details=json.dumps(details | more))


def _name_what_proposals_drop(database: Database) -> None:
    """A plan of format 1 named nothing, and would be refused. Its preview now shows all that it drops."""
    history = History(database)
    read = history.copies.read
    for plan in history.plans.proposals():
        if "drops" in json.loads(database.value("SELECT details FROM plans WHERE id = ?", plan.id)):
            continue
        present = {name: read(version) for name, version in history.snapshots.present(plan.store).items()}
        before = with_files({}, present | {name: read(old) for name, old, _ in plan.steps})
        after = with_files(before, {name: read(new) for name, _, new in plan.steps})
        drops = [{"file": file, "line": line, "reworded": False} for file, line, _ in vanished_lines(before, after)]
        _add_details(database, plan, drops=drops, unlinks=cut_off_notes(before, after))


def _give_fits_their_flags(database: Database) -> None:
    """Format 1 did not keep them. Only the command line could give any, so its fits cannot be planned again."""
    for plan in History(database).plans.proposals():
        if plan.title == "fit" and plan.asked is None and plan.origin not in (None, "cli"):
            _add_details(database, plan, asked={"target": None, "keep": [], "move": []})


def _list_what_consolidations_lost(database: Database) -> None:
    """Format 2 kept only counts. A consolidation that may go on needs a list, to tell whether it has lost more."""
    history = History(database)
    for event in map(history.events.get, database.column(LATEST_CONSOLIDATIONS)):
        if not event.lost or history.listed.of(event.id):
            continue
        with suppress(Damaged):  # whoever asks for its statements is told of that
            loss = loss_of_event(history, event)
            history.listed.add(event.id, loss.hashes)
            is_more = len(loss.statements) > event.lost.statements or len(loss.unreachable) > event.lost.unreachable
            if is_more and event in history.events.unassessed(event.store):
                history.events.report_again(event.id)


def _gather_what_was_told(database: Database) -> None:
    """Each kind of notice had a key of its own. Format 1 did not say when a session was told."""
    history = History(database)
    rules = {"told cut": INDEX_CUT, "told unwritable": PROTECTION_FAILED, "told predecessor": PREDECESSOR}
    audiences: dict[str, Audience] = {"told written again": "by_hook", "warned written again": "claude"}
    stores = {known.store.path: known.store for known in history.stores.all()}
    for path, key, saved in database.rows("SELECT path, key, value FROM store_meta JOIN stores ON id = store"):
        if key in rules and (moment := json.loads(saved)):
            history.told.note("by_hook", [rules[key].found("", stores[path])], None if moment is True else moment)
        for file, _, hashed in (each.rpartition(" ") for each in (key in audiences and json.loads(saved)) or ()):
            history.told.note(audiences[key], [FORGOTTEN.found("", stores[path], file, target=hashed)])
    for key in (*rules, *audiences):
        database.rows("DELETE FROM store_meta WHERE key = ?", key)
    told = json.loads(database.value("SELECT value FROM meta WHERE key = 'told out of reach'") or "null") or ()
    for finding in (*history.meta.out_of_reach("check"), *history.meta.out_of_reach("search")):
        if "\0".join(filter(None, [finding.rule, finding.store, finding.file, finding.target])) in told:
            history.told.note("by_hook", [finding])
    database.rows("DELETE FROM meta WHERE key = 'told out of reach'")


def _reading_from_1(saved: Json) -> Json:
    reading: Json = saved | {"began": saved["time"], "is_empty": not saved["stats"], "fresh": {}}
    for key, names in _SPOOL_FIELDS.items():
        if saved[key] and len(saved[key]) != len(names.split()):
            raise ValueError("the reading is damaged")
        reading[key] = saved[key] and dict(zip(names.split(), saved[key]))
    for name, (text, mode) in saved["fresh"].items():
        reading["fresh"][name] = {"hash": digest(encode(text)).hex(), "mode": mode}
    return reading


def _rewrite_entry(path: str) -> None:
    with open(path, "rb") as file:
        reading = json.loads(file.readline())
        if "checksum" in reading:
            return
        texts = list(map(json.loads, file))
    if path.endswith(".json"):
        texts = [text for text, _ in reading["fresh"].values()]
        reading = _reading_from_1(reading)
    reading["checksum"] = crc32(json.dumps(reading).encode() + b"\n")
    new_path = f"{os.path.splitext(path)[0]}.jsonl"
    write_atomic(new_path, (json.dumps(line).encode() + b"\n" for line in (reading, *texts)))
    if new_path != path:
        remove(path)


def _rewrite_spooled_readings(database: Database) -> None:
    """An entry of format 1 was one object with all its texts. Some of format 2 have no checksum either."""
    entries = [path for path in SPOOL.files(database.directory) if path.endswith((".json", ".jsonl"))]
    for path in entries:
        try:
            _rewrite_entry(path)
        except FileNotFoundError:  # its hook has withdrawn it
            continue
        except (ValueError, KeyError, TypeError, AttributeError):
            os.replace(path, f"{path}.damaged")  # `admin verify` reports it


def _name_cached_limits(database: Database) -> None:
    """Format 1 kept a list. If the client can no longer be asked, these are the last that are known."""
    path = CLIENT_LIMITS.path(database.directory)
    cache = read_json(path)
    if isinstance(cache.get("limits"), list):
        fields = ("lines", "units", "source", "version", "path", "reason", "drift")
        write_json(path, cache | {"limits": dict(zip(fields, cache["limits"]))})


def _key_containers_by_file(database: Database) -> None:
    """Format 1 kept one list of what the client's settings had before our hooks, and did not say of which file."""
    path = HOOK_CONTAINERS.path(database.directory)
    record = read_json(path)
    if "had" in record:
        files = {current_home().user_settings: record["had"]}
        write_json(path, {"files": files | record.get("files", {})})


def _drop_copy_of_the_place(database: Database) -> None:
    """Format 3 kept one, in which purged text and credentials may stand."""
    SYNC_REPOSITORY.remove(database.directory)


# A rebuild runs these too, since the database that it replaces may never have been migrated.
STEPS_FOR_FILES = (_rewrite_spooled_readings, _name_cached_limits, _key_containers_by_file, _drop_copy_of_the_place)
STEPS_FROM_3 = (
    _name_what_proposals_drop,
    _give_fits_their_flags,
    name_synced_versions,  # first of those that read what was forgotten
    rehash_the_forgotten,
    rehash_decisions,  # before the lists that it reads are changed
    rehash_the_listed,
    _list_what_consolidations_lost,
    _gather_what_was_told,
    *STEPS_FOR_FILES,
)
