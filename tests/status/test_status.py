"""`status` says whether the guard is alive, and gives each problem its remedy."""

import json
import re
import time

import pytest

from rig.home import later, pointers, sql, write


def problems(home, **options):
    result = home.json("status", status=None, **options)
    found = [problem for part in result["parts"] for problem in part["problems"]]
    assert result["ok"] == (not found) and all(problem["remedy"] for problem in found)
    return [problem["brief"] for problem in found]


def test_a_part_that_was_never_installed_is_no_problem_but_is_not_called_protection(guarded):
    shown = guarded.run("status").out
    assert "nothing checks unless" in shown and "8 notes, 4% (8/200 lines)" in shown
    assert guarded.run("status", "--line").out == "memwarden · 4% · not scheduled\n"
    guarded.run("install", "--hooks")
    guarded.hook("SessionStart")
    shown = guarded.run("status").out
    assert shown.startswith("No problem, and memory is being watched") and "last seen just now" in shown


def with_settings(home, **more):
    write(home.settings, json.dumps(json.loads(home.settings.read_text()) | more))


BREAKAGES = {
    "index cut": lambda home: write(home.store / "MEMORY.md", pointers(201)),
    "not loaded": lambda home: with_settings(home, autoMemoryDirectory="~/notes"),
    "no index": lambda home: write(home.project / ".claude/agent-memory/reviewer/a.md", "A fact."),
    "stranded": lambda home: setattr(home, "project", home.project.rename(home.project.with_name("shop-2"))),
    "1 event to review": lambda home: home.consolidate(),
    "hooks blocked": lambda home: write(home.project / ".claude/settings.json", '{"disableAllHooks": true}'),
    "hooks broken": lambda home: write(home.settings, home.settings.read_text().replace("/tools/", "/moved/")),
    "settings unreadable": lambda home: with_settings(home, model=5),
    "memory off": lambda home: with_settings(home, autoMemoryEnabled=False),
    "limits unknown": lambda home: (home.configure(""), (home.state / "limits-checked.json").unlink()),
    "alert broken": lambda home: home.set_limits("[alert]\ncommand = no-such-program\n"),
    "config": lambda home: home.set_limits("[check]\nwarn = lots\n"),
    "ignored": lambda home: home.set_limits("[stores]\nignore = ~/src/shop\n"),
    "history damaged": lambda home: sql(home, "UPDATE copies SET data = x'00' WHERE rowid = 3"),
    "history unusable": lambda home: write(home.state / "state.db", "garbage" * 99),
}


@pytest.mark.parametrize("brief", BREAKAGES)
def test_each_breakage_is_a_problem(guarded, brief):
    guarded.run("install", "--hooks")
    assert problems(guarded) == []
    BREAKAGES[brief](guarded)
    assert brief in problems(guarded) and "fix: " in guarded.run("status", status=1).out


def test_with_limits_that_were_never_known_an_index_is_probably_cut(home):
    write(home.store / "MEMORY.md", pointers(300))
    assert home.run("check").out.startswith("1 of 1 store probably cut")
    assert problems(home) == ["probably cut", "limits unknown"]


def test_the_line_follows_each_change_and_marks_nothing_as_reported(guarded):
    def line():
        told = json.dumps({"workspace": {"project_dir": str(guarded.project)}})
        return guarded.run("status", "--line", stdin=told, cwd=guarded.root).out

    guarded.run("install", "--hooks")
    assert line() == line() == "memwarden · 4% · ok\n"
    guarded.consolidate()
    write(guarded.store / "MEMORY.md", pointers(201))
    assert line() == "memwarden · 100% · index cut · 1 event to review\n"
    assert len(guarded.check(status=1)["events"]) == 1
    guarded.run("ack")
    assert line() == "memwarden · 100% · index cut\n"


def test_install_and_check_say_that_the_hooks_are_blocked(guarded):
    write(guarded.settings, '{"disableAllHooks": true}')
    assert "will not run, because of disableAllHooks" in guarded.run("install", "--hooks").out
    assert guarded.check()["findings"][0]["rule"] == "hooks-blocked"


def test_the_crontab_line_is_short_does_the_weekly_work_and_is_missed_when_it_stops(guarded):
    inbox, long_path = (
        guarded.root / "inbox",
        f"{guarded.bin}:" + ":".join(f"/mnt/c/Program Files/{n}" for n in range(40)),
    )
    write(guarded.bin / "notify-send", f'#!/bin/sh\necho "$@" >> {inbox}\n').chmod(0o755)
    line = guarded.run("install", status=2, env={"PATH": long_path, "DISPLAY": ":0"}).out.splitlines()[-1]
    assert len(line) < 500 and problems(guarded, launcher=later(2 * 86400)) == []
    write(guarded.store / "MEMORY.md", pointers(201))
    guarded.execute([guarded.bin / "sh", "-c", line.split(" ", 5)[5]], env={"PATH": "/nowhere"}, check=True)
    assert "201/200 lines" in inbox.read_text() and guarded.json("proposals")["proposals"]
    assert "crontab -l" in guarded.run("status", status=1, launcher=later(2 * 86400)).out


def test_damage_that_the_weekly_run_found_shows_in_the_line_and_the_metrics_until_it_is_mended(guarded):
    def says_so():
        line, metrics = guarded.run("status", "--line").out, guarded.run("metrics").out
        return ["damaged" in line, bool(re.search("weekly_failed{.*} 1", metrics))]

    sql(guarded, "UPDATE copies SET data = x'00' WHERE rowid = 3")
    guarded.run("admin", "weekly", status=1)
    assert says_so() == [True, True]
    guarded.run("admin", "rebuild")
    assert says_so() == [False, False]


@pytest.mark.parametrize("flags", [[], ["--line"]])
def test_a_loss_in_a_subagents_store_is_told_at_once(guarded, flags):
    agent = guarded.fill(store=guarded.project / ".claude/agent-memory/reviewer")
    guarded.run("check")
    time.sleep(2.1)  # until the line is kept
    assert "review" not in guarded.run("status", *flags).out + guarded.run("status", *flags).out
    for n in range(1, 8):
        (agent / f"note-{n}.md").unlink()
    assert "review" in guarded.run("status", *flags, status=None).out


def test_the_line_names_a_history_that_cannot_be_opened(guarded):
    BREAKAGES["history unusable"](guarded)
    assert guarded.run("status", "--line").out == "memwarden · history unusable\n"


@pytest.mark.parametrize(("version", "status"), [("2.1.999", 1), ("2.1.301", 1), ("2.1.60", 0)])
def test_a_client_that_is_not_in_the_records_alerts_on_what_is_probably_cut(home, version, status):
    home.fill(203)
    home.configure("[client]\nprobe = off\n")
    client = write(home.bin / "claude", f'\x7fELF VERSION:"{version}"')
    assert "3 lines probably cut" in home.run("check", "--client", client, status=status).out
