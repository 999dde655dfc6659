"""The homes that releases left behind, as `fixtures/record_state.py` recorded them, and a copy of this checkout."""

import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing

from rig.facts import FACTS
from rig.home import REPOSITORY, Home, note

ROOT = "/mnt/fixture"  # where they were recorded

# What the home of 0.3.0 holds. The fixture was recorded from these values, so they must not change.
SHAPES = note(
    "shapes",
    """The warehouse opens at six. Parcels for Norway go by sea on Thursdays. Returns are counted weekly.

- Labels are printed in the basement.
- Pallets must never be stacked above shoulder height.

| carrier | cutoff |
|---|---|
| Bluebird couriers | collects before noon |
| Redwood freight | collects after dusk |

```sh
rebuild-stock --warehouse north --force
```

The scanner is charged overnight. Answer the prompt with `yes. Really wipe` before counting shelves. \
Gloves are optional.

倉庫は日曜日に閉まります。在庫の確認は毎週火曜日の朝に行います。鍵は受付にあります。""",
)
FORGOTTEN = {
    "prose": "Parcels for Norway go by sea on Thursdays.",
    "item": "Pallets must never be stacked above shoulder height.",
    "row": "Redwood freight",
    "code": "rebuild-stock --warehouse north --force",
    "code span": "Answer the prompt with `yes. Really wipe` before counting shelves.",
    "Japanese": "在庫の確認は毎週火曜日の朝に行います。",
}
LOST = {f"{name}.md": FACTS[name][0] for name in ("billing", "deploys", "paging")}  # by one consolidation
PURGED_TEXT = "heron4471lantern"
ON_ITS_WAY = "Tabs are never used for indentation."  # the desktop has sent it, and the laptop has not yet fetched it


def _slug(path):
    return re.sub("[^A-Za-z0-9]", "-", str(path))


def _move_database(file, moved):
    with closing(sqlite3.connect(file)) as database, database:
        database.create_function("moved", 1, moved)
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
                database.execute(f"UPDATE {table} SET {column} = moved({column}) WHERE typeof({column}) = 'text'")


def unpack(home, release):
    """Give `home` what that release left, as if it had run there. Its archive is `memory.zip` in the root.

    With 0.3.0 come `place`, a folder of sync, and a second machine, which is returned.
    """

    def moved(text):
        return text.replace(ROOT, str(home.root)).replace(_slug(ROOT), _slug(home.root))

    desktop = Home(home.root / "desktop")
    options = {"filter": "tar"} if sys.version_info >= (3, 12) else {}
    shutil.unpack_archive(REPOSITORY / f"tests/fixtures/home-{release}.tar.gz", home.root, **options)
    for folder in list(home.root.rglob(f"{_slug(ROOT)}*")):
        folder.rename(folder.with_name(moved(folder.name)))
    for file in [*home.root.rglob("*.json"), *home.root.rglob("*.ini")]:
        text = moved(file.read_text())
        if file.name == "sync.json":  # a state directory with another inode is taken for a clone's
            text = re.sub(r'"born_in": \d+', f'"born_in": {os.stat(file.parent).st_ino}', text)
        file.write_text(text)
    for file in home.root.rglob("state.db"):
        _move_database(file, moved)
    return desktop


def holds(found, expected):
    """Whether all that was there still is. A JSON object may have gained keys."""
    if isinstance(expected, dict):
        return all(holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


def copy_checkout(folder):
    """Put the program there, as a package manager would."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("tools", "systemd", "evidence"):
        shutil.copytree(REPOSITORY / part, folder / part)
