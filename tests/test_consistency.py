"""One rule has one answer, whichever command or surface is asked."""

import json
import re
import subprocess
import sys

import pytest

from rig.home import MEMWARDEN, contents, note, pointers, write
from rig.web import Served, serving


@pytest.mark.parametrize("thresholds", ["warn = 50\nalert = 60", "alert = 40", "warn = 70"])
def test_a_fit_ends_the_finding_that_advised_it(guarded, thresholds):
    guarded.set_limits(f"[check]\n{thresholds}\n")
    write(guarded.store / "MEMORY.md", pointers(150))
    guarded.run("check", "--strict", status=1)
    guarded.run("fit", "--apply")
    guarded.run("check", "--strict")


def test_recall_takes_for_cut_what_check_does_and_follows_a_new_limit(home):
    write(home.store / "MEMORY.md", "".join(f"- a fact about topic{n} and thing{n}\n" for n in range(120)))
    assert home.hook("UserPromptSubmit", "--recall", prompt="topic100 thing100") is None
    home.configure("[limits]\nlines = 50\n")
    assert home.check(status=1)["stores"][0]["index"]["first_cut_line"] == 51
    assert "topic100" in json.dumps(home.hook("UserPromptSubmit", "--recall", prompt="topic100 thing100"))


def test_a_note_whose_name_starts_like_the_index_is_one_result(guarded):
    write(guarded.store / "MEMORY_leaks.md", note("leaks", "Valgrind finds them."))
    write(guarded.store / "MEMORY.md", pointers(8) + "- [Leaks](MEMORY_leaks.md) — valgrind\n")
    assert [result["file"] for result in guarded.json("search", "valgrind")["results"]] == ["MEMORY_leaks.md"]


def test_the_headline_never_says_fine_above_an_alert(guarded):
    printed = guarded.run("check", "--timer", "--metrics-file", "/nowhere/m.prom", status=1).out
    assert printed.startswith("memwarden needs attention")


def test_the_overviews_status_is_the_worst_of_its_stores(guarded):
    guarded.consolidate()
    with serving(guarded) as server:
        report = server.api("GET", "/")
    assert (report["status"], report["stores"][0]["status"]) == ("alert", "alert")


@pytest.mark.parametrize(
    "command", ["remember x --dry-run --apply", "restore 1 --store /no/such --apply", "restore 1 --store / --apply"]
)
def test_flags_that_contradict_each_other_change_nothing(guarded, command):
    write(guarded.store / "note-1.md", note("note-1", "The body of note-1. Edited."))
    guarded.run("check")
    before = contents(guarded.store)
    guarded.run(*command.split(), status=2)
    assert contents(guarded.store) == before


def test_a_failure_of_the_system_is_json_too(guarded):
    (guarded.store / "folder.md").mkdir()
    answer = guarded.json("get", "folder.md", status=2)
    assert (answer["schema"], answer["error"]["code"]) == (1, "unusable")


def test_a_plans_event_says_who_made_it(guarded):
    guarded.run("remember", "A fact")
    with serving(guarded) as server:
        server.api("POST", "/events/1/restore", {"apply": True})
    assert [event["origin"] for event in guarded.events()] == ["page", "cli"]


@pytest.mark.needs("strace")
def test_a_page_view_opens_the_database_once_and_surveys_once(guarded):
    trace = guarded.root / "trace"
    command = ["/usr/bin/strace", "-f", "-e", "openat", "-o", trace, sys.executable, *MEMWARDEN[1:], "serve"]
    with subprocess.Popen(command, env=guarded.env, cwd=guarded.project, stdout=subprocess.PIPE, text=True) as tracer:
        server = Served(tracer.stdout.readline().strip())
        assert server.request("GET", f"/store?store={guarded.store}&q=body").status == 200
        subprocess.run(["/bin/kill", trace.read_text().split()[0]], check=True)
    opened = trace.read_text()
    assert len(re.findall(r'state\.db", O_RDWR', opened)) == 2  # as the server starts, and for the view
    assert opened.count('/.claude.json"') == 1
