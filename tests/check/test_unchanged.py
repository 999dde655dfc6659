"""What makes a check of unchanged stores quick must not make it blind."""

import pytest

from rig.home import MEMWARDEN, PACKAGE, modules_loaded, note, settle, write

NEEDED = """
    base.caches base.config base.errors base.files base.findings base.git base.jsonfile base.paths base.policy
    base.records base.state base.statefiles base.times base.words client.executable client.homes client.limits
    client.lock client.managed client.schema client.settings client.slugs client.variables check.by_hand
    check.check check.growth check.store alerts.watchdog cli.main history.db.connection history.db.meta history.db.open
    history.db.pending history.db.schema history.db.sizes history.db.stores history.known history.open
    history.repository memory.listing memory.measure memory.stores memory.survey report.phrases report.records
    report.text run terminal.output
"""


def test_a_check_that_finds_nothing_new_imports_only_what_it_needs(guarded):
    settle()
    guarded.run("check")
    ours, others = modules_loaded(guarded)
    assert ours == set(NEEDED.split())
    assert "sqlite3" in others and not others & {"argparse", "hashlib", "subprocess"}
    sources = {name: (PACKAGE / f"{name.replace('.', '/')}.py").read_text() for name in ours}
    assert [name for name, text in sources.items() if "(NamedTuple)" in text and "from __future__" in text] == []


@pytest.mark.needs("strace")
def test_unchanged_files_are_not_read_again(guarded):
    write(guarded.store / "note-1.md", note("changed"))
    opened = guarded.execute(["/usr/bin/strace", "-e", "trace=openat", *MEMWARDEN]).err
    assert "note-1.md" in opened and "note-2.md" not in opened


def test_a_folder_that_was_empty_is_guarded_once_it_holds_a_note_and_counted_as_empty_once_it_does_not(guarded):
    store = guarded.store_of(guarded.add_project("blog"))
    store.mkdir(parents=True)

    def settled_counts():
        settle()
        first, second = (guarded.check(status=None) for _ in range(2))
        assert (first["stores"], first["empty_stores"]) == (second["stores"], second["empty_stores"])
        return len(second["stores"]), second["empty_stores"]

    assert settled_counts() == (1, 1)
    index = write(store / "MEMORY.md", "- Posts go out on Fridays.\n")
    assert settled_counts() == (2, 0)
    index.unlink()
    assert settled_counts() == (1, 1)


@pytest.mark.parametrize("damage", [b"", b"not a cache", b"\xe9\x01\x00\x00\x00"])
def test_a_damaged_cache_of_folders_hides_no_store(guarded, damage):
    write(guarded.state / "empty-folders", damage)
    assert [entry["path"] for entry in guarded.check()["stores"]] == [str(guarded.store)]
