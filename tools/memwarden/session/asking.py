"""Before a call writes memory: have the client ask the user, or refuse it where nobody can answer."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.files import decode_saved, read_file
from memwarden.base.paths import home, within
from memwarden.base.words import count, printable, shortened
from memwarden.client.variables import is_attended
from memwarden.history.lost_text import hashes_of
from memwarden.history.note_changes import note_change
from memwarden.memory.diff import Change
from memwarden.memory.secrets import values_in
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store
from memwarden.session.choices import HookOptions
from memwarden.session.idle import LastSeen
from memwarden.session.payloads import Payload, Reply
from memwarden.session.refusals import text_after
from memwarden.session.shell import ended_paths, only_looks, rewritten_paths

_QUOTED, _LONGEST = 6, 110  # statements, and characters of each: the client's dialog shows ten lines
_REFUSAL = " Only the user can allow that, and nobody is here to ask. Keep those statements; you may add others."


class _Write(NamedTuple):
    store: str
    name: str
    changes: list[Change]
    shown: list[Change]  # the same, with secrets masked
    is_known: bool = True  # otherwise a command rewrites the file, and all of it may go

    @property
    def going(self) -> list[Statement]:
        return [each.old for each in self.changes if each.old and each.old.kind != "description"]


def _write_to(path: str, last_seen: LastSeen, new: str | None) -> _Write:
    store = next((each for each in last_seen.stores if within(path, each)), os.path.dirname(path))
    old, name = None, os.path.relpath(path, store)
    with suppress(OSError):
        old = decode_saved(read_file(path))
    change = note_change(Store(store, "extra", None), name, old, new)
    return _Write(store, name, change.changes, change.masking(values_in(old or "") | values_in(new or "")).changes)


def _writes(payload: Payload, last_seen: LastSeen) -> Iterator[_Write]:
    with suppress(OSError, ValueError, KeyError, TypeError):  # the call will fail by itself, or is beyond us
        if path := payload.named_file:
            yield _write_to(path, last_seen, text_after(payload, path))
            return
        command = str(payload.tool_input["command"])
        for path in filter(last_seen.covers, ended_paths(command, payload.now_in)):
            yield _write_to(path, last_seen, None)
        for path in filter(last_seen.covers, rewritten_paths(command, payload.now_in)):
            yield _write_to(path, last_seen, None)._replace(is_known=False)


def _names_a_store(payload: Payload, last_seen: LastSeen) -> bool:
    command = str(payload.tool_input.get("command", ""))
    endings = (store.removeprefix(f"{payload.directory}/").removeprefix(home()) for store in last_seen.stores)
    is_named = any(ending in command for ending in endings) or last_seen.covers(f"{payload.now_in}/")
    return is_named and not only_looks(command)


def _summary(write: _Write) -> list[str]:
    if not write.is_known:
        return [f"this command rewrites {write.name}"]
    kinds = [change.kind for change in write.changes]
    amounts = {"adds": kinds.count("added"), "changes": kinds.count("replaced") + kinds.count("moved")}
    amounts["drops"] = kinds.count("removed")
    does = ", ".join(f"{verb} {count(number, 'statement')}" for verb, number in amounts.items() if number)
    in_order = sorted(write.shown, key=lambda change: not change.old)
    sides = [(sign, side) for _, old, new in in_order for sign, side in (("-", old), ("+", new)) if side]
    quoted = [f"{sign} {shortened(side.text, _LONGEST)}" for sign, side in sides[:_QUOTED]]
    return [f"in {write.name}, this {does or 'changes no statement'}", *quoted, *(["…"] if sides[_QUOTED:] else [])]


def _why_guarded(write: _Write, last_seen: LastSeen) -> str | None:
    if write.going and write.name in last_seen.pinned.get(write.store, ()):
        return "That note is pinned."
    brought_back = set(last_seen.brought_back.get(write.store, ()))
    if write.is_known and any(brought_back & hashes_of(statement) for statement in write.going):
        return "The user has brought some of that back before."
    return None


def ask_or_refuse(payload: Payload, options: HookOptions, last_seen: LastSeen, reply: Reply) -> None:
    """With `--ask` alone, a write that nobody can be asked about goes through, and is news."""
    can_ask = is_attended() and not payload.is_consolidating  # there the client denies with no dialog
    writes = list(_writes(payload, last_seen))
    for write in writes:
        if why := _why_guarded(write, last_seen):
            first, *quoted = map(printable, _summary(write))
            reason = "\n".join([f"memwarden: {first}. {why}{'' if can_ask else _REFUSAL}", *quoted])
            reply.question, reply.refusal = (reason, None) if can_ask else (None, reason)
            return
    if options.ask and can_ask and (writes or payload.named_file or _names_a_store(payload, last_seen)):
        lines = [line for write in writes for line in _summary(write)] or ["this call may write to memory"]
        reply.question = "memwarden: " + "\n".join(map(printable, lines[: _QUOTED + 2]))
