"""The stats of a store's files: all that an unchanged store costs. Idle hooks import this, so it stays light."""

import errno
import marshal
import os
import stat
from itertools import islice

from memwarden.base.files import MAX_FILE

INDEX = "MEMORY.md"
LOCK = ".consolidate-lock"
OVERFLOW = "MEMORY-overflow"
OVERFLOW_TITLE = "More of this index"
ARCHIVE = "MEMORY-archive.md"
RESERVED = ("team/", "logs/", "sessions/", "proposals/")  # the client's own folders, which no index lists
MAX_ENTRIES = 50_000
MAX_DEPTH = 10
MAX_BYTES = 512 << 20

# mode, size, mtime, ctime, inode. The ctime gives away an edit that keeps the size and the mtime.
Stat = tuple[int, int, int, int, int]
Listing = dict[str, Stat]
Renames = dict[str, str]  # each file's new name, by its old one
BEHIND_INDEX = "/"  # no file has this name: it holds the stat of what a symlinked index points at
UNSETTLED = (0, 0, 0, 0, 0)


class TooLarge(OSError):
    hint = "point the memory directory at a folder of its own, or list it under [stores] ignore"


def is_list(name: str) -> bool:
    """Whether a file is the index, or holds lines that were moved out of it."""
    return name == INDEX or (name.startswith((OVERFLOW, ARCHIVE[:-3])) and "/" not in name)


def stat_of(status: os.stat_result) -> Stat:
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def list_store(path: str) -> Listing:
    """Every `.md` entry by its name in the store, and the lock. Hidden and symlinked folders are not entered.

    A store that cannot be listed whole is an OSError, so that a part of it is never taken for all.
    """
    stats: Listing = {}
    folders, seen = [""], 0
    for folder in folders:
        try:
            descriptor = os.open(f"{path}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            continue
        try:
            entries = list(islice(os.scandir(descriptor), MAX_ENTRIES + 1))
            if (seen := seen + len(entries)) > MAX_ENTRIES:
                raise TooLarge(errno.EFBIG, f"it holds more than {MAX_ENTRIES:,} files", path)
            for entry in entries:
                name = entry.name
                if name.endswith((".md", ".MD", ".Md")) or (name == LOCK and not folder):
                    try:
                        s = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    stats[folder + name] = s.st_mode, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino
                elif name[0] != "." and entry.is_dir(follow_symlinks=False):
                    if folder.count("/") == MAX_DEPTH:
                        raise TooLarge(errno.EFBIG, f"its folders are more than {MAX_DEPTH} deep", path)
                    folders.append(f"{folder}{name}/")
        finally:
            os.close(descriptor)
    if INDEX not in stats and stats and os.path.lexists(f"{path}/{INDEX}"):  # the disk ignores case
        stats = {INDEX if name.lower() == INDEX.lower() else name: status for name, status in stats.items()}
    if INDEX in stats and stat.S_ISLNK(stats[INDEX][0]) and os.path.exists(f"{path}/{INDEX}"):
        stats[BEHIND_INDEX] = stat_of(os.stat(f"{path}/{INDEX}"))
    return stats


def markdown(stats: Listing) -> Listing:
    """The index and the notes of a listing, if they are not too much to read."""
    found = {name: stats[name] for name in sorted(stats) if name not in (LOCK, BEHIND_INDEX)}
    if sum(min(entry[1], MAX_FILE) for entry in found.values()) > MAX_BYTES:
        raise TooLarge(errno.EFBIG, f"it holds more than {MAX_BYTES >> 20} MiB of Markdown")
    return found


def is_settled(ctime: int, began: float) -> bool:
    tick = 0.012 if ctime % 10**9 else 2  # a file system that gives whole seconds may round to two
    clock_was_set_back = ctime / 1e9 > began + 60
    return ctime / 1e9 < began - tick or clock_was_set_back


def settled(stats: Listing, began: float) -> Listing:
    """The stats to remember of a listing that `began` then.

    Very fresh ones are not remembered: another edit in the same tick of the clock would leave them unchanged.
    """
    return {name: status if is_settled(status[3], began) else UNSETTLED for name, status in stats.items()}


def signature(value: Listing) -> bytes:
    """Bytes that are equal for equal listings. Later marshal versions also encode object identity."""
    return marshal.dumps(value, 2)
