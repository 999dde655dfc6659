"""Every version's bytes, compressed and named by their SHA-256."""

import zlib

from memwarden.base.state import Damaged, State


def digest(data: bytes) -> bytes:
    from hashlib import sha256  # slow to import, and an unchanged store needs none

    return sha256(data).digest()


def keep_copy(state: State, data: bytes) -> bytes:
    name = digest(data)
    if not has_copy(state, name):
        state.insert("copies", hash=name, size=len(data), data=zlib.compress(data))
    return name


def has_copy(state: State, name: bytes) -> bool:
    return state.row("SELECT 1 FROM copies WHERE hash = ?", name) is not None


def unpack(name: bytes, packed: bytes) -> bytes | None:
    """A copy's bytes, unless it is damaged."""
    try:
        data = zlib.decompress(packed)
    except (zlib.error, TypeError):
        return None
    return data if digest(data) == name else None


def read_copy(state: State, name: bytes | None) -> bytes | None:
    """A version's bytes, or None if it has been thinned out."""
    packed = state.value("SELECT data FROM copies WHERE hash = ?", name)
    if name is None or packed is None:
        return None
    if (data := unpack(name, packed)) is None:
        raise Damaged(f"the copy {name.hex()[:12]} is damaged", hint="run `memwarden admin verify`")
    return data
