"""Caches of stats, which can be large and are read on every run. Idle hooks import this, so it stays light."""

from __future__ import annotations

import marshal
import os

from memwarden.base.files import read_file, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read_cache(path: str) -> dict[Any, Any]:
    """Empty if it is missing or damaged."""
    try:
        return dict(marshal.loads(read_file(path, 64 << 20)))
    except (OSError, ValueError, EOFError, TypeError):
        return {}


def write_cache(path: str, values: dict[Any, Any]) -> None:
    """If it cannot be written, the next run does without."""
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        write_atomic(path, marshal.dumps(values), durable=False)
    except OSError:
        return
