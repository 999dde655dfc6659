"""Small JSON files of our own."""

import json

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
