"""What we need to know of a git repository: from its files where that is simple, from `git` where it is not."""

import os
import re

from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode, read_file
from memwarden.base.paths import which


def text_of(*parts: str) -> str:
    try:
        return decode(read_file(os.path.join(*parts))).strip()
    except (OSError, ValueError):
        return ""


def top_level(path: str) -> str | None:
    """The work tree that holds `path`, which need not exist."""
    while not os.path.exists(os.path.join(path, ".git")):
        if path == os.path.dirname(path):
            return None
        path = os.path.dirname(path)
    return path


def directories(top: str) -> tuple[str, str]:
    """A work tree's own git directory, and the one that it shares with its linked worktrees."""
    own = os.path.join(top, ".git")
    if not os.path.isdir(own) and (pointer := text_of(own)).startswith("gitdir:") and "\0" not in pointer:
        own = os.path.realpath(os.path.join(top, pointer.removeprefix("gitdir:").strip()))
    return own, os.path.normpath(os.path.join(own, text_of(own, "commondir")))


def head_commit(path: str) -> str | None:
    if not (top := top_level(path)):
        return None
    own, common = directories(top)
    head = text_of(own, "HEAD")
    if head.startswith("ref: "):
        ref = head.removeprefix("ref: ")
        packed = (line.split(" ")[0] for line in text_of(common, "packed-refs").split("\n") if line.endswith(f" {ref}"))
        head = text_of(common, ref) or next(packed, "")
    if not head and os.path.isdir(os.path.join(common, "reftable")):
        head = decode(ask(top, "rev-parse", "HEAD") or b"").strip()
    return head if re.fullmatch("[0-9a-f]{40,64}", head) else None


def run(directory: str, *arguments: str, given: bytes = b"", environment: dict[str, str] | None = None) -> bytes:
    import subprocess

    programs = which("git")
    if not programs:
        raise Unusable("git is not on PATH", hint="install git")
    # Inside a git hook these name another repository than the one we ask about.
    inherited = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    try:
        done = subprocess.run(
            [programs[0], "-C", directory, "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments],
            input=given,
            capture_output=True,
            timeout=120,
            env=inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"} | (environment or {}),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unusable(f"git {arguments[0]} failed: {cause(error)}", hint=f"try it in {directory}") from error
    if done.returncode:
        raise Unusable(f"git {arguments[0]} failed: {decode(done.stderr).strip()}", hint=f"try it in {directory}")
    return done.stdout


def ask(directory: str, *arguments: str) -> bytes | None:
    """Like `run`, for a question that may go unanswered."""
    try:
        return run(directory, *arguments)
    except Unusable:
        return None


def tree(top: str, commit: str, under: str) -> dict[str, bytes]:
    """The object id of each file below `under` at `commit`, by its name there."""
    prefix = os.path.relpath(under, top)
    entries = (ask(top, "ls-tree", "-rz", commit, "--", prefix) or b"").split(b"\0")[:-1]
    return {os.path.relpath(decode(e.partition(b"\t")[2]), prefix): e.split()[2] for e in entries}


def checkouts(top: str, since: float) -> list[tuple[str, str]]:
    """The commits before and after each checkout, oldest first, by the reflog."""
    pattern = r"(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]* (\d+) [-+]\d{4}\tcheckout: "
    moves = re.findall(pattern, text_of(directories(top)[0], "logs", "HEAD"))
    return [(old, new) for old, new, when in moves[-50:] if int(when) >= int(since) and old != new]
