"""Which names a file of a store can have, and which file a user means."""

from __future__ import annotations

import os
from collections.abc import Collection

from memwarden.base.errors import Usage
from memwarden.base.files import encode
from memwarden.memory.listing import MAX_DEPTH, RESERVED, is_markdown, is_scratch
from memwarden.memory.stores import Store


def is_note_name(name: str) -> bool:
    return is_markdown(name) and is_file_name(name)


def is_file_name(name: str) -> bool:
    """Whether a name stays inside a store, where a listing would find it."""
    try:
        parts = encode(name).split(b"/")
    except UnicodeEncodeError:
        return False
    plain = all(0 < len(part) < 256 and b"\0" not in part for part in parts) and len(parts) <= MAX_DEPTH + 1
    *folders, own = name.split("/")
    is_entered = not any(folder.startswith(".") or is_markdown(folder) for folder in folders)
    return plain and is_entered and (is_markdown(own) or not (is_scratch(own) or name.startswith(RESERVED)))


def name_in(store: Store, given: str, others: Collection[str] = ()) -> str:
    """The name in `store` of a note that a user gave by that name, its stem or its path; or of one of the `others`."""
    path = (
        os.path.join(os.path.realpath(os.path.dirname(given) or "."), os.path.basename(given))
        if "\0" not in given
        else ""
    )
    name = path.removeprefix(store.path + "/") if os.path.isabs(given) or given.startswith(".") else given
    if name in others:
        return name
    name = name if name.lower().endswith(".md") else name + ".md"
    if not is_note_name(name):
        raise Usage(f"{given} is not a note in {store.label}", hint="give its name in the store, such as deploy.md")
    return name
