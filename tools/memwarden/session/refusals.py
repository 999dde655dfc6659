"""Refuse a tool call that would plainly end a pinned note."""

from __future__ import annotations

import os

from memwarden.base.files import decode_saved, read_file
from memwarden.history.calls import Pinned
from memwarden.memory.lines import says_something
from memwarden.session.payloads import Payload

_REASON = (
    "memwarden: {name} is pinned, so it must not be removed or emptied. Leave it and its entry in MEMORY.md in place; "
    "you may edit it. Only the user can unpin it."
)


def text_after(payload: Payload, path: str) -> str:
    if isinstance(content := payload.tool_input.get("content"), str):
        return content
    text = decode_saved(read_file(path))
    edits = payload.tool_input.get("edits")
    for edit in edits if isinstance(edits, list) else [payload.tool_input]:
        text = text.replace(edit["old_string"], edit["new_string"], -1 if edit.get("replace_all") else 1)
    return text


def _ended_by(payload: Payload, paths: list[str]) -> str | None:
    if isinstance(command := payload.tool_input.get("command"), str):
        from memwarden.session.shell import ended_paths

        ended = list(ended_paths(command, payload.now_in))
        return next(
            (path for path in paths if any(path == each or path.startswith(f"{each}/") for each in ended)), None
        )
    path = payload.named_file
    return path if path and path in paths and not says_something(text_after(payload, path)) else None


def refusal_of(payload: Payload, pinned: Pinned) -> str | None:
    if "--remove" in (command := str(payload.tool_input.get("command"))):
        from memwarden.session.shell import removes_a_pin

        if removes_a_pin(command):
            return "memwarden: only the user can remove a pin. Ask them to run that command."
    path = _ended_by(payload, [f"{store}/{name}" for store, names in pinned.items() for name in names])
    return path and _REASON.format(name=ascii(os.path.basename(path)))
