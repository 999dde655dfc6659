"""The two kinds of place: a shared folder and a git repository. Each machine writes only its own part."""

from __future__ import annotations

import os
import re
from typing import Union

from memwarden.sync.folder import Folder
from memwarden.sync.repository import Repository

Place = Union[Folder, Repository]


def is_a_url(place: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+.-]*://|[\w.@-]+:", place)) or os.path.isfile(f"{place}/HEAD")


def place_at(place: str, state_dir: str) -> Place:
    return Repository(place, state_dir) if is_a_url(place) else Folder(place)
