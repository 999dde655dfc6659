"""The text of a version. Hooks need this without the rules of loss, which are slow to import."""

from __future__ import annotations

from memwarden.base.files import decode_saved
from memwarden.history.records import Version
from memwarden.history.repository import History


def text_of(history: History, version: Version | None) -> str:
    """Empty for a symlink, and for a version that is no longer kept."""
    return "" if version is None or version.is_link else decode_saved(history.copies.read(version) or b"")
