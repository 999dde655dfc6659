"""What history keeps after `keep_days`."""

from rig.home import later, note, pointers, write

DAY = 86400


def test_the_last_version_of_a_removed_note_stays_even_if_its_text_lives_on_and_its_name_is_reused(guarded):
    """No other rule keeps it: no statement was lost, nothing waits for review, and its week ends with another note."""
    removed = (guarded.store / "note-8.md").read_text()
    write(guarded.store / "note-7.md", (guarded.store / "note-7.md").read_text() + removed)
    write(guarded.store / "MEMORY.md", pointers(7))
    (guarded.store / "note-8.md").unlink()
    guarded.run("check")
    (removal,) = guarded.events()
    for body in ("Kilns cool overnight.", "Kilns cool overnight. Glaze goes on thin."):
        write(guarded.store / "note-8.md", note("note-8", body))
        guarded.run("check")
    assert guarded.json("admin", "compact", launcher=later(100 * DAY))["thinned_copies"] > 0
    guarded.run("restore", removal["id"], "note-8.md", "--force", "--apply")
    assert (guarded.store / "note-8.md").read_text() == removed
