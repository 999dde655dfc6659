"""Where a project that is gone has most likely moved to."""

import os
from collections.abc import Iterable
from difflib import get_close_matches

from memwarden.base import git
from memwarden.base.files import names_in

_ALIKE = 8  # how many similar names are considered
_ASKED = 100  # how many repositories git is asked about


def successor(gone: str, commit: str | None, candidates: Iterable[str]) -> tuple[str, str] | None:
    """The best of `candidates` and why, given the project's old path and a commit that it was at."""
    if (main := gone.partition("/.claude/worktrees/")[0]) != gone and os.path.isdir(main):
        return main, "it was a worktree of that"
    existing = [path for path in dict.fromkeys(candidates) if path != gone and os.path.isdir(path)]
    by_name = {os.path.basename(path).casefold(): path for path in existing}
    name = os.path.basename(gone).casefold()
    alike = [by_name[close] for close in get_close_matches(name, by_name, _ALIKE, 0.75)]
    alike += [
        path for other, path in by_name.items() if min(len(name), len(other)) > 3 and (name in other or other in name)
    ]
    # The client lists projects in the order that it met them, so the newest are the likeliest.
    repositories = [path for path in dict.fromkeys([*alike, *reversed(existing)]) if os.path.isdir(f"{path}/.git")]
    for path in repositories[:_ASKED]:
        if commit and git.ask(path, "cat-file", "-e", commit) is not None:
            return path, "the same git history"
    return (alike[0], "a similar name") if alike else None


def neighbours(gone: str) -> list[str]:
    """A renamed project that the client has not been started in yet is still beside its old place."""
    parent = os.path.dirname(gone)
    return [os.path.join(parent, name) for name in names_in(parent)[:1000] if not name.startswith(".")]
