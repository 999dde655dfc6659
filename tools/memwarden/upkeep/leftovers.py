"""The files in a store's folder that are not notes, such as an editor's backups. No purge changes them."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from memwarden.base.files import decode_saved, read_file
from memwarden.memory.stores import Store


def other_files(store: Store, notes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each one's name and text."""
    for folder, inside, names in os.walk(store.path):
        inside[:] = sorted(set(inside) - {".git"})
        for name in sorted(os.path.relpath(f"{folder}/{name}", store.path) for name in names):
            if name not in notes:
                with suppress(OSError):
                    yield name, decode_saved(read_file(f"{store.path}/{name}", follow=False))
