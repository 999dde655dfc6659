"""The lock that the client writes when a consolidation starts, and leaves alone when it ends."""

import os
from typing import Literal, NamedTuple, Optional

from memwarden.base.files import read_file


class Lock(NamedTuple):
    time: float
    empty: bool
    touched: int  # its ctime, the only trace of a second cancelled run


def read_lock(path: str) -> Optional[Lock]:
    """The lock, or None if there is none. One that is there and cannot be read is an OSError."""
    try:
        status = os.lstat(path)
        fields = read_file(path, 256, follow=False, truncate=True).split()
    except (FileNotFoundError, NotADirectoryError):
        return None
    # One storage backend puts the time, in milliseconds, under the process id.
    written = len(fields) > 1 and fields[1].isdigit() and len(fields[1]) <= 14
    return Lock(int(fields[1]) / 1000 if written else status.st_mtime, not fields, status.st_ctime_ns)


def lock_move(
    before: Optional[Lock], after: Optional[Lock], *, edits: bool
) -> Optional[Literal["started", "interrupted"]]:
    """What happened between two looks at the lock. `edits` says whether any file changed meanwhile."""
    if after is None:
        return "interrupted" if before else None
    if after.empty:
        again = before is not None and before.empty and after.time == before.time
        return "interrupted" if not again or (edits and after != before) else None
    if before is None or before.empty or after.time > before.time:
        return "started"
    return "interrupted" if after.time < before.time else None
