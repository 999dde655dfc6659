"""An installed copy of the release that wrote state format 1, and its upgrade to this checkout.

The archive is `git archive` of that release's tools, systemd and evidence/limits.json.
"""

import shutil
import sys

from rig.home import REPOSITORY

ARCHIVE = REPOSITORY / "tests/fixtures/release-1.tar.gz"


def unpack(folder):
    """Returns the command that runs it."""
    options = {"filter": "data"} if sys.version_info >= (3, 12) else {}
    shutil.unpack_archive(ARCHIVE, folder, **options)
    return [sys.executable, "-I", folder / "tools/memwarden"]


def upgrade(folder):
    """Put this checkout in its place, as a pull or a package manager would."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("tools", "systemd", "evidence"):
        shutil.copytree(REPOSITORY / part, folder / part)
