"""A place that is a git repository. Each machine's part is a branch with one commit and no parent.

No copy of the repository is kept, since a purge could not reach the other machines' text in it. Commits without parents
share nothing in a transfer, so a copy would save little. Only each part's `part.json` is cached.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.caches import read_cache, write_cache
from memwarden.base.errors import Unusable
from memwarden.base.files import MAX_FILE, decode
from memwarden.base.remotes import without_credentials
from memwarden.base.statefiles import SYNC_HEADS, SYNC_REPOSITORY
from memwarden.sync.parts import HEAD, MACHINE, Contents, Forbidden, Head, Unreachable, head_bytes

_BRANCHES = "refs/heads/memwarden"
_FIRST_BRANCH = "refs/heads/main"
_README = b"memwarden keeps Claude Code's memory in the branches memwarden/* of this repository.\n"
_PATIENCE = 180  # seconds for a transfer
_SETTINGS = (  # whatever the user's own are
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "push.gpgSign=false",
    "push.followTags=false",
    "push.negotiate=false",
    "push.recurseSubmodules=no",
    "fetch.recurseSubmodules=no",
    "submodule.recurse=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=30",
)
_IS_NOT_ALLOWED = r"(?i)denied to|not allowed|read.only|write access|error: 403"


class _Rejected(Unusable):
    """The place was reached, and said no."""


class _Blob(NamedTuple):
    id: str
    is_usable: bool


class Repository:
    def __init__(self, url: str, state_dir: str) -> None:
        self._url, self._state_dir, self._scratch = url, state_dir, SYNC_REPOSITORY.path(state_dir)
        self._refs: dict[str, str] = {}  # by name, the commit of each branch there
        self._trees: dict[str, dict[str, _Blob]] = {}  # of the parts that have been fetched, by machine and name
        self._cache = read_cache(SYNC_HEADS.path(state_dir))  # by commit its part.json, and the commit that we pushed
        self.keeps_earlier_versions = False  # it has just refused both to replace our branch and to delete it

    # Running git.

    @cached_property
    def _environment(self) -> dict[str, str]:
        """git must never prompt. The user's own ssh command stays, if they have one."""
        env = git.environment() | {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
        env |= {"GCM_INTERACTIVE": "never", "LANGUAGE": "en", "GIT_CEILING_DIRECTORIES": os.path.dirname(self._scratch)}
        env.setdefault("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
        is_over_ssh = not self._url.startswith(("/", "file:"))
        has_a_variable = env.get("GIT_SSH") or env.get("GIT_SSH_COMMAND")
        if is_over_ssh and not has_a_variable and not git.ask("/", "config", "core.sshCommand"):
            env["GIT_SSH_COMMAND"] = "ssh -o BatchMode=yes -o ConnectTimeout=20"
        return env

    def _run(self, *arguments: str, given: bytes = b"", **variables: str) -> subprocess.CompletedProcess[bytes]:
        settings = (word for each in _SETTINGS for word in ("-c", each))
        try:  # in a session of its own, ssh has no terminal to ask on
            return subprocess.run(
                [git.program(), f"--git-dir={self._scratch}", *settings, *arguments],
                input=given,
                capture_output=True,
                timeout=_PATIENCE,
                env=self._environment | variables,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(arguments, 1, b"", b"it did not answer in time")

    def _unreachable(self, done: subprocess.CompletedProcess[bytes]) -> Unusable:
        said = decode(done.stderr).strip().partition("\n")[0]
        hint = "nothing was changed; see that `git ls-remote` reaches it without asking for anything"
        return Unreachable(without_credentials(f"cannot reach {self._url}: {said}"), hint)

    def _transfer(self, *arguments: str) -> bytes:
        if (done := self._run(*arguments)).returncode:
            raise self._unreachable(done)
        return done.stdout

    def _locally(self, *arguments: str, given: bytes = b"", **variables: str) -> bytes:
        if (done := self._run(*arguments, given=given, **variables)).returncode:
            message = f"git {arguments[0]} failed: {decode(done.stderr).strip()}"
            raise Unusable(message, hint="check the free space in the state directory, and your git's settings")
        return done.stdout

    def _push(self, refspec: str) -> None:
        done = self._run("push", "--porcelain", "--no-verify", "--", self._url, refspec)
        if not done.returncode:
            return
        said = decode(done.stderr)
        reasons = re.findall(r"(?m)^!.*\t(.*)", decode(done.stdout))
        if not reasons and not re.search(f"{_IS_NOT_ALLOWED}|hash algorithm", said):
            raise self._unreachable(done)
        reasons += (line.strip() for line in re.findall(r"(?m)^(?:remote|fatal|ERROR): *(\S.*)", said)[:2])
        hint = "nothing is lost; let this account push, force-push and delete the branches memwarden/*"
        raise _Rejected(without_credentials(f"{self._url} refused the push: {'; '.join(reasons)}"), hint)

    def _make_scratch(self, algorithm: str | None = None) -> None:
        """An empty repository, with the hash that the place uses."""
        if algorithm or not os.path.exists(self._scratch):
            SYNC_REPOSITORY.remove(self._state_dir)
            usual = "sha256" if any(len(commit) == 64 for commit in self._refs.values()) else "sha1"
            os.mkdir(self._scratch, 0o700)
            self._locally("init", "--quiet", "--bare", "--template=", GIT_DEFAULT_HASH=algorithm or usual)

    # Reading.

    def connect(self) -> None:
        self.close()  # after a run that was killed
        listed = decode(self._transfer("ls-remote", "--heads", "--", self._url))
        self._refs = {name: commit for commit, name in re.findall(r"(?m)^([0-9a-f]+)\t(\S+)", listed)}

    def close(self) -> None:
        self._trees.clear()
        SYNC_REPOSITORY.remove(self._state_dir)

    def machines(self) -> list[str]:
        names = (name.removeprefix(f"{_BRANCHES}/") for name in self._refs)
        return sorted(name for name in names if re.fullmatch(MACHINE, name))

    def _tree(self, machine: str) -> dict[str, _Blob]:
        if machine not in self._trees:
            self._make_scratch()
            refspec = f"+{_BRANCHES}/{machine}:refs/parts/{machine}"
            self._transfer("fetch", "--quiet", "--depth=1", "--no-tags", "--", self._url, refspec)
            rows = decode(self._locally("ls-tree", "-zl", f"refs/parts/{machine}")).split("\0")[:-1]
            fields = ((*row.partition("\t")[0].split(), row.partition("\t")[2]) for row in rows)
            self._trees[machine] = {
                name: _Blob(blob, mode == "100644" and size.isdecimal() and int(size) <= MAX_FILE)
                for mode, _, blob, size, name in fields
            }
        return self._trees[machine]

    def _remember(self, values: dict[str, object]) -> None:
        current = {"pushed", *self._refs.values()}
        self._cache = {key: value for key, value in (self._cache | values).items() if key in current}
        write_cache(SYNC_HEADS.path(self._state_dir), self._cache)

    def head(self, machine: str) -> bytes:
        commit = self._refs[f"{_BRANCHES}/{machine}"]
        if isinstance(cached := self._cache.get(commit), bytes):
            return cached
        head = self.read(machine, [HEAD]).get(HEAD, b"")
        if b'"format": 1,' not in head:  # that may hold a remote's credential
            self._remember({commit: head})
        return head

    def read(self, machine: str, names: Collection[str]) -> Contents:
        """Return those that are there."""
        tree = self._tree(machine) if names else {}
        wanted = [name for name in names if name in tree]
        if forbidden := next((name for name in wanted if not tree[name].is_usable), None):
            raise Forbidden(f"{forbidden} is no regular file, or is too large")
        blobs = "".join(f"{tree[name].id}\n" for name in wanted).encode()
        batch = self._locally("cat-file", "--batch", given=blobs) if wanted else b""
        return {name: data for name, data in zip(wanted, git.blobs_in(batch)) if data is not None}

    def intact(self, machine: str, names: Collection[str], verified: float, is_current: bool) -> set[str]:
        """A part is pushed whole, so all of it can stay or none."""
        is_as_pushed = self._refs.get(f"{_BRANCHES}/{machine}", "") == self._cache.get("pushed")
        return set(names) if is_current and is_as_pushed else set()

    # Writing.

    def _commit(self, files: Contents, parent: str | None = None) -> str:
        self._make_scratch()
        lines = [b"reset refs/outgoing\ncommit refs/outgoing\ncommitter memwarden <> 1 +0000\ndata 7\nmemory\n"]
        if parent:
            lines.append(f"from {parent}^0\ndeleteall\n".encode())
        lines += (
            b"M 100644 inline %s\ndata %d\n%s\n" % (name.encode(), len(data), data) for name, data in files.items()
        )
        self._locally("fast-import", "--quiet", "--force", given=b"".join(lines))
        return decode(self._locally("rev-parse", "refs/outgoing")).strip()

    def _push_a_first_branch(self) -> None:
        """Hosts protect the first branch of a repository, so no part may be that."""
        for algorithm in ("sha1", "sha256"):  # an empty repository does not say which it uses
            self._make_scratch(algorithm)
            commit = self._commit({"README": _README})
            try:
                self._push(f"{commit}:{_FIRST_BRANCH}")
            except _Rejected as error:
                if "hash algorithm" in error.message:
                    continue
            return

    def _is_deleted(self, branch: str) -> bool:
        self._make_scratch()
        try:
            self._push(f":{branch}")
        except _Rejected:
            return False
        return True

    def _replace(self, machine: str, files: Contents) -> str:
        """Where a force push is refused the branch is deleted first, and where that is too it gets a further commit."""
        branch, commit = f"{_BRANCHES}/{machine}", self._commit(files)
        try:
            self._push(f"+{commit}:{branch}")
        except _Rejected:
            if branch not in self._refs:
                raise
            if not self._is_deleted(branch):
                self._tree(machine)
                commit = self._commit(files, parent=f"refs/parts/{machine}")
                self.keeps_earlier_versions = True
            self._push(f"{commit}:{branch}")
        self._refs[branch] = commit
        return commit

    def publish(self, machine: str, head: bytes, new: Contents, kept: Collection[str]) -> None:
        if not self._refs:
            self._push_a_first_branch()
        commit = self._replace(machine, new | {HEAD: head})
        self._remember({commit: head, "pushed": commit})

    def withdraw(self, machine: str) -> None:
        """A branch that cannot be deleted is left with a part that lists nothing."""
        if machine in self.machines() and not self._is_deleted(f"{_BRANCHES}/{machine}"):
            self._replace(machine, {HEAD: head_bytes(Head("", "", []))})
