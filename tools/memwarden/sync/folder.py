"""A place that is a folder, which something else shares. Each machine's part is a folder in it."""

from __future__ import annotations

import errno
import os
import re
import shutil
import stat
from collections.abc import Collection

from memwarden.base.errors import Unusable, cause
from memwarden.base.files import MAX_FILE, names_in, read_file, remove, write_atomic
from memwarden.history.records import digest
from memwarden.sync.parts import HEAD, MACHINE, OBJECT, Contents, Forbidden, Unsound


class Folder:
    def __init__(self, path: str) -> None:
        self._path = path
        self.keeps_earlier_versions = False

    def connect(self) -> None:
        """A missing folder is most likely on a disk that is not mounted, so it is never made anew."""
        if not os.path.isdir(self._path):
            raise Unusable(f"{self._path} is missing, or not mounted", hint="nothing was changed; mount it, or make it")

    def close(self) -> None:
        """There is nothing to clear away."""

    def machines(self) -> list[str]:
        names = (name for name in names_in(self._path) if re.fullmatch(MACHINE, name))
        return sorted(name for name in names if not os.path.islink(f"{self._path}/{name}"))

    def head(self, machine: str) -> bytes:
        return self.read(machine, [HEAD]).get(HEAD, b"")

    def read(self, machine: str, names: Collection[str]) -> Contents:
        """Return those that are there."""
        found = {}
        for name in names:
            path = f"{self._path}/{machine}/{name}"
            try:
                status = os.lstat(path)
                if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE:
                    raise Forbidden(f"{name} is no regular file, or is too large")
                found[name] = read_file(path, follow=False)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                is_evicted = error.errno == errno.EDEADLK  # as a cloud drive on a Mac says it
                advice = "; have the sharing tool download this folder, and keep it on the disk" if is_evicted else ""
                raise Unsound(f"a file of it cannot be read: {cause(error)}{advice}") from error
        return found

    def _is_whole(self, machine: str, name: str) -> bool:
        try:
            return digest(self.read(machine, [name]).get(name, b"")).hex() == name.partition(".")[0]
        except Unsound:
            return False

    def intact(self, machine: str, names: Collection[str], verified: float, is_current: bool) -> set[str]:
        """Return those that our own part has. Only what was touched since it was `verified` is read."""
        try:
            entries = [each for each in os.scandir(f"{self._path}/{machine}") if each.name in names]
            rounding = 2  # seconds, on some disks
            touched = {each.name for each in entries if each.stat(follow_symlinks=False).st_ctime > verified - rounding}
        except OSError:
            return set()
        return {each.name for each in entries if each.name not in touched or self._is_whole(machine, each.name)}

    def publish(self, machine: str, head: bytes, new: Contents, kept: Collection[str]) -> None:
        """The head is written after all that it names, and before what it no longer names goes."""
        folder = f"{self._path}/{machine}"
        try:
            if os.path.islink(folder):
                os.unlink(folder)
            os.makedirs(folder, 0o700, exist_ok=True)
            for name, data in new.items():
                write_atomic(f"{folder}/{name}", data, durable=False)
            write_atomic(f"{folder}/{HEAD}", head)
            for name in set(names_in(folder)) - {HEAD, *new, *kept}:
                is_ours = re.match(rf"{OBJECT}|[0-9a-f]{{64}}|\.memwarden-", name)  # or a sharing tool's copy of that
                if is_ours and not os.path.isdir(f"{folder}/{name}"):
                    remove(f"{folder}/{name}")
        except OSError as error:
            raise self._unwritable(error) from error

    def withdraw(self, machine: str) -> None:
        try:
            if machine in self.machines():
                shutil.rmtree(f"{self._path}/{machine}")
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> Unusable:
        return Unusable(f"cannot write in {self._path}: {cause(error)}", hint="mend that; nothing is lost")
