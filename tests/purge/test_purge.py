"""A purge takes all of one note or one text, and nothing else."""

import fcntl
import hashlib
import zlib

import pytest

from rig.home import everything_in_the_state, markdown, note, pointers, rules, write
from rig.transcripts import Transcript

DAY = 86400
KEY = "ghp_" + "a1B2" * 9


def purge(home, name, **options):
    expected = home.json("purge", name)["hash"]
    return home.json("purge", name, "--expected-hash", expected, "--reason", "a test", "--apply", **options)


def purge_text(home, text, *arguments, **options):
    return home.run("purge", "--text", "--reason", "a test", *arguments, stdin=text, **options)


def record(home, **files):
    """Write notes, or remove those that are None, and check."""
    for stem, text in files.items():
        (home.store / f"{stem}.md").unlink() if text is None else write(home.store / f"{stem}.md", text)
    home.run("check", status=None)


@pytest.mark.parametrize("removed_first", [False, True])
def test_a_purge_leaves_no_byte_of_any_version(guarded, removed_first):
    packed = []
    for name, text in (
        ("old.md", "LEAK one"),
        ("old.md", "LEAK two"),
        ("key.md", "LEAK two"),
        ("key.md", "LEAK three"),
    ):
        (guarded.store / "old.md").unlink(missing_ok=True)
        write(guarded.store / name, text)
        write(
            guarded.store / "MEMORY.md",
            pointers(7) + f"- [Key]({name}) — {text}\n  more LEAK\n- [8](note-8.md), [k]({name}) LEAK\n",
        )
        guarded.run("check")
        packed.append(zlib.compress(text.encode()))
    guarded.run("restore", 4, "--propose")
    assert guarded.json("search", "leak", "--history")["results"]
    if removed_first:
        (guarded.store / "key.md").unlink()
    digest = hashlib.sha256(b"LEAK three").hexdigest()
    preview = guarded.run("purge", "key.md").out
    assert digest in preview and "exports" in preview and "LEAK" not in preview
    guarded.run("purge", "key.md", "--apply", status=2)
    guarded.run("purge", "key.md", "--expected-hash", "0" * 64, "--reason", "r", "--apply", status=1)
    assert b"LEAK" in everything_in_the_state(guarded)
    guarded.run("purge", "key.md", "--expected-hash", digest, "--reason", "a leaked key", "--apply")
    guarded.run("check")
    assert not any(needle in everything_in_the_state(guarded) for needle in [b"LEAK", b"three", *packed])
    assert (guarded.store / "MEMORY.md").read_text() == pointers(7) + "- [8](note-8.md)\n"
    assert guarded.json("admin", "verify") == {"schema": 1, "ok": True, "damage": [], "drift": []}


@pytest.mark.parametrize("line", ["- key.md: LEAK", "- [[key]] LEAK", "<!-- [Key](key.md) LEAK -->"])
def test_a_purge_follows_a_moved_store_and_every_way_of_naming_the_note(guarded, line):
    for text in ("LEAK one", "LEAK two"):
        write(guarded.store / "key.md", text)
        write(guarded.store / "MEMORY.md", f"{pointers(8)}{line}\n")
        guarded.run("check")
    new = guarded.store.parent.rename(guarded.store_of(guarded.add_project("new")).parent) / "memory"
    digest = guarded.json("purge", new / "key.md")["hash"]
    guarded.run("purge", new / "key.md", "--expected-hash", digest, "--reason", "r", "--apply")
    guarded.run("check")
    assert b"LEAK" not in everything_in_the_state(guarded) and (new / "MEMORY.md").read_text() == pointers(8)


def test_an_entry_that_only_cites_the_note_keeps_its_words_and_the_preview_says_so(guarded):
    write(guarded.store / "MEMORY.md", pointers(8) + "- Never deploy on Friday, as [Note 1](note-1.md) explains\n")
    assert guarded.json("purge", "note-1")["lines"] == [{"file": "MEMORY.md", "line": line} for line in (1, 9)]
    preview = guarded.run("purge", "note-1").out
    assert "lines 1, 9" in preview and "only cites it: MEMORY.md, line 9" in preview and "Friday" not in preview
    purge(guarded, "note-1")
    assert (guarded.store / "MEMORY.md").read_text() == pointers(7, 2) + "- Never deploy on Friday, as … explains\n"


def test_a_purge_names_other_notes_that_hold_the_same_text(guarded):
    write(guarded.store / "note-2.md", note("note-2", "Merged:\nThe body of note-1."))
    assert "note-2.md, which holds" in guarded.run("purge", "note-1").out


def test_a_note_that_only_the_purged_one_led_to_gets_an_entry(guarded):
    record(guarded, hidden=note("hidden"), **{"note-1": note("note-1", "See [[hidden]].")})
    purge(guarded, "note-1")
    assert "(hidden.md)" in (guarded.store / "MEMORY.md").read_text()


def test_a_purge_follows_a_rename_with_edits(guarded):
    record(guarded, scratch=note("scratch", "The staging database is opened with tulip-LEAK."))
    record(guarded, scratch=None, db=note("db", "Staging database: opened with tulip-LEAK"))
    assert purge(guarded, "db")["names"] == ["db.md", "scratch.md"]
    assert b"LEAK" not in everything_in_the_state(guarded)


def test_a_note_that_went_as_this_one_came_and_shares_half_its_words_is_named_but_not_purged(guarded):
    record(guarded, staging=note("staging", "Postgres replica host: bastion tunnel, nightly vacuum, stoneware."))
    record(guarded, staging=None, db=note("db", "Postgres replica host: bastion tunnel, password LEAK."))
    purged = purge(guarded, "db")
    assert purged["names"] == ["db.md"]
    assert "staging.md, which seems to have been another note" in "\n".join(purged["not_reached"])
    state = everything_in_the_state(guarded)
    assert b"stoneware" in state and b"LEAK" not in state


@pytest.mark.parametrize("when", ["before", "after", "at once"])
def test_another_note_of_the_same_name_keeps_its_versions_and_its_entry(guarded, when):
    other = {"draft": "Why we chose stoneware.", "MEMORY": pointers(8) + "- [Clay](draft.md) — kept hook\n"}
    if when == "before":
        record(guarded, **other)
        record(guarded, draft=None, MEMORY=pointers(8))
    record(guarded, draft="The door opens with LEAK.", MEMORY=pointers(8) + "- [Door](draft.md) — LEAK\n")
    renamed = {"draft": None, "door": "The door opens with LEAK.", "MEMORY": pointers(8)}
    record(guarded, **renamed | (other if when == "at once" else {}))
    if when == "after":
        record(guarded, **other)
    purge(guarded, "door")
    state = everything_in_the_state(guarded)
    assert b"stoneware" in state and b"kept hook" in state and b"LEAK" not in state
    assert (guarded.store / "draft.md").exists() == (when != "before") and guarded.json("admin", "verify")["ok"]


@pytest.mark.parametrize(
    "hook", ["3 notes on: Note 9; Door code LEAK; Note 10", "older entries, such as Door code LEAK"]
)
def test_a_purge_reaches_a_title_that_a_overflow_line_quotes(guarded, hook):
    index = pointers(8) + f"- [More of this index](MEMORY-overflow.md) — {hook}\n"
    record(guarded, MEMORY=index, door=note("door"), **{"MEMORY-overflow": "- [Door code: LEAK](door.md)\n- a fact\n"})
    purge(guarded, "door")
    assert b"LEAK" not in everything_in_the_state(guarded) and "LEAK" not in str(markdown(guarded.store))


def test_a_new_secret_is_reported_unechoed_until_its_remedy_has_removed_it_everywhere(guarded):
    line = "Deploy with {} from the bastion.\r\n"
    write(guarded.store / "note-2.md", line.format(KEY).encode("utf-16"))
    record(guarded, **{"note-1": line.format(KEY), "MEMORY": f"{pointers(8)}- token {KEY}, for CI\n"})
    guarded.run("search", "bastion")
    report = guarded.run("check").out
    assert "note-1.md, line 1: this looks like a GitHub token" in report and "purge --text" in report
    preview = purge_text(guarded, f"{KEY}\n").out
    assert "note-2.md and all its versions: line 1" in preview and KEY not in report + preview
    purge_text(guarded, f"{KEY}\r\n", "--apply")
    assert (guarded.store / "note-1.md").read_bytes().decode() == line.format("[purged]")
    assert (guarded.store / "note-2.md").read_bytes().decode("utf-16") == line.format("[purged]")
    assert "secret" not in rules(guarded.check(status=None)) and guarded.json("admin", "verify")["ok"]
    state = everything_in_the_state(guarded)
    assert KEY.encode() not in state and KEY.encode("utf-16-le") not in state and KEY.lower().encode() not in state
    assert "holds that text" in purge_text(guarded, KEY, status=2).err


def test_a_text_is_found_however_it_is_wrapped_and_another_store_that_holds_it_is_named(guarded):
    other = guarded.fill(store=guarded.store_of(guarded.add_project("other")))
    write(other / "note-1.md", "LEAK one two")
    write(other / "note-2.md", "once LEAK one two")
    record(guarded, **{"note-1": "- key:\r\n  LEAK one\r\n  two\r\n- more\r\n"})
    write(other / "note-2.md", "clean")
    assert "note-1.md, in another store" in purge_text(guarded, "LEAK one\ntwo\n", "--apply").out
    assert (guarded.store / "note-1.md").read_bytes() == b"- key:\r\n  [purged]\r\n- more\r\n"
    assert b"once LEAK" not in everything_in_the_state(guarded) and guarded.json("admin", "verify")["ok"]


@pytest.mark.parametrize(("text", "arguments"), [("", ()), (" a \n", ()), ("The body", ("note-1",))])
def test_no_text_a_tiny_one_or_one_beside_a_note_is_a_mistake(guarded, text, arguments):
    before = markdown(guarded.store)
    assert "hint" in purge_text(guarded, text, "--apply", *arguments, status=2).err
    assert markdown(guarded.store) == before


def test_what_a_hook_read_before_a_purge_does_not_come_back(guarded):
    write(guarded.store / "note-1.md", "LEAK in a version that history never saw")
    with open(guarded.state / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        guarded.hook("PreToolUse")
    (entry,) = (guarded.state / "spool").iterdir()
    delayed = entry.rename(guarded.root / entry.name)
    write(guarded.store / "note-1.md", "LEAK, edited")
    purge(guarded, "note-1")
    delayed.rename(entry)
    guarded.run("check")
    assert b"LEAK" not in everything_in_the_state(guarded)


def test_a_note_in_a_subfolder_can_be_named_by_its_path_from_anywhere(guarded):
    path = write(guarded.store / "ops/keys.md", note("keys"))
    preview = guarded.json("purge", path, cwd=guarded.path)
    assert (preview["store"], preview["file"]) == (str(guarded.store), "ops/keys.md")


@pytest.mark.parametrize("secret", ["Tr0ub4dorX9", 'Xk2\\9f"jq77z', "S3cr3t!Passage"])
def test_a_text_goes_also_from_the_name_title_and_description_that_were_made_of_it(guarded, secret):
    guarded.run("remember", f"Staging login {secret} on alpha")
    guarded.run("check")
    said = purge_text(guarded, secret, "--apply").out + guarded.run("log").out
    left = (said + str(markdown(guarded.store))).encode() + everything_in_the_state(guarded)
    assert secret[-5:].lower().encode() not in left.lower()
    assert "on alpha" in (guarded.store / "staging-login-[purged]-on-alpha.md").read_text()
    assert rules(guarded.json("lint")) == []
    assert guarded.json("admin", "verify")["ok"] and guarded.check()["unreviewed"] == []


def test_a_text_that_only_a_proposal_holds_goes_with_it_and_other_stores_keep_theirs(guarded):
    blog = guarded.add_project("blog")
    guarded.run("remember", "Posts go out on Fridays.", "--store", blog, "--propose")
    guarded.run("remember", "--name", "ci", "--force", "--propose", f"The token is {KEY}")
    purge_text(guarded, KEY, "--apply")
    assert KEY.encode() not in everything_in_the_state(guarded)
    assert len(guarded.check()["proposals"]) == 1


def test_the_preview_of_a_text_names_where_history_has_it_and_the_files_that_are_not_notes(guarded):
    record(guarded, old=note("old", "> first half\n> second half"))
    record(guarded, old=None)
    write(guarded.store / "old.md.bak", "first half second half")
    said = purge_text(guarded, "first half\nsecond half").out
    assert "from earlier versions of old.md: line 7" in said
    assert "not reached: old.md.bak" in said


def test_a_purge_names_what_stays_beside_the_note_and_what_it_was_renamed_to(guarded):
    body = "The staging database lives on host alpha behind the bastion."
    index = "- [A](a.md) — alpha · never force-push · [One](note-1.md)\n- [Again](a.md) — wrapped\nonto this line\n"
    record(guarded, a=note("a", body), MEMORY=index + pointers(7, 2), b=note("b", "See [the login](a.md)."))
    left = "\n".join(guarded.json("purge", "a")["not_reached"])
    assert "MEMORY.md, line 1, 3" in left and "the link to it in b.md" in left
    record(guarded, a=None, c=note("c", body + " Rotated monthly."))
    assert "c.md, to which it may have been renamed" in "\n".join(purge(guarded, "a")["not_reached"])
    assert (guarded.store / "MEMORY.md").read_text().startswith("- never force-push · [One](note-1.md)\n")


def test_in_a_session_it_gives_a_command_that_works_in_a_terminal(guarded):
    record(guarded, key=f"The key is {KEY}.")
    refusal = guarded.run("purge", "--text", env={"MEMWARDEN_SLASH": "1"}, status=2).err
    command = refusal.partition("in a terminal, run: ")[2].strip()
    guarded.execute(["sh", "-c", f"{command} --reason leaked --apply"], stdin=KEY, cwd=guarded.path, check=True)
    assert KEY not in (guarded.store / "key.md").read_text()


def test_a_purge_removes_the_database_that_a_rebuild_set_aside(guarded):
    record(guarded, key=f"The key is {KEY}.")
    with open(guarded.state / "state.db", "r+b") as database:
        database.write(bytes(100))
    aside = guarded.state / guarded.json("admin", "rebuild")["set_aside"]
    assert guarded.json("purge", "key.md")["set_aside"] == [str(aside)]
    assert aside.name in guarded.run("purge", "key.md").out
    purge(guarded, "key.md")
    assert not list(guarded.state.glob("state.db.damaged-*"))


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("Postgres!", "Postgres! opens PostgreSQL, as user postgres.", "[purged] opens PostgreSQL, as user postgres."),
        ("Sunshine", "Sunshine is it. No sunshine today.", "[purged] is it. No sunshine today."),
        ("#admin login", "#admin login; the admin login page", "[purged]; the admin login page"),
        ("Hunter2xk9", "Hunter2xk9, hunter2xk9 and hunter2xk9b", "[purged], [purged] and hunter2xk9b"),
    ],
)
def test_another_spelling_goes_only_if_it_gives_the_text_away(guarded, text, before, after):
    record(guarded, login=before)
    purge_text(guarded, text, "--apply")
    assert (guarded.store / "login.md").read_text() == after


def test_the_preview_counts_each_other_spelling_without_showing_it(guarded):
    record(guarded, **{"key-s3cr3t-door": "It is S3cr3t!Door, or s3cr3t!door, or s3cr3t!door."})
    said = purge_text(guarded, "S3cr3t!Door").out
    assert "another spelling too: in another letter case, in 2 places" in said
    assert "another spelling too: in another letter case, with other punctuation or none, in 1 place" in said
    assert "3cr3t" not in said and "2 places: s3cr3t!door" in purge_text(guarded, "S3cr3t!Door", "--patch").out


@pytest.mark.parametrize("way_back", ["transcript", "archive", "git notes"])
def test_a_text_in_a_name_is_in_no_file_of_the_state_and_does_not_come_back(guarded, way_back):
    name, text = "key-hunter2-xk9q7.md", note("key", "The rota says that the key is Hunter2#xk9q7.", type="feedback")
    record(guarded, **{name[:-3]: text})
    Transcript(guarded).wrote(name, text.replace("rota", "diary"))
    guarded.commit()
    for command in (
        ["backfill", "--apply"],
        ["pin", name],
        ["export"],
        ["export", "--archive", guarded.root / "a.zip"],
    ):
        guarded.run(*command)
    guarded.hook("UserPromptSubmit", "--recall", prompt="what does the rota say of the key")
    guarded.hook("PreToolUse", "--protect", tool_name="Bash", tool_use_id="c")
    (guarded.store / name).unlink()
    guarded.run("check", "--timer", status=1)
    guarded.run("alert", "memwarden")
    purge_text(guarded, "Hunter2#xk9q7", "--apply")
    assert b"xk9q7" not in everything_in_the_state(guarded)
    Transcript(guarded, "later").wrote(name, text.replace("rota", "plan"))
    again = {
        "transcript": ["backfill"],
        "archive": ["import", "--archive", guarded.root / "a.zip"],
        "git notes": ["import"],
    }
    if way_back == "archive":  # another store, so that none of its history is known
        again["archive"] += ["--map", f"{guarded.project}={guarded.add_project('copy')}"]
    said = guarded.run(*again[way_back], "--apply").out
    stores = str({path: path.read_bytes() for path in guarded.claude.rglob("*.md")})
    assert "xk9q7" not in said + stores and b"xk9q7" not in everything_in_the_state(guarded)
    assert guarded.json("admin", "verify")["ok"]


def test_a_reason_reaches_no_terminal_with_its_control_characters(guarded):
    expected = guarded.json("purge", "note-1")["hash"]
    guarded.run("purge", "note-1", "--expected-hash", expected, "--reason", "a\x1b[2J\nleak", "--apply")
    assert guarded.events()[0]["title"] == "purge of note-1.md (a\\x1b[2J\\x0aleak)"
