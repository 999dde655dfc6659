"""A copy of the plugin's package for units, cron lines and hooks, since each update removes the plugin's own folder."""

import os
import shutil
import tempfile

from memwarden.base import paths
from memwarden.base.files import names_in, remove


def lasting_package() -> str:
    """What installed commands should name."""
    is_a_copy = paths.within(paths.PACKAGE, os.path.dirname(paths.lasting_copy()))
    goes = paths.is_in_the_plugin_cache(paths.PACKAGE)
    return f"{paths.lasting_copy()}/memwarden" if goes or is_a_copy else paths.PACKAGE


def put_lasting_copy() -> None:
    """A link is swapped, so no run sees half a copy. The one before stays, for the runs that are under way."""
    if not paths.is_in_the_plugin_cache(paths.PACKAGE):
        return
    link = paths.lasting_copy()
    os.makedirs(copies := os.path.dirname(link), exist_ok=True)
    previous, new = os.path.realpath(link), tempfile.mkdtemp(prefix="release-", dir=copies)
    shutil.copytree(paths.PACKAGE, f"{new}/memwarden", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(paths.shipped("systemd"), f"{new}/memwarden/systemd")
    os.mkdir(f"{new}/memwarden/evidence")
    shutil.copy(paths.shipped("evidence/limits.json"), f"{new}/memwarden/evidence")
    os.symlink(os.path.basename(new), f"{new}/link")
    os.replace(f"{new}/link", link)
    for name in set(names_in(copies)) - set(map(os.path.basename, (link, previous, new))):
        shutil.rmtree(f"{copies}/{name}", ignore_errors=True)


def remove_lasting_copy() -> None:
    remove(paths.lasting_copy())
    shutil.rmtree(os.path.dirname(paths.lasting_copy()), ignore_errors=True)
