"""Fill a new database with every row that the pages of a damaged one still hold.

Nothing is taken from the damaged file's own schema: a row belongs to the table, of any released format, whose columns
it fits. So damage costs the rows that it touched, and no others.
"""

from __future__ import annotations

import mmap
import os
import time
from difflib import get_close_matches

from memwarden.base.records import Json
from memwarden.history.db import schema
from memwarden.history.db.cells import CHOICES, Column, Table, tables_of
from memwarden.history.db.connection import Database
from memwarden.history.db.copies import unpack
from memwarden.history.db.migrations import FORMAT_1, finish_from_1, reserve_numbers, row_from_1
from memwarden.history.db.salvage.orphans import adopt_orphans, settle_stores
from memwarden.history.db.salvage.pages import Cell, cells_in, pages_under
from memwarden.history.records import digest

_WIDE = 6  # a row with this many columns is still told by its shape if one of its cells is unsound


def _as_row(cell: Cell, table: Table) -> Json:
    row: Json = {column.name: value for column, value in zip(table.columns, cell.values)}
    return row | {"id": cell.rowid} if "id" in row else row  # that column is stored as the rowid


def _unsound(row: Json, table: Table) -> list[Column]:
    return [column for column in table.columns if not column.is_sound(row[column.name])]


def _table_for(cell: Cell, tables: list[Table]) -> Table | None:
    shaped = [t for t in tables if len(t.columns) == len(cell.values) and t.has_rowid == (cell.rowid is not None)]
    misfits = [len(_unsound(_as_row(cell, table), table)) for table in shaped]
    tolerated = 1 if len(cell.values) >= _WIDE else 0
    return shaped[misfits.index(min(misfits))] if misfits and min(misfits) <= tolerated else None


def _mended(row: Json, table: Table) -> Json | None:
    """The row with a stand-in for each unsound cell, unless one of those cannot be done without."""
    for column in _unsound(row, table):
        value = row.pop(column.name)
        if choices := CHOICES.get((table.name, column.name)):
            row[column.name] = get_close_matches(str(value), choices, 1, 0)[0]
        elif column.type == "TIME_REAL":
            row[column.name] = time.time()
        elif column.is_key or (column.required and not column.has_default):
            return None
    if table.name == "copies":  # the text has a checksum of its own, so a wrong hash can be put right
        data = unpack(row["data"])
        return None if data is None else row | {"hash": digest(data), "size": len(data)}
    return row


def _holds(cell: Cell, *kinds: type) -> bool:
    return tuple(map(type, cell.values)) == kinds


def _steps_of_format_1(file: mmap.mmap) -> set[int]:
    """The pages of that table, whose rows alone look just like those of another."""
    for cell in cells_in(file):
        if _holds(cell, str, str, str, int, str) and cell.values[:3] == ["table", "steps", "steps"]:
            root, sql = cell.values[3:]
            return set() if "position" in sql else pages_under(file, root)
    return set()


def _copy_rows(file: mmap.mmap, new: Database) -> None:
    current, released = tables_of(schema.TABLES), tables_of(FORMAT_1)
    old_steps, old_step_pages = [table for table in released if table.name == "steps"], _steps_of_format_1(file)
    stores: list[Json] = []
    indexed_paths: dict[int, str] = {}
    used_numbers = []
    is_format_1 = False
    for cell in cells_in(file):
        text, number = cell.values if _holds(cell, str, int) else ("", 0)
        if cell.rowid is None and text.startswith("/"):
            indexed_paths[number] = text  # from the index of the stores' paths
        elif text in ("events", "snapshots", "plans") and 0 < number < 2**40:
            used_numbers.append((text, number))
        else:
            table = _table_for(cell, old_steps if cell.page in old_step_pages else current + released)
            if table and (row := _mended(_as_row(cell, table), table)):
                is_format_1 |= table not in current and table.name in ("stores", "events", "snapshots")
                row = row if table in current else row_from_1(table.name, row)
                if table.name == "stores":
                    stores.append(row)
                else:
                    new.insert(table.name, "IGNORE", **row)
    settle_stores(new, stores, indexed_paths)
    reserve_numbers(new, used_numbers)
    if is_format_1:
        finish_from_1(new)


def salvage(damaged: str, new: Database) -> None:
    if os.path.isfile(damaged) and os.path.getsize(damaged):
        with open(damaged, "rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as file:
            _copy_rows(file, new)
    adopt_orphans(new)
