"""Everything at once, a whole year, and sizes past the limits."""

import json
import os
import resource
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.home import MEMWARDEN, markdown, note, pointers, rules, sql, write
from rig.year import Clock

HOUR = 3600


def test_checks_hooks_plans_and_a_writer_all_at_once(guarded):
    done, reported, remembered = threading.Event(), [], []

    def writer():
        for n in range(25):
            write(guarded.root / "staged", note(f"busy-{n}")).rename(guarded.store / f"busy-{n}.md")
            if n == 12:
                guarded.lock()
            guarded.hook("PostToolUse")
        done.set()

    def until_done(action):
        while not done.is_set():
            action()

    actions = [
        lambda: reported.extend(guarded.check(status=None)["events"]),
        lambda: reported.extend(guarded.check(status=None)["events"]),
        lambda: guarded.hook("UserPromptSubmit", "--recall", prompt="busy"),
        lambda: remembered.append(guarded.json("remember", f"Fact number {len(remembered)}")),
    ]
    with ThreadPoolExecutor(5) as pool:
        for future in [pool.submit(writer), *(pool.submit(until_done, action) for action in actions)]:
            future.result()
    reported += guarded.check(status=None)["events"]
    log = guarded.events("--limit", 1000)
    assert sorted(event["id"] for event in reported) == sorted(event["id"] for event in log)
    assert sorted(name for event in log for name in event["added"]) == sorted(
        set(markdown(guarded.store)) - {"MEMORY.md", *(f"note-{n}.md" for n in range(1, 9))}
    )
    assert [e["removed"] for e in log if e["removed"]] == [] and [e["kind"] for e in log].count("consolidation") == 1
    assert [e["added"] for e in reversed(log) if e["kind"] == "plan"] == [
        [plan["steps"][0]["file"]] for plan in remembered
    ]
    assert guarded.json("admin", "verify") == {"schema": 1, "ok": True, "damage": [], "drift": []}


def test_a_year_of_six_hourly_runs_alerts_exactly_when_it_should(home, monkeypatch):
    """It spans both changes of daylight saving, a clock that is set back a week, and a lock dated in the future."""
    home.set_limits()
    home.fill(40)
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    clock, expected, alerts, edits = Clock(monkeypatch, home, time.time()), [], [], 0
    clock.run("check", "--timer")
    for run in range(1, 1461):
        clock.now += 6 * HOUR - (7 * 24 * HOUR if run == 702 else 0)
        if run % 50 == 0:
            clock.write(".consolidate-lock", "1")
            os.utime(home.store / ".consolidate-lock", (clock.now + (1000 * 24 * HOUR if run == 300 else -60),) * 2)
            (home.store / f"note-{run // 50}.md").unlink()
            expected.append((run, "consolidation", [f"note-{run // 50}.md"]))
        elif run % 4 == 1:
            (home.store / "note-40.md").write_text(f"{run:04}")  # always the same size, and the same mtime
            os.utime(home.store / "note-40.md", (1e9, 1e9))
            edits += 1
        report = clock.run("check", "--timer")
        alerts += [(run, e["kind"], e["removed"]) for e in report["events"] if e["kind"] != "change"]
        assert report["exit"] == (run % 50 == 0), run
        if run % 28 == 0:
            clock.run("ack")
    assert alerts == expected and clock.run("log", "--kind", "change")["total"] == edits
    assert sum(year["events"] for year in clock.run("log", "--toc")["children"]) == edits + len(expected)
    assert clock.run("admin", "weekly")["ok"] and clock.run("admin", "verify")["ok"]
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def many_files(tree):
    for n in range(50_001):
        os.link(tree / "MEMORY.md", tree / f"{n}.md") if n % 2 else os.mknod(tree / f"{n}.js")


def many_bytes(tree):
    for n in range(70):
        os.truncate(write(tree / f"{n}.md", ""), 8 << 20)


@pytest.mark.parametrize("grow", [many_files, many_bytes])
def test_a_memory_directory_set_to_a_huge_tree_is_refused_alone(guarded, grow):
    tree = write(guarded.root / "tree/MEMORY.md", pointers(1)).parent
    grow(tree)
    write(guarded.settings, json.dumps({"autoMemoryDirectory": str(tree)}))
    for command in ("check", "lint"):
        report = guarded.json(command, status=1, preexec_fn=capped)
        assert (set(rules(report)) - {"not-loaded"}, len(report["stores"])) == ({"store-too-large"}, 2)
    for command in (["search", "x"], ["wake"], ["repair"], ["remember", "x"], ["get", "x"]):
        assert "more than" in guarded.run(*command, status=2, preexec_fn=capped).err
    assert (
        guarded.execute(
            [*MEMWARDEN, "hook"], json.dumps({"hook_event_name": "Stop", "cwd": "/"}), preexec_fn=capped
        ).returncode
        == 0
    )
    assert sql(guarded, "SELECT count(*) FROM copies") == [(9,)]


def test_an_index_of_gigabytes_is_reported_as_cut_under_the_cap(guarded):
    os.truncate(guarded.store / "MEMORY.md", 2**33)
    (store,) = guarded.check(status=1, preexec_fn=capped)["stores"]
    assert (store["index"]["cut"], store["index"]["bytes"]) == (True, 2**33)


@pytest.mark.needs("root", "unshare")
def test_on_a_really_full_disk_the_alert_still_arrives(guarded):
    guarded.set_limits(f"[alert]\ncommand = sh -c 'cat > {guarded.root}/inbox'\n")
    guarded.lock()
    script = """/bin/cp -a "$0" "$0.copy"
        /bin/mount -t tmpfs -o size=512k,mode=700 tmpfs "$0"; /bin/cp -a "$0.copy/." "$0"
        cat /dev/zero > "$0/filler"; "$@" check --timer; test $? = 2 && "$@" alert memwarden || exit 9
        rm "$0/filler"; "$@" check --timer"""
    done = subprocess.run(
        ["/usr/bin/unshare", "--mount", "sh", "-c", script, guarded.state, *MEMWARDEN],
        env=guarded.env,
        capture_output=True,
    )
    assert done.returncode == 1 and b"consolidated" in done.stdout
    assert "No space left" in (guarded.root / "inbox").read_text()
