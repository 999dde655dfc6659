"""What we need to know of a git repository: its place, found as the client finds it; all else from `git`."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Optional

from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode, read_file
from memwarden.base.paths import which

_OF_ONE_REPOSITORY = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
)
Tree = dict[str, bytes]  # each file's object id, by its name
Variables = dict[str, str]
_REFLOG_ENTRIES = 100
# A rebase's steps are logged under the command that began it, as in "pull --rebase (start)".
_SWAPS_FILES = r"checkout: |rebase|pull[^:]* \(\w+\): "


class Checkout(NamedTuple):
    before: str  # the commit
    after: str


def _text_of(*parts: str) -> str:
    try:
        return decode(read_file(os.path.join(*parts))).strip()
    except (OSError, ValueError):
        return ""


def top_level(path: str) -> Optional[str]:
    """The work tree that holds `path`, which need not exist."""
    while not os.path.exists(os.path.join(path, ".git")):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return path


def shared_directory(top: str) -> Optional[str]:
    """For a linked worktree, the git directory that it shares. One that was moved by hand is linked no more."""
    link = os.path.join(top, ".git")
    if os.path.isdir(link) or not (pointer := _text_of(link)).startswith("gitdir:") or "\0" in pointer:
        return None
    own = os.path.realpath(os.path.join(top, pointer.removeprefix("gitdir:").strip()))
    common, back = (os.path.join(own, _text_of(own, name).replace("\0", "")) for name in ("commondir", "gitdir"))
    is_linked = os.path.dirname(own) == os.path.realpath(f"{common}/worktrees") and os.path.realpath(back) == link
    return os.path.normpath(common) if is_linked else None


def head_commit(path: str) -> Optional[str]:
    top = top_level(path)
    answer = top and ask(top, "rev-parse", "--verify", "--quiet", "HEAD")
    return decode(answer).strip() if answer else None


@cache
def _is_a_stub(program: str) -> bool:
    """On a Mac without developer tools, /usr/bin/git only opens a dialog that offers them."""
    import subprocess

    if not os.path.exists(select := f"{os.path.dirname(os.path.realpath(program))}/xcode-select"):
        return False
    tools = decode(subprocess.run([select, "-p"], capture_output=True).stdout).strip()
    return not tools or not os.path.exists(f"{tools}/usr/bin/git")


def program() -> str:
    if not (found := [each for each in which("git") if not _is_a_stub(each)]):
        raise Unusable("git is not on PATH", hint="install git")
    return found[0]


def environment() -> Variables:
    """Ours, but for the variables that inside a git hook name another repository than the one we ask about."""
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}


def run(directory: str, *arguments: str, given: bytes = b"", worst: int = 0) -> bytes:
    """Its output, if its exit status is at most `worst`."""
    import subprocess

    try:
        done = subprocess.run(
            [program(), "-C", directory, "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments],
            input=given,
            capture_output=True,
            timeout=120,
            env=environment() | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unusable(f"git {arguments[0]} failed: {cause(error)}", hint=f"try it in {directory}") from error
    if not 0 <= done.returncode <= worst:
        raise Unusable(f"git {arguments[0]} failed: {decode(done.stderr).strip()}", hint=f"try it in {directory}")
    return done.stdout


def ask(directory: str, *arguments: str, given: bytes = b"") -> Optional[bytes]:
    """Like `run`, for a question that may go unanswered."""
    try:
        return run(directory, *arguments, given=given)
    except Unusable:
        return None


def holds_all(repository: str, texts: Iterable[bytes]) -> bool:
    names = (ask(repository, "hash-object", "--stdin", given=text) for text in texts)
    return all(name and ask(repository, "cat-file", "-e", decode(name).strip()) is not None for name in names)


def tree(top: str, commit: str, under: str) -> Tree:
    """The files below `under` at `commit`."""
    prefix = os.path.relpath(under, top)
    entries = (ask(top, "ls-tree", "-rz", commit, "--", prefix) or b"").split(b"\0")[:-1]
    return {os.path.relpath(decode(e.partition(b"\t")[2]), prefix): e.split()[2] for e in entries}


def blobs_in(batch: bytes) -> list[Optional[bytes]]:
    """Divide the output of `git cat-file --batch`. None stands for an object that the repository lacks."""
    blobs: list[Optional[bytes]] = []
    at = 0
    while at < len(batch):
        start = batch.index(b"\n", at) + 1
        size = batch[at:start].split()[-1]
        if size.isdigit():
            blobs.append(batch[start : start + int(size)])
            at = start + int(size) + 1
        else:
            blobs.append(None)
            at = start
    return blobs


def contents(top: str, blobs: Sequence[bytes]) -> list[Optional[bytes]]:
    return blobs_in(run(top, "cat-file", "--batch", given=b"".join(blob + b"\n" for blob in blobs)))


def checkouts(top: str, since: float) -> list[Checkout]:
    """Each time that a checkout or a rebase swapped the files, oldest first."""
    reflog = ask(top, "reflog", "show", f"-{_REFLOG_ENTRIES}", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
    entries = re.findall(r"(?m)^([0-9a-f]+) \S*@\{(\d+)\} (.*)", decode(reflog or b""))[::-1]
    return [
        Checkout(old, new)
        for (old, _, _), (new, when, action) in zip(entries, entries[1:])
        if int(when) >= int(since) and old != new and re.match(_SWAPS_FILES, action)
    ]
