"""`show`, `why`, `purge` and the page agree on what was renamed or moved, and report no move that did not happen."""

import re
from urllib.parse import urlencode

import pytest

from rig.home import everything_in_the_state, note, pointers, write
from rig.web import serving
from rig.written import turn

RULE = "The heron job must finish before the nightly backup starts."
REST = "Jobs are listed in the scheduler. Failed runs page the owner. Logs stay on the worker for a week."
JOBS = note("jobs", f"{RULE}\n\n{REST}")


def record(home, **files):
    """Write notes, or remove those that are None, and check."""
    for stem, text in files.items():
        (home.store / f"{stem}.md").unlink() if text is None else write(home.store / f"{stem}.md", text)
    home.run("check", status=None)


def by_a_session(home, session):
    home.hook("PostToolUse", session_id=session, tool_name="Bash", tool_input={"command": "./tidy"})


def steps(home):
    (origin,) = home.json("why", "heron job")["statements"]
    return [" ".join(filter(None, [step["what"], step["file"], step["under"]])) for step in origin["steps"]]


def renames_shown(home):
    shown = home.json("show", home.events()[0]["id"])
    return [(each["from"], each["to"]) for each in shown["renamed"] + shown["edited_renames"]]


def timeline(server, home, name):
    return server.request("GET", f"/note?{urlencode({'store': home.store, 'note': name})}").text


@pytest.mark.parametrize(
    ("text", "is_renamed", "is_sure"),
    [
        (JOBS, True, True),
        (JOBS.replace("week", "month").replace("\n", "\r\n"), True, True),
        (note("jobs", f"{RULE}\n\n{REST} Retries wait five minutes."), True, True),
        (
            note(
                "jobs", f"{RULE}\n\nJobs are listed in the scheduler. Failed runs page the owner. Ask Ops twice daily."
            ),
            True,
            False,
        ),
        (note("jobs", " ".join(sorted(f"{RULE} {REST}".split()))), False, False),
    ],
)
def test_show_the_page_and_purge_agree_on_a_rename(guarded, text, is_renamed, is_sure):
    record(guarded, jobs=JOBS)
    record(guarded, jobs=None, cron=text)
    assert renames_shown(guarded) == ([("jobs.md", "cron.md")] if is_renamed else [])
    with serving(guarded) as server:
        assert ("from jobs.md" in timeline(server, guarded, "cron.md")) == is_renamed
    purge = guarded.json("purge", "cron.md")
    assert purge["names"] == (["cron.md", "jobs.md"] if is_sure else ["cron.md"])
    assert ("jobs.md" in "\n".join(purge["not_reached"])) != is_sure


@pytest.mark.parametrize("when", ["before the first check", "with the other", "later"])
def test_a_twin_that_stays_is_not_where_a_deleted_note_went(home, when):
    home.set_limits()
    home.fill()
    if when != "before the first check":
        home.run("check")
    if when == "later":
        record(home, jobs=JOBS)
    record(home, jobs=JOBS, twin=JOBS)
    record(home, jobs=None)
    assert steps(home)[-1] == "removed jobs.md" and not any("moved" in step.split() for step in steps(home))
    assert home.json("purge", "twin.md")["names"] == ["twin.md"]
    with serving(home) as server:
        assert "This note is gone" in server.text("/note", store=home.store, note="jobs.md")


@pytest.mark.parametrize(("remover", "last"), [("first", "moved cron.md"), ("second", "removed jobs.md")])
def test_a_copy_and_a_removal_are_a_move_only_if_one_session_did_both(guarded, remover, last):
    record(guarded, jobs=JOBS)
    write(guarded.store / "cron.md", JOBS)
    by_a_session(guarded, "first")
    (guarded.store / "jobs.md").unlink()
    by_a_session(guarded, remover)
    assert steps(guarded)[-1] == last
    assert ("jobs.md" in guarded.json("purge", "cron.md")["names"]) == (remover == "first")


def test_of_two_holders_the_one_that_was_renamed_has_moved(guarded):
    record(guarded, backups=note("backups", f"Backups are kept for a month.\n\n{RULE}"))
    record(guarded, jobs=JOBS)
    record(guarded, backups=None, jobs=None, cron=JOBS)
    assert steps(guarded) == ["written backups.md", "copied jobs.md", "removed backups.md", "moved cron.md"]


def test_purge_follows_neither_of_two_notes_that_could_have_been_renamed(guarded):
    record(guarded, staging=JOBS + "Stoneware.\n", production=JOBS + "Porcelain.\n")
    record(guarded, staging=None, production=None, cron=JOBS)
    digest = guarded.json("purge", "cron.md")["hash"]
    purged = guarded.json("purge", "cron.md", "--expected-hash", digest, "--reason", "a test", "--apply")
    assert purged["names"] == ["cron.md"] and "may have been renamed" in "\n".join(purged["not_reached"])
    assert b"Stoneware" in everything_in_the_state(guarded) and b"Porcelain" in everything_in_the_state(guarded)


def test_purge_leaves_the_history_of_a_twin_that_another_project_deleted(guarded):
    other = guarded.fill(store=guarded.store_of(guarded.add_project("other")))
    for text in (JOBS + "Stoneware.\n", JOBS):
        write(other / "jobs.md", text)
        record(guarded, jobs=JOBS)
    (other / "jobs.md").unlink()
    assert guarded.json("purge", "jobs.md")["versions"] == 1


def test_the_same_sentence_under_another_heading_is_another_statement(guarded):
    staging, production = f"## Staging\n\n{RULE}\n\n", f"## Production\n\n{RULE}\n\n"
    record(guarded, jobs=staging + production)
    record(guarded, jobs=production)
    record(guarded, jobs=REST, cron=f"## Sandbox\n\n{RULE}\n")
    record(guarded, cron=f"## Live\n\n{RULE}\n")
    assert steps(guarded) == [
        "written jobs.md staging",
        "copied jobs.md production",
        "removed jobs.md staging",
        "copied cron.md sandbox",
        "removed jobs.md production",
        "changed cron.md live",
    ]


def test_what_a_session_takes_out_and_writes_back_has_not_moved(guarded):
    record(guarded, jobs=JOBS)
    for text in (note("jobs", REST), JOBS):
        write(guarded.store / "jobs.md", text)
        by_a_session(guarded, "first")
    assert steps(guarded) == ["written jobs.md", "removed jobs.md", "written again jobs.md"]


def test_several_edits_in_one_call_remove_nothing_else_and_a_shell_command_is_an_author(guarded):
    path = str(guarded.store / "jobs.md")
    turn(guarded, "first", 2, "note it", ("Bash", {"command": f"echo '{RULE}' >> \"{path}\""}))
    edits = [{"old_string": "week", "new_string": "month"}, {"old_string": "owner", "new_string": "team"}]
    turn(guarded, "second", 3, "change it", ("MultiEdit", {"file_path": path, "edits": edits}, JOBS))
    record(guarded, jobs=JOBS.replace("week", "month").replace("owner", "team"))
    assert steps(guarded) == ["written jobs.md"]
    assert guarded.json("why", "heron job")["statements"][0]["prompt"] == "note it"


def test_a_name_that_is_used_again_is_another_note(guarded):
    record(guarded, jobs=JOBS)
    record(guarded, jobs=None, cron=JOBS)
    record(guarded, jobs=note("jobs", "We are hiring two potters in spring."))
    assert guarded.json("purge", "jobs.md")["versions"] == 1
    with serving(guarded) as server:
        assert "heron" not in timeline(server, guarded, "jobs.md")
        assert "potters" not in timeline(server, guarded, "cron.md")


def test_a_version_from_the_old_page_of_a_renamed_note_goes_into_that_note(guarded):
    record(guarded, jobs=JOBS)
    record(guarded, jobs=None, cron=JOBS)
    record(guarded, cron=None, timers=JOBS.replace("must", "must not"), MEMORY=pointers(8) + "- [Jobs](timers.md)\n")
    with serving(guarded) as server:
        (version,) = re.findall(r'name="version" value="(\d+)"', timeline(server, guarded, "jobs.md"))
        server.apply("/note/restore", store=guarded.store, note="jobs.md", version=version)
    assert (guarded.store / "timers.md").read_text() == JOBS and not (guarded.store / "jobs.md").exists()
