"""Small JSON files of our own."""

import json
from collections.abc import Callable
from typing import Any

from memwarden.base.files import read_file, write_atomic
from memwarden.base.records import Json


def read_json(path: str) -> Json:
    """The object in a file that we can do without; empty if it is missing or damaged."""
    try:
        value = json.loads(read_file(path))
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def write_json(path: str, value: Json) -> None:
    write_atomic(path, json.dumps(value, indent=1).encode() + b"\n")


def map_strings(value: Any, edit: Callable[[str], str]) -> Any:
    """A JSON value with each of its strings edited, and each key that is the name of a note."""
    if isinstance(value, dict):
        return {
            edit(key) if key.lower().endswith(".md") else key: map_strings(item, edit) for key, item in value.items()
        }
    if isinstance(value, list):
        return [map_strings(item, edit) for item in value]
    return edit(value) if isinstance(value, str) else value
