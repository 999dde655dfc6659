import json

import pytest

from rig import client, facts, releases, transcripts
from rig.client import DONE, tool_call
from rig.home import REPOSITORY, contents, everything_in_the_state, markdown, note, write
from rig.transcripts import Transcript

FIRST = note("kiln", "The kiln is fired on Mondays.\nGlazes are stored upstairs.")
LAST = FIRST.replace("Mondays", "Thursdays")
EDIT = (7, "The kiln is fired on Mondays.", "The kiln is fired on Thursdays.")


@pytest.fixture
def past(home):
    """Before memwarden, a session wrote and edited a note. It has gone, and its pointer is left."""
    home.set_limits()
    facts.fill(home.store)
    write(home.store / "MEMORY.md", facts.entries([*facts.FACTS, "kiln"]))
    return Transcript(home).add(message={"content": "PRIVATE"}).wrote("kiln.md", FIRST).edited("kiln.md", *EDIT, FIRST)


def filled(home):
    (store,) = home.json("backfill", "--apply")["stores"]
    return store


def test_the_preview_names_what_is_gone_and_adds_nothing(home, past):
    assert "backfill" in home.run("check").out
    assert "backfill" not in home.run("check").out
    assert "memwarden backfill" in home.run("repair").out
    said = home.run("backfill").out
    assert "no longer in the store: kiln.md" in said
    assert "Glazes are stored upstairs." in said
    assert home.events() == []
    assert b"Glazes" not in everything_in_the_state(home)


@pytest.mark.parametrize("cure", [("restore", "last", "--lost"), ("restore", "last"), ("repair",)])
def test_a_note_that_is_gone_is_a_loss_to_review_and_comes_back_as_it_last_was(home, past, cure):
    before = contents(home.store)
    (loss,) = filled(home)["losses"]
    assert contents(home.store) == before
    assert b"PRIVATE" not in everything_in_the_state(home)
    assert [(e["id"], e["removed"], e["source"]) for e in home.check(status=1)["unreviewed"]] == [
        (loss, ["kiln.md"], "transcript")
    ]
    found = home.json("search", "glazes", "--history")["results"][0]
    assert (found["file"], found["exact"]) == ("kiln.md", True)
    home.run(*cure, "--apply")
    assert (home.store / "kiln.md").read_text() == LAST
    assert home.json("admin", "verify")["ok"]


def test_versions_are_dated_and_come_before_what_we_saw_which_stays_the_present(learned):
    write(learned.store / "kiln.md", LAST)
    learned.run("check")
    Transcript(learned).wrote("kiln.md", FIRST)
    assert filled(learned)["losses"] == []
    seen, *_, rebuilt = learned.events("--file", "kiln.md")
    assert (seen["source"], rebuilt["source"], rebuilt["session"]) == (None, "transcript", "s1")
    assert learned.events("--until", "4d") == [rebuilt]
    learned.run("restore", "--at", "now", "--apply")
    assert (learned.store / "kiln.md").read_text() == LAST
    learned.run("restore", "--at", "4d", "--apply")
    assert ((learned.store / "kiln.md").read_text(), len(markdown(learned.store))) == (FIRST, 10)


def test_a_session_that_compacted_the_index_is_a_loss(learned):
    inline = facts.listed(f"Crate k{n} of batch b{n} stands in aisle a{n} today." for n in range(8))
    now = (learned.store / "MEMORY.md").read_text()
    Transcript(learned).read("MEMORY.md", now + inline).wrote("MEMORY.md", now)
    (loss,) = filled(learned)["losses"]
    assert len(learned.json("show", loss, "--lost")["lost"]) == 8


def test_a_second_run_adds_nothing_and_reads_only_what_is_new(home, past):
    filled(home)
    events = home.events()
    again = home.json("backfill", "--apply")
    assert (again["bytes_read"], again["stores"]) == (0, [])
    past.path.rename(past.path.with_name("copy.jsonl"))
    assert (home.json("backfill", "--apply")["stores"], home.events()) == ([], events)


def test_an_edit_in_a_later_run_builds_on_what_its_session_had_read(learned):
    write(learned.store / "kiln.md", FIRST)
    learned.run("check")
    session = Transcript(learned, days_ago=0.1).read("kiln.md", FIRST)
    learned.run("backfill", "--apply")
    session.edited("kiln.md", *EDIT)
    assert (filled(learned)["versions"], learned.json("backfill")["stores"]) == (1, [])
    assert all(file["exact"] for event in learned.events() for file in learned.json("show", event["id"])["files"])


def test_a_partial_version_is_marked_and_never_comes_back_as_if_exact(home, past):
    past.path.unlink()
    Transcript(home).read("kiln.md", "Glazes are stored upstairs.", first=8, of=20)
    (loss,) = (found := filled(home))["losses"]
    assert found["inexact"] == 1
    assert "partial or uncertain" in home.run("show", loss).out
    assert "partial or uncertain" in home.run("search", "glazes", "--history").out
    assert home.json("repair", status=1)["steps"] == []
    assert "Not exact" in home.run("restore", loss).out


def test_an_edit_on_a_text_that_its_session_never_saw_whole_is_uncertain(home, past):
    Transcript(home, "s2", days_ago=2).edited("kiln.md", 8, "Glazes are stored upstairs.", "Cones are kept dry.")
    (loss,) = filled(home)["losses"]
    assert "Cones are kept dry." in [each["text"] for each in home.json("show", loss, "--lost")["lost"]]
    home.run("restore", loss, "--apply")
    assert (home.store / "kiln.md").read_text() == LAST


def test_an_edit_of_a_note_that_had_changed_since_it_was_read_is_uncertain(home, past):
    past.read("kiln.md", "Appended by a script.", first=9, of=20).edited(
        "kiln.md", 8, "Glazes are stored upstairs.", "No."
    )
    assert filled(home)["inexact"] == 2
    assert "Not exact" in home.run("restore", "last").out


def test_a_later_run_that_finds_a_later_text_restores_that(home, past):
    filled(home)
    home.run("ack")
    Transcript(home, "s2", days_ago=1).wrote("kiln.md", later := note("kiln", "The kiln is sold to a potter."))
    filled(home)
    home.run("restore", "last", "--apply")
    assert (home.store / "kiln.md").read_text() == later


def test_a_loss_that_was_reviewed_is_not_raised_again(learned):
    (learned.store / "billing.md").unlink()
    Transcript(learned, days_ago=60 / 86400 - 1e-6).wrote("billing.md", note("billing", facts.FACTS["billing"][0]))
    write(learned.store / "MEMORY.md", facts.entries(name for name in facts.FACTS if name != "billing"))
    learned.run("check", status=None)
    learned.run("ack")
    assert [loss for store in learned.json("backfill", "--apply")["stores"] for loss in store["losses"]] == []


def test_bad_lines_are_counted_and_a_torn_end_is_read_once_it_is_whole(home, past):
    record = Transcript(home, "scratch").wrote("late.md", note("late", "Yaks are shorn in May."))
    line = record.path.read_bytes()
    record.path.unlink()
    past.append(b'{"torn\n\xff\xfe\n' + b'{"a":"' + b"x" * (9 << 20) + b'"}\n')
    past.add(toolUseResult={"filePath": f"{home.store}/odd.md", "content": 5}).append(line[:50])
    assert home.json("backfill", "--apply")["skipped_lines"] == 5
    past.append(line[50:])
    assert filled(home)["gone"] == ["late.md"]


def test_no_path_leads_outside_a_store(learned):
    (learned.store / "link.md").symlink_to(write(learned.root / "outside.md", "x"))
    session = Transcript(learned)
    for name in ("../../../CLAUDE.md", "a/../../b.md", "link.md", ".hidden/a.md", "a.txt", "nul\0.md"):
        session.wrote(name, "SECRET text")
    session.add(toolUseResult={"filePath": f"{learned.project}/README.md", "content": "SECRET text"})
    assert learned.json("backfill", "--apply")["stores"] == []
    assert b"SECRET" not in everything_in_the_state(learned)


def test_purged_text_and_purged_notes_do_not_return(learned):
    write(learned.store / "key.md", note("key", "The token is hunter2-abc\n  def and no other."))
    write(learned.store / "kiln.md", LAST)
    session = (
        Transcript(learned).wrote("kiln.md", FIRST).wrote("old.md", note("old", "Use hunter2-abc def at the gate."))
    )
    session.wrote("MEMORY.md", "- [Firing days](kiln.md)\n- an inline fact\n")
    learned.run("purge", "--text", "--reason", "r", "--apply", stdin="hunter2-abc def")
    learned.run("purge", "kiln", "--reason", "r", "--expected-hash", learned.json("purge", "kiln")["hash"], "--apply")
    assert filled(learned)["gone"] == ["old.md"]
    state = everything_in_the_state(learned)
    assert [word for word in (b"hunter2", b"Mondays", b"Firing", b"Use [purged] at") if word in state] == [
        b"Use [purged] at"
    ]


def test_a_rebuilt_note_can_be_purged(home, past):
    filled(home)
    home.run("purge", "kiln", "--reason", "r", "--expected-hash", home.json("purge", "kiln")["hash"], "--apply")
    assert b"Glazes" not in everything_in_the_state(home)


def test_a_store_that_was_a_slug_gets_its_name_and_one_that_is_gone_whole_is_found(home):
    home.set_limits()
    project = home.path / "src/unlisted"
    (project / "sub").mkdir(parents=True)
    session = Transcript(home, store=home.fill(1, home.store_of(project)))
    session.cwd = str(project / "sub")
    session.add()
    Transcript(home).wrote("kiln.md", FIRST)
    assert filled(home)["gone"] == ["kiln.md"]
    assert [store["project"] for store in home.check(status=1)["stores"]] == [str(project)]
    home.run("restore", "last", "--apply")
    assert (home.store / "kiln.md").read_text() == FIRST


@pytest.mark.needs("root", "clients", "node")
@pytest.mark.parametrize("version", transcripts.RELEASES)
def test_what_a_real_session_wrote_comes_back_byte_for_byte(home, version):
    recorded = json.loads((REPOSITORY / "evidence/backfill.json").read_text())["releases"][version]
    assert transcripts.comes_back_exact(home, version) == recorded == dict.fromkeys(recorded, True)


@pytest.mark.needs("root", "clients")
def test_what_a_real_subagent_wrote_in_its_own_store_comes_back_byte_for_byte(guarded):
    write(guarded.claude / "agents/potter.md", "---\nname: potter\ndescription: d\nmemory: user\n---\nWork.\n")
    path = guarded.claude / "agent-memory/potter/kiln.md"
    seen = write(path.with_name("seen.md"), note("seen", "Slip is thin clay."))
    calls = [
        tool_call("Agent", description="d", prompt="go", subagent_type="potter"),
        tool_call("Write", file_path=str(path), content=FIRST),
        tool_call("Edit", file_path=str(path), old_string="Mondays", new_string="Thursdays"),
        tool_call("Read", file_path=str(seen)),
        DONE,
    ]
    client.ask(releases.executable(releases.NEWEST), guarded, calls=calls, flags=["--allowedTools", "Read,Edit,Write"])
    before = {each: each.read_bytes() for each in (path, seen)}
    for each in before:
        each.unlink()
    guarded.run("restore", *filled(guarded)["losses"], "--apply")
    assert {each: each.read_bytes() for each in before} == before
