"""Renames that delete nothing, which `os` does not offer. Each returns False if this system or disk cannot do it."""

import errno
import os
import sys

_WORKING_DIRECTORY = -100  # AT_FDCWD on Linux


def _rename(source: str, target: str, linux_flag: int, mac_flag: int) -> bool:
    paths = os.fsencode(source), os.fsencode(target)
    try:
        import ctypes  # only a plan needs it, and some builds of Python lack it

        libc = ctypes.CDLL(None, use_errno=True)
        if sys.platform == "darwin":
            result = libc.renamex_np(*paths, mac_flag)
        else:
            result = libc.renameat2(_WORKING_DIRECTORY, paths[0], _WORKING_DIRECTORY, paths[1], linux_flag)
    except (ImportError, AttributeError, OSError):
        return False
    if result != 0 and (number := ctypes.get_errno()) in (errno.ENOENT, errno.EEXIST):
        raise OSError(number, os.strerror(number), target)
    return bool(result == 0)


def exchange(source: str, target: str) -> bool:
    """Give two files each other's names at once. Raises FileNotFoundError if one is missing."""
    return _rename(source, target, linux_flag=2, mac_flag=2)  # RENAME_EXCHANGE, RENAME_SWAP


def rename_if_free(source: str, target: str) -> bool:
    """Raises FileExistsError if there is a `target`."""
    return _rename(source, target, linux_flag=1, mac_flag=4)  # RENAME_NOREPLACE, RENAME_EXCL
