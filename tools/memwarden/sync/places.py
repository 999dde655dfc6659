"""The two kinds of place: a shared folder and a git repository. Each machine writes only its own part."""

from __future__ import annotations

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Collection
from contextlib import suppress
from typing import Union

from memwarden.base import git
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import MAX_FILE, decode, names_in, read_file, remove, write_atomic
from memwarden.base.statefiles import SYNC_REPOSITORY
from memwarden.sync.parts import HEAD, MACHINE, OBJECT

Contents = dict[str, bytes]  # by name in a part
Usable = dict[str, bool]  # by name in a part, whether it is a regular file within the limit
_BRANCHES = "refs/heads/memwarden"
_PATIENCE = 180  # seconds for a transfer


def is_a_url(place: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]*://|[\w.@-]+:", place)) or os.path.isfile(f"{place}/HEAD")


def without_password(place: str) -> str:
    return re.sub(r"(?<=://)[^/@]*:[^/@]*@", "", place)


class Folder:
    def __init__(self, path: str) -> None:
        self._path = path

    def fetch(self) -> None:
        """A missing folder is most likely on a disk that is not mounted, so it is never made anew."""
        if not os.path.isdir(self._path):
            raise Unusable(f"{self._path} is missing, or not mounted", hint="nothing was changed; mount it, or make it")

    def machines(self) -> list[str]:
        names = (name for name in names_in(self._path) if re.fullmatch(MACHINE, name))
        return sorted(name for name in names if not os.path.islink(f"{self._path}/{name}"))

    def names(self, machine: str) -> list[str]:
        return names_in(f"{self._path}/{machine}")

    def usable(self, machine: str, names: Collection[str]) -> Usable:
        found = {}
        for name in names:
            with suppress(OSError):
                status = os.lstat(f"{self._path}/{machine}/{name}")
                found[name] = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE
        return found

    def touched_since(self, machine: str, names: Collection[str], moment: float) -> list[str]:
        """Those that something may have damaged. Some disks round times to two seconds."""
        entries = (each for each in os.scandir(f"{self._path}/{machine}") if each.name in names) if names else ()
        return [each.name for each in entries if each.stat(follow_symlinks=False).st_ctime > moment - 2]

    def read(self, machine: str, names: Collection[str]) -> Contents:
        """Those that are there, and usable."""
        found = {}
        for name in names:
            with suppress(OSError):
                found[name] = read_file(f"{self._path}/{machine}/{name}", follow=False)
        return found

    def publish(self, machine: str, head: bytes, new: Contents, kept: Collection[str]) -> None:
        """The head is written after all that it names, and before what it no longer names goes."""
        folder, there = f"{self._path}/{machine}", set(self.names(machine))
        try:
            if os.path.islink(folder):
                os.unlink(folder)
            os.makedirs(folder, 0o700, exist_ok=True)
            for name, data in new.items():
                write_atomic(f"{folder}/{name}", data, durable=False)
            write_atomic(f"{folder}/{HEAD}", head)
            for name in there - {HEAD, *new, *kept}:
                if re.match(rf"{OBJECT}|\.memwarden-", name):
                    remove(f"{folder}/{name}")
        except OSError as error:
            raise Unusable(
                f"cannot write in {self._path}: {cause(error)}", hint="mend that; nothing is lost"
            ) from error

    def discard(self, machine: str, names: Collection[str]) -> None:
        for name in names:
            with suppress(OSError):
                os.unlink(f"{self._path}/{machine}/{name}")

    def withdraw(self, machine: str) -> None:
        shutil.rmtree(f"{self._path}/{machine}", ignore_errors=True)


class Repository:
    """A part is a branch with one commit and no parent. Blobs are read without a checkout, from a bare copy of ours."""

    def __init__(self, url: str, state_dir: str) -> None:
        self._url, self._copy = url, SYNC_REPOSITORY.path(state_dir)
        self._trees: dict[str, dict[str, tuple[str, bool]]] = {}  # by machine and name, a blob and whether it is usable

    def _environment(self) -> dict[str, str]:
        """git must never prompt. The user's own ssh command stays, if they have one."""
        env = git.environment() | {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
        env |= {
            "GCM_INTERACTIVE": "never",
            "GIT_ALLOW_PROTOCOL": os.environ.get("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"),
        }
        has_its_own = (
            env.get("GIT_SSH") or env.get("GIT_SSH_COMMAND") or git.ask(self._copy, "config", "core.sshCommand")
        )
        return env if has_its_own else env | {"GIT_SSH_COMMAND": "ssh -o BatchMode=yes -o ConnectTimeout=20"}

    def _transfer(self, *arguments: str) -> None:
        settings = (
            "core.hooksPath=/dev/null",
            "maintenance.auto=false",
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=30",
        )
        command = [git.program(), "-C", self._copy, *(word for each in settings for word in ("-c", each)), *arguments]
        try:  # in a session of its own, ssh has no terminal to ask on
            done = subprocess.run(
                command,
                input=b"",
                capture_output=True,
                timeout=_PATIENCE,
                env=self._environment(),
                start_new_session=True,
            )
            said = decode(done.stderr).strip().partition("\n")[0] if done.returncode else None
        except subprocess.TimeoutExpired:
            said = "it did not answer in time"
        if said is not None:
            hint = "nothing was changed; see that `git ls-remote` reaches it without asking for anything"
            raise Unusable(without_password(f"cannot reach {self._url}: {said}"), hint)

    def fetch(self) -> None:
        for folder, _, names in os.walk(f"{self._copy}/refs"):  # left by a run that was killed
            for name in (name for name in names if name.endswith(".lock")):
                remove(f"{folder}/{name}")
        remove(f"{self._copy}/packed-refs.lock")
        if not os.path.exists(f"{self._copy}/config"):
            git.run(os.path.dirname(self._copy), "init", "--quiet", "--bare", "--template=", self._copy)
        self._transfer("fetch", "--quiet", "--prune", "--no-tags", "--", self._url, f"+{_BRANCHES}/*:refs/parts/*")

    def machines(self) -> list[str]:
        names = decode(git.run(self._copy, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/parts")).split()
        return [name for name in names if re.fullmatch(MACHINE, name)]

    def _tree(self, machine: str) -> dict[str, tuple[str, bool]]:
        if machine not in self._trees:
            rows = decode(git.ask(self._copy, "ls-tree", "-zl", f"refs/parts/{machine}") or b"").split("\0")[:-1]
            fields = ((*row.partition("\t")[0].split(), row.partition("\t")[2]) for row in rows)
            self._trees[machine] = {
                name: (blob, mode == "100644" and size.isdecimal() and int(size) <= MAX_FILE)
                for mode, _, blob, size, name in fields
            }
        return self._trees[machine]

    def names(self, machine: str) -> list[str]:
        return list(self._tree(machine))

    def usable(self, machine: str, names: Collection[str]) -> Usable:
        return {name: self._tree(machine)[name][1] for name in names if name in self._tree(machine)}

    def touched_since(self, machine: str, names: Collection[str], moment: float) -> list[str]:
        """git checks its own objects, so these are only the ones that are no longer plain files."""
        return [name for name, is_usable in self.usable(machine, names).items() if not is_usable]

    def read(self, machine: str, names: Collection[str]) -> Contents:
        wanted = [name for name, is_usable in self.usable(machine, names).items() if is_usable]
        blobs = "".join(f"{self._tree(machine)[name][0]}\n" for name in wanted).encode()
        batch, found, at = git.run(self._copy, "cat-file", "--batch", given=blobs) if wanted else b"", {}, 0
        for name in wanted:
            start = batch.index(b"\n", at) + 1
            at = start + int(batch[at:start].split()[-1]) + 1
            found[name] = batch[start : at - 1]
        return found

    def publish(self, machine: str, head: bytes, new: Contents, kept: Collection[str]) -> None:
        def inline(name: str, data: bytes) -> bytes:
            return b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(data), data)

        files = [f"M 100644 {self._tree(machine)[name][0]} {name}\n".encode() for name in kept]
        files += (inline(name, data) for name, data in new.items())
        start = b"reset refs/outgoing\ncommit refs/outgoing\ncommitter memwarden <> 1 +0000\ndata 7\nmemory\n"
        git.run(self._copy, "fast-import", "--quiet", "--force", given=b"".join([start, inline(HEAD, head), *files]))
        self._transfer("push", "--quiet", "--no-verify", "--", self._url, f"+refs/outgoing:{_BRANCHES}/{machine}")
        git.ask(self._copy, "-c", "gc.autoDetach=false", "-c", "gc.pruneExpire=now", "gc", "--auto", "--quiet")

    def discard(self, machine: str, names: Collection[str]) -> None:
        for name in names:
            self._tree(machine).pop(name, None)

    def withdraw(self, machine: str) -> None:
        if machine in self.machines():
            self._transfer("push", "--quiet", "--no-verify", "--", self._url, f":{_BRANCHES}/{machine}")
        shutil.rmtree(self._copy, ignore_errors=True)


Place = Union[Folder, Repository]


def place_at(place: str, state_dir: str) -> Place:
    return Repository(place, state_dir) if is_a_url(place) else Folder(place)
