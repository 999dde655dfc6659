"""Reads that cannot hang and writes that cannot tear. Idle hooks import this, so it stays light."""

from __future__ import annotations

import errno
import os
import stat

TYPE_CHECKING = False  # importing typing would double the cost of an idle hook
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

MAX_FILE = 8 << 20
STAGED_PREFIX = ".memwarden-"


def read_file(path: str, limit: int = MAX_FILE, *, follow: bool = True, truncate: bool = False) -> bytes:
    """Read a regular file of at most `limit` bytes. Anything else, a FIFO above all, is an OSError."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY | (0 if follow else os.O_NOFOLLOW))
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file", path)
        if status.st_size > limit and not truncate:
            raise OSError(errno.EFBIG, f"larger than the limit of {limit >> 20} MiB", path)
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(min(limit, status.st_size + 65536))
    finally:
        os.close(descriptor)


def decode(data: bytes) -> str:
    """Text that encodes back to the very same bytes, whatever they were."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def is_utf16(data: bytes) -> bool:
    return data[:2] in (b"\xff\xfe", b"\xfe\xff")


def decode_saved(data: bytes, errors: str = "replace") -> str:
    """Text as an editor would show it. The byte order mark decides, and a lone CR ends a line."""
    text = data.decode("utf-16", "replace") if is_utf16(data) else data.decode("utf-8-sig", errors)
    return "\r\n".join(part.replace("\r", "\n") for part in text.split("\r\n")) if "\r" in text else text


def edited(data: bytes, edit: Callable[[str], str]) -> bytes:
    """A file after an `edit` of its text, still in its own encoding."""
    text = decode_saved(data) if is_utf16(data) else decode(data)
    if (new := edit(text)) == text:
        return data
    return new.encode("utf-16") if is_utf16(data) else encode(new)


def _flush(descriptor: int) -> None:
    """On a Mac, fsync leaves the bytes in the drive's cache. Some of its file systems can do no better."""
    import fcntl

    os.fsync(descriptor)
    try:
        if hasattr(fcntl, "F_FULLFSYNC"):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError:
        return


def write_new(
    path: str, data: bytes | Iterable[bytes], mode: int, *, durable: bool = True, modified: float | None = None
) -> None:
    """Write a file that must not exist yet. It is private until it is whole."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        os.fchmod(file.fileno(), mode)
        if modified is not None:
            os.utime(file.fileno(), (modified, modified))
        if durable:
            _flush(file.fileno())


def write_atomic(
    path: str,
    data: bytes | Iterable[bytes],
    mode: int = 0o600,
    *,
    durable: bool = True,
    only_if: Callable[[], bool] = lambda: True,
) -> bool:
    """Replace `path` whole or not at all, `only_if` being asked at the last moment. A cache need not be `durable`."""
    directory = os.path.dirname(path)
    staged = os.path.join(directory, f"{STAGED_PREFIX}{os.urandom(6).hex()}.tmp")
    try:
        write_new(staged, data, mode, durable=durable)
        if not only_if():
            remove(staged)
            return False
        os.replace(staged, path)
    except BaseException:
        remove(staged)
        raise
    if durable:
        sync_directory(directory)
    return True


def sync_directory(directory: str) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        _flush(descriptor)
    finally:
        os.close(descriptor)


def remove(path: str) -> bool:
    """Remove a file if it is there, and say whether it was."""
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def touch(path: str, moment: float) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path, (moment, moment))


def names_in(directory: str) -> list[str]:
    """A directory's names in order; none if it cannot be listed."""
    try:
        return sorted(os.listdir(directory))
    except OSError:
        return []


def remove_staged(directory: str) -> None:
    """Clear away what a killed `write_atomic` left behind."""
    for name in names_in(directory):
        if name.startswith(STAGED_PREFIX) and name.endswith(".tmp"):
            remove(os.path.join(directory, name))
