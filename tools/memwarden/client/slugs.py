"""From a project to the name of its folder under `projects/`. The only way back is to search the disk."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from memwarden.base import git

Roots = dict[str, list[str]]  # the projects behind each slug
_LONGEST = 200
_DASHES = bytes(code if code < 128 and chr(code).isalnum() else ord("-") for code in range(256))


def slug(root: str) -> str:
    if root.isascii() and len(root) <= _LONGEST:
        return root.encode().translate(_DASHES).decode()
    data = os.fsencode(root).decode("utf-8", "replace").encode("utf-16-le")
    units = [low | high << 8 for low, high in zip(data[::2], data[1::2])]
    dashed = bytes(min(unit, 255) for unit in units).translate(_DASHES).decode()
    if len(dashed) <= _LONGEST:
        return dashed
    number = 0
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number, digits = min(number, 2**32 - number), ""  # the magnitude of a signed 32-bit number
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return f"{dashed[:_LONGEST]}-{digits}"


def project_root(directory: str) -> str:
    """The directory whose store a session in `directory` uses. Linked worktrees share their main checkout's."""
    directory = os.path.realpath(directory)
    if not (top := git.top_level(directory)):
        return directory
    if not (common := git.shared_directory(top)):
        return top
    return os.path.dirname(common) if os.path.basename(common) == ".git" else common


def slugs_of(root: str) -> list[str]:
    """On a Mac the client composes accents first, but some of its releases did not."""
    if sys.platform != "darwin" or root.isascii():
        return [slug(root)]
    from unicodedata import normalize

    return list(dict.fromkeys([slug(normalize("NFC", root)), slug(root)]))


def _with_slugs(roots: list[str]) -> Iterable[tuple[str, str]]:
    """Each slug of each, with its root. There may be thousands, so plain ones are all turned at once."""
    if (joined := "\0".join(roots)).isascii() and roots and max(map(len, roots)) <= _LONGEST:
        return zip(joined.encode().translate(b"\0" + _DASHES[1:]).decode().split("\0"), roots)
    return ((name, root) for root in roots for name in slugs_of(root))


def by_slug(projects: Iterable[str]) -> Roots:
    roots: Roots = {}
    for name, project in _with_slugs(list(projects)):
        roots.setdefault(name, []).append(project)
    return roots


def folder_for(root: str, projects: str) -> str:
    """The name of a project's folder in `projects`."""
    names = slugs_of(root)
    return next((name for name in names if names[1:] and os.path.isdir(f"{projects}/{name}")), names[0])


def _directories_with(names: list[str], folder: str = "/") -> Iterator[str]:
    """The directories that have one of these slugs. Only folders that can lead to one are listed."""
    if not names:
        return
    starts = {name[:end] for name in names for end, mark in enumerate(name + "-") if mark == "-"}
    inside: list[str] = []
    with suppress(OSError):
        inside += (each.path for each in os.scandir(folder) if each.is_dir(follow_symlinks=False))
    for path in inside:
        if (name := slug(path)) in starts:
            yield from [path] if name in names else []
            yield from _directories_with([longer for longer in names if longer.startswith(f"{name}-")], path)


def projects_with(names: list[str]) -> list[str]:
    """The project that has each of these slugs, where just one has."""
    found = [path for path in _directories_with(names) if project_root(path) == path]
    slugs = list(map(slug, found))
    return [path for path in found if slugs.count(slug(path)) == 1]
