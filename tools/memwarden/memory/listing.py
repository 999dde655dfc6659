"""The stats of a store's files: all that an unchanged store costs. Idle hooks import this, so it stays light."""

import errno
import marshal
import os
import stat
from itertools import accumulate, islice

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
MAX_OTHER_BYTES = 64 << 20  # of a store's files that are no Markdown
_MARKDOWN = (".md", ".MD", ".Md")
_SCRATCH = ("~", ".tmp", ".swp", ".lock", ".part", "Thumbs.db", "desktop.ini", "Icon\r")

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


def is_markdown(name: str) -> bool:
    return name.endswith(_MARKDOWN)


def is_scratch(name: str) -> bool:
    """Whether a file that is no Markdown is hidden, or belongs to an editor, a sync tool or the system."""
    return name.startswith((".", "~", "#")) or name.endswith(_SCRATCH) or ".tmp." in name or ".md." in name


def _is_another_file(entry: "os.DirEntry[str]", folder: str) -> bool:
    is_a_file = entry.is_file(follow_symlinks=False) or entry.is_symlink()
    return is_a_file and not is_scratch(entry.name) and not folder.startswith(RESERVED)


def list_store(path: str) -> Listing:
    """Every file by its name in the store, and the lock. Hidden and symlinked folders are not entered.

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
                if name.endswith(_MARKDOWN) or (name == LOCK and not folder) or _is_another_file(entry, folder):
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
    found = {name: stats[name] for name in sorted(stats) if name.endswith(_MARKDOWN)}
    if sum(min(entry[1], MAX_FILE) for entry in found.values()) > MAX_BYTES:
        raise TooLarge(errno.EFBIG, f"it holds more than {MAX_BYTES >> 20} MiB of Markdown")
    return found


def other_files(stats: Listing) -> Listing:
    """Those that are no Markdown, the smallest first."""
    names = (name for name in stats if name not in (LOCK, BEHIND_INDEX) and not name.endswith(_MARKDOWN))
    return {name: stats[name] for name in sorted(names, key=lambda name: (stats[name][1], name))}


def beyond_the_limit(stats: Listing) -> list[str]:
    """The files that are no Markdown, and that history has no room for."""
    others = other_files(stats)
    totals = accumulate(status[1] if status[1] <= MAX_FILE else 0 for status in others.values())
    return [name for name, total in zip(others, totals) if total > MAX_OTHER_BYTES or others[name][1] > MAX_FILE]


def guarded(stats: Listing) -> Listing:
    """All the files of a listing that history keeps."""
    beyond = set(beyond_the_limit(stats))
    return markdown(stats) | {name: status for name, status in other_files(stats).items() if name not in beyond}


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
