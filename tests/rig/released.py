"""An installed copy of each earlier release, and its upgrade to this checkout.

Each archive is `git archive` of that release's tools, systemd and evidence/limits.json, and its plugin if it had one.
"""

import shutil
import sys

from rig.home import REPOSITORY

RELEASES = (1, 2)  # the first wrote state format 1, and the second format 2


def unpack(folder, release):
    """Returns the command that runs it."""
    options = {"filter": "data"} if sys.version_info >= (3, 12) else {}
    shutil.unpack_archive(REPOSITORY / f"tests/fixtures/release-{release}.tar.gz", folder, **options)
    return [sys.executable, "-I", folder / "tools/memwarden"]


def upgrade(folder):
    """Put this checkout in its place, as a pull or a package manager would."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("tools", "systemd", "evidence"):
        shutil.copytree(REPOSITORY / part, folder / part)
