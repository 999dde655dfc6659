"""What an earlier release stored opens whole. `fixtures/record_state.py` says what was done in each home."""

import json
import shutil

import pytest

from memwarden.history.db.schema import VERSION
from rig import released
from rig.facts import FACTS, said
from rig.faults import at_every_write
from rig.home import everything_in_the_state, note, pointers, sql, write
from rig.released import FORGOTTEN, LOST, ON_ITS_WAY, PURGED_TEXT, SHAPES, holds
from rig.transcripts import Transcript

FORMATS = {"0.1.0": 1, "0.2.0": 2, "0.3.0": 3}
EARLY = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
EACH = pytest.mark.parametrize("release", FORMATS)
THE_LOSS = 3  # in the early homes, the event that removed three notes
THE_CONSOLIDATION = 9  # in the home of 0.3.0
PIECES = [piece for words in FORGOTTEN.values() for piece in words.split(". ")]  # 0.3.0 split inside a code span
BACK, LISTED, LET_GO = LOST.values()


def has_the_lost_notes(home):
    return all((home.store / f"note-{n}.md").read_text() == note(f"note-{n}") for n in (1, 2, 3))


def proposals(home, store):
    return {(each["title"], each["origin"]): each for each in home.json("proposals", "--store", store)["proposals"]}


@EACH
def test_its_events_are_all_there(home, release):
    released.unpack(home, release)
    expected = json.loads((home.root / "events.json").read_text())
    assert holds(home.events(), [event | {"revision": 2} if is_wiki(event) else event for event in expected])
    assert home.json("admin", "verify")["ok"]


def is_wiki(event):
    """The consolidation that has lost more since it was reported."""
    return event["kind"] == "consolidation" and event["project"].endswith("wiki")


@EACH
def test_its_proposal_still_applies(home, release):
    released.unpack(home, release)
    home.run("proposals", "apply", proposals(home, home.project)["archive", "cli"]["id"])
    archived = "catalog.md" if release == "0.3.0" else "note-7.md"
    assert archived not in (home.store / "MEMORY.md").read_text() and f"({archived})" in said(home.store)


@EACH
def test_a_note_that_it_purged_does_not_come_back_by_backfill(home, release):
    released.unpack(home, release)
    Transcript(home).wrote("leak.md", note("leak", "An earlier text, with the word SPILLED."))
    home.run("backfill", "--apply")
    assert b"SPILLED" not in everything_in_the_state(home)


@pytest.mark.needs("strace")
@pytest.mark.parametrize("fault", ["kill", "full"])
@EACH
def test_a_migration_that_fails_at_any_write_loses_nothing(home, release, fault):
    released.unpack(home, release)
    events = [event["id"] for event in json.loads((home.root / "events.json").read_text())]
    formats = set()
    for step, _ in at_every_write(home, fault, ["log"]):
        formats.add(sql(home, "PRAGMA user_version")[0][0])
        assert [event["id"] for event in home.events()] == events, step
        home.run("proposals", "apply", proposals(home, home.project)["archive", "cli"]["id"])
        assert home.json("admin", "verify")["ok"], step
        assert not list(home.state.glob("state.db.new*")), step
    assert formats == {FORMATS[release], VERSION}


# 0.1.0 and 0.2.0.


@EARLY
def test_a_hook_migrates_it_and_tells_of_its_loss_which_can_be_undone(home, release):
    released.unpack(home, release)
    assert "3 removed" in home.hook("SessionStart")["systemMessage"]
    assert not (home.state / "stamps").exists()
    home.run("restore", THE_LOSS, "--apply")
    assert has_the_lost_notes(home)


@EARLY
def test_an_alert_that_it_still_owed_is_delivered(home, release):
    released.unpack(home, release)
    home.run("check", "--timer", status=1)
    home.run("alert", "memwarden")
    assert "3 removed" in (home.path / "inbox").read_text()


@EARLY
def test_the_number_of_a_proposal_that_it_dropped_is_not_used_again(home, release):
    released.unpack(home, release)
    assert home.json("archive", "note-6", "--propose")["proposal"] > 3


@EARLY
def test_a_note_that_only_it_has_seen_comes_back_with_its_date(home, release):
    released.unpack(home, release)
    (home.store / "note-5.md").unlink()
    home.run("check", status=1)
    home.run("restore", "last", "note-5.md", "--store", home.project, "--apply")
    assert (home.store / "note-5.md").stat().st_mtime == 1.6e9


@EARLY
def test_uninstall_leaves_what_the_settings_had_before_its_hooks(home, release):
    released.unpack(home, release)
    home.run("uninstall")
    assert json.loads(home.settings.read_text()) == {"hooks": {}}


def test_a_cut_that_0_1_had_told_a_session_of_is_not_told_again(home):
    released.unpack(home, "0.1.0")
    assert home.hook("SessionStart", cwd=str(home.path / "src/blog")) is None


def test_the_limits_that_the_client_gave_0_1_are_the_last_known(home):
    released.unpack(home, "0.1.0")
    home.run("log")
    limits = home.json("limits", "--no-config")["limits"]
    assert (limits["lines"], limits["units"], limits["source"]) == (150, 20000, "last-known")


def test_a_fit_that_0_1_queued_is_planned_again_only_if_it_can_have_had_no_flags(home):
    released.unpack(home, "0.1.0")
    write(home.store_of(home.path / "src/blog") / "MEMORY.md", pointers(216))
    waiting = proposals(home, "blog")
    assert "stale" in home.run("proposals", "apply", waiting["fit", "cli"]["id"], status=1).err
    assert "planned again" in home.run("proposals", "apply", waiting["fit", "timer"]["id"]).out


def test_a_proposal_of_0_1_names_what_it_drops(home):
    released.unpack(home, "0.1.0")
    number = home.json("proposals", "--store", home.project)["proposals"][-1]["id"]  # it undoes the edit
    assert [drop["text"] for drop in home.json("proposals", "show", number)["drops"]] == ["Edited."]
    home.run("proposals", "apply", number)


def test_a_consolidation_that_0_2_reported_alerts_again_only_if_it_has_lost_more(home):
    released.unpack(home, "0.2.0")
    (again,) = home.check("--timer", status=1)["events"]
    assert is_wiki(again) and again["lost_statements"] == 2


def test_the_pin_and_the_archive_of_0_2_come_in_whole(home):
    released.unpack(home, "0.2.0")
    assert "note-5.md" in home.run("pin").out
    before = said(home.store)
    for folder in (home.store, home.state):
        shutil.rmtree(folder)
    home.run("import", "--archive", home.root / "memory.zip", "--apply")
    assert said(home.store) == before and "note-5.md" in home.run("pin").out
    (loss,) = home.events("--kind", "loss")
    home.run("restore", loss["id"], "--apply")
    assert has_the_lost_notes(home)


# 0.3.0.


def decisions(home, event):
    shown = home.json("show", event, "--lost")
    return {key: [each["text"] for each in shown[key]] for key in ("back", "lost", "let_go")}


def assert_it_is_kept_out(home):
    """A note that repeats all that was forgotten is merged without it. A line of code is never taken for a repeat."""
    write(home.root / "other/again.md", SHAPES.replace("name: shapes", "name: again") + "The ramp is icy in winter.\n")
    home.run("merge", home.root / "other/again.md", home.store, "--apply")
    assert "The ramp is icy" in said(home.store)
    assert [piece for piece in PIECES if piece in said(home.store) and piece != FORGOTTEN["code"]] == []


def test_the_decisions_of_0_3_stand(home):
    released.unpack(home, "0.3.0")
    assert decisions(home, THE_CONSOLIDATION) == {"back": [BACK], "lost": [LISTED], "let_go": [LET_GO]}
    assert [event["id"] for event in home.check(status=None)["unreviewed"]] == [THE_CONSOLIDATION]
    home.run("restore", THE_CONSOLIDATION, "--lost", "--apply")
    assert [statement in said(home.store) for statement in (BACK, LISTED, LET_GO)] == [True, True, False]
    assert home.check()["unreviewed"] == []


def test_what_0_3_forgot_is_listed_and_kept_out(home):
    released.unpack(home, "0.3.0")
    listed = json.dumps(home.json("forget"), ensure_ascii=False)
    assert [piece for piece in PIECES if piece not in listed] == []
    assert_it_is_kept_out(home)


def test_what_0_3_forgot_is_kept_out_on_the_machine_that_has_only_its_hashes(home):
    assert_it_is_kept_out(released.unpack(home, "0.3.0"))


def test_the_pin_and_the_purged_text_of_0_3_hold(home):
    released.unpack(home, "0.3.0")
    assert "backups.md" in home.run("pin").out
    Transcript(home).wrote("door.md", note("door", f"Try {PURGED_TEXT} at the side entrance."))
    home.run("backfill", "--apply")
    assert PURGED_TEXT.encode() not in everything_in_the_state(home)


def test_the_archive_of_0_3_comes_in_whole(home):
    released.unpack(home, "0.3.0")
    before = said(home.store)
    for folder in (home.store, home.state):
        shutil.rmtree(folder)
    home.run("import", "--archive", home.root / "memory.zip", "--apply")
    assert said(home.store) == before and "backups.md" in home.run("pin").out
    (consolidation,) = home.events("--kind", "consolidation")
    assert decisions(home, consolidation["id"]) == {"back": [BACK], "lost": [LISTED], "let_go": [LET_GO]}
    assert_it_is_kept_out(home)


def test_machines_that_synced_under_0_3_go_on_from_where_they_were(home):
    desktop = released.unpack(home, "0.3.0")
    parts = sorted(path.name for path in (home.root / "place").iterdir())
    for machine in (home, desktop):
        machine.run("sync", "--apply", status=None)
    assert LISTED in said(desktop.store)  # the loss still waits for review
    home.run("restore", THE_CONSOLIDATION, "--lost", "--apply")
    for machine in (home, desktop, home):
        machine.run("sync", "--apply")
    assert said(home.store) == said(desktop.store)
    expected = {ON_ITS_WAY, *(fact for facts in FACTS.values() for fact in facts)} - {LET_GO}
    assert [statement for statement in expected if said(home.store).count(statement) != 1] == []
    assert LET_GO not in said(home.store) and "backups.md" in desktop.run("pin").out
    assert sorted(path.name for path in (home.root / "place").iterdir()) == parts
