"""Format 3 divided some text into other statements. What it stored under their hashes keeps its meaning."""

import json
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from memwarden.history.db import schema
from memwarden.history.db.cells import tables_of
from memwarden.history.db.keys_from_3 import successors_in
from memwarden.memory.statements import key_of
from rig.home import note, write

SPAN = "Answer the prompt with `yes. Really wipe` before counting shelves."
PIECES = ["Answer the prompt with `yes.", "Really wipe` before counting shelves."]
RUN = ["The build is slow on Mondays.", "npm is to blame for that."]
CODE = ["rebuild-stock --north", "count-pallets --all"]
ROWS = ["Bluebird couriers | before noon", "Redwood freight | after dusk"]


def hashed(*texts):
    return {sha256(key_of(text).encode()).digest() for text in texts}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (f"Gloves are optional. {SPAN} Boots are not.", PIECES[0], [SPAN]),
        (f"- `scan` comes first. {SPAN}", PIECES[1], [SPAN]),
        (f"Gloves are optional. {RUN[0]}\n{RUN[1]} Boots are not.", " ".join(RUN), RUN),
        (
            "**Staging**\nTables may be dropped.",
            "Staging Tables may be dropped.",
            ["Staging", "Tables may be dropped."],
        ),
        (f"Run this.\n\n    {CODE[0]}\n    {CODE[1]}", " ".join(CODE), CODE),
        (f"> ```sh\n> {CODE[0]}\n> {CODE[1]}\n> ```", f"sh {' '.join(CODE)}", CODE),
        (f"carrier | cutoff\n--- | ---\n{ROWS[0]}\n{ROWS[1]}", " ".join(ROWS), ROWS),
    ],
)
def test_the_statements_that_share_the_words_of_an_old_one_take_its_place(text, old, new, line_end):
    text = note("shapes", text + "\n\nThe ramp is icy.").replace("\n", line_end)
    assert successors_in([("shapes.md", text)], hashed(old, "Never said.")) == {hashed(old).pop(): hashed(*new)}


def as_format_3(home, listed, decisions=None):
    """`listed` says of each old statement of event 2 whether it was let go."""
    with closing(sqlite3.connect(home.state / "state.db")) as database, database:
        known = {table.name for table in tables_of(schema.FORMAT_3)}
        for table in {table.name for table in tables_of(schema.TABLES)} - known:
            database.execute(f"DROP TABLE {table}")
        database.execute("DELETE FROM listed")
        rows = [(hashed(text).pop(), 1e9 if is_let_go else None) for text, is_let_go in listed.items()]
        database.executemany("INSERT INTO listed VALUES (2, ?, ?)", rows)
        for number, details in database.execute("SELECT id, details FROM plans").fetchall():
            details = json.loads(details) | {"decisions": [[2, [each.hex() for each in hashed(*decisions)], 0]]}
            database.execute("UPDATE plans SET details = ? WHERE id = ?", (json.dumps(details), number))
        database.execute("PRAGMA user_version = 3")


@pytest.fixture
def lost(guarded):
    path = write(guarded.store / "note-1.md", note("note-1", f"Gloves are optional.\n\n{SPAN}\n\n{' '.join(RUN)}"))
    guarded.run("check")
    guarded.lock()
    write(path, note("note-1", "Gloves are optional."))
    guarded.run("check", status=1)
    return guarded


def fates(home):
    shown = home.json("show", 2, "--lost")
    return {key: sorted(each["text"] for each in shown[key]) for key in ("lost", "let_go")}


def test_a_statement_is_let_go_only_if_all_its_pieces_were_and_the_rest_can_be_restored(lost):
    as_format_3(lost, {" ".join(RUN): True, PIECES[0]: True, PIECES[1]: False})
    assert fates(lost) == {"lost": [SPAN], "let_go": RUN}
    assert [event["id"] for event in lost.check(status=None)["unreviewed"]] == [2]
    lost.run("restore", 2, "--lost", "--apply")
    assert (lost.store / "note-1.md").read_text() == note("note-1", f"Gloves are optional.\n\n{SPAN}")
    assert lost.check()["unreviewed"] == []


def test_a_waiting_proposal_lets_go_of_what_it_did(lost):
    lost.run("archive", "note-2", "--propose")
    as_format_3(lost, dict.fromkeys([" ".join(RUN), *PIECES], False), decisions=[" ".join(RUN), PIECES[0]])
    lost.run("proposals", "apply", 1)
    assert fates(lost) == {"lost": [SPAN], "let_go": RUN}


def test_a_line_that_was_no_statement_does_not_reopen_a_consolidation_that_goes_on(guarded):
    path = write(guarded.store / "note-1.md", note("note-1", f"{RUN[0]}\n\n[2026-01-02]: Invoices arrive by post."))
    guarded.run("check")
    guarded.lock()
    write(path, note("note-1", "Gloves are optional."))
    guarded.run("check", status=1)
    guarded.run("ack", 2)
    as_format_3(guarded, {RUN[0]: True})
    write(guarded.store / "note-2.md", note("note-2", "The body of note-2. The ramp is icy."))
    assert guarded.check()["unreviewed"] == []
    assert fates(guarded)["lost"] == ["[2026-01-02]: Invoices arrive by post."]
