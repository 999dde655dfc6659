"""Time memwarden against a floor measured in the same run, and print each ratio beside its target.

python3 tests/benchmark.py [--scale 10] [--agnix PATH] [NAME...]
"""

import argparse
import hashlib
import json
import os
import random
import re
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from bisect import bisect
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tools"))

from functools import partial

from rig import client, fuzz, releases
from rig.home import MEMWARDEN, PYTHON, REPOSITORY, Home, note, pointers, sql, write
from rig.transcripts import Transcript
from rig.web import serving
from rig.written import turn

BARE = [PYTHON, "-I", "-c", "pass"]
STAT_WALK = """
import os, sys
for project in os.scandir(sys.argv[1]):
    for file in os.scandir(project.path + "/memory"):
        file.stat()
"""
READ_FILE = "import sys\nfile = open(sys.argv[1], 'rb', 0)\nwhile file.read(1 << 20): pass"
READ_LINES = """
import glob, sys
for path in glob.glob(sys.argv[1] + "/*.jsonl"):
    for line in open(path, "rb"): pass
"""
PEAK = """
import os, re, sys
del sys.argv[0]
sys.path.insert(0, os.path.dirname(sys.argv[0]))
from memwarden.__main__ import main
main()
sys.stderr.write(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def command(home, words, stdin=b"", env=None):
    options = {"env": home.env | (env or {}), "cwd": home.project, "input": stdin, "stdout": subprocess.DEVNULL}
    return lambda: subprocess.run(list(map(str, words)), **options)


def compare(name, ours, floor, floor_name, target=None, rounds=31):
    """Medians of alternating runs, after one of each to warm the caches."""
    pairs = [(timed(ours), timed(floor)) for _ in range(rounds + 1)][1:]
    mine, least = map(statistics.median, zip(*pairs, strict=True))
    report(name, mine, floor_name, least, target)


def report(name, seconds, floor_name, floor, target=None):
    aim = f"  (at most {target})" if target else ""
    times = f"{name:32} {seconds * 1000:7.1f} ms   {floor_name:24} {floor * 1000:7.1f} ms"
    print(f"{times}   {seconds / floor:5.2f}x{aim}", flush=True)


def peak(name, home, target, *arguments):
    kibibytes = int(home.execute([PYTHON, "-I", "-c", PEAK, MEMWARDEN[-1], *arguments]).err)
    print(f"{name:28} {kibibytes / 1024:7.1f} MiB at its peak  (under {target})", flush=True)


def prose(words, count):
    return " ".join(f"w{int(words.paretovariate(0.4)) % 5000}x" for _ in range(count))


def fleet(home, scale):
    """890 known projects with a store each, 50 of them with an index and 40 notes."""
    words, projects = random.Random(1), [home.project, *(home.path / f"src/p{n}" for n in range(890 * scale - 1))]
    for number, project in enumerate(projects):
        project.mkdir(exist_ok=True)
        home.store_of(project).mkdir(parents=True)
        if number < 50 * scale:
            write(home.store_of(project) / "MEMORY.md", pointers(40))
            for n in range(1, 41):
                write(home.store_of(project) / f"note-{n}.md", note(f"note-{n}", prose(words, 200)))
    write(home.path / ".claude.json", json.dumps({"projects": {str(project): {} for project in projects}}))
    # A real client's limits come from the cache, after one stat; so do this made-up one's.
    loader = '"MEMORY.md",L=200,U=25000;`(limit: ${k(U)}) lines (limit: ${L}) Only part of it was loaded`'
    write(home.bin / "claude", loader).chmod(0o755)


def check(home, options):
    fleet(home, options.scale)
    peak("first check", home, "80 MiB", "check")
    peak("unchanged check", home, "80 MiB", "check")
    walk = command(home, [PYTHON, "-I", "-c", STAT_WALK, home.claude / "projects"])
    compare("unchanged check", command(home, MEMWARDEN), walk, "bare stat walk", 2)
    if options.agnix and options.scale < 5:  # it refuses more than 10,000 files
        compare("agnix", command(home, [options.agnix, home.claude]), walk, "bare stat walk", rounds=5)


def first_sight(home, options):
    executable = releases.executable(releases.NEWEST)
    if os.geteuid() or not executable.exists():
        print("first sight of the client: skipped; it needs root and the real clients")
        return

    def ours():
        (home.state / "limits.json").unlink(missing_ok=True)
        assert home.json("limits", "--client", executable)["limits"]["source"] == "probe"

    def floor():
        command(home, [PYTHON, "-I", "-c", READ_FILE, executable])()
        client.ask(executable, home)

    peak("first sight of the client", home, "60 MiB", "limits", "--client", executable)
    compare("first sight of the client", ours, floor, "one read and one run", 2, rounds=7)


def page(home, options):
    fleet(home, options.scale)
    home.run("check")
    with serving(home) as server:
        compare("the page's overview", lambda: server.request("GET", "/"), command(home, MEMWARDEN), "a check", 1)


def hook(home, options):
    fleet(home, options.scale)
    home.run("check")
    for event in ("PreToolUse", "UserPromptSubmit"):
        payload = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(home.project), "prompt": "hi"})
        ours = command(home, [*MEMWARDEN, "hook"], payload.encode())
        compare(f"idle {event}", ours, command(home, BARE), "bare interpreter", 2.2)
    (home.bin / "python3").symlink_to(sys.executable)
    plugin = json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())
    line, root = plugin["hooks"]["PreToolUse"][0]["hooks"][0]["command"], {"CLAUDE_PLUGIN_ROOT": str(REPOSITORY)}
    ours = command(home, ["sh", "-c", line], payload.replace(event, "PreToolUse").encode(), root)
    compare("the plugin's, with its shells", ours, command(home, BARE), "bare interpreter", 2.5)


def why(home, options):
    """A gigabyte of this project's transcripts, in which one session in ten writes in memory."""
    home.set_limits()
    home.fill()
    filler = json.dumps(
        {
            "type": "user",
            "message": {
                "content": [{"type": "tool_result", "tool_use_id": "t", "content": prose(random.Random(1), 300)}]
            },
        }
    )
    for number in range(100):
        text = note("note-1", f"The kiln cools for {number} hours.")
        calls = [("Write", {"file_path": str(home.store / "note-1.md"), "content": text})] * (number % 10 == 0)
        path = turn(home, f"session-{number}", 1 + number // 4, "note that", *calls)
        write(path, path.read_text() + f"{filler}\n" * (10_000_000 // len(filler)))
    read = "import sys; [0 for path in sys.argv[1:] for line in open(path, 'rb') if not line]"
    floor = command(home, [*BARE[:2], "-c", read, *home.store.parent.glob("*.jsonl")])
    compare("why, in 1 GB", lambda: home.run("why", "kiln cools"), floor, "reading their lines", 2, rounds=3)


def sync(home, options):
    """Two machines with 100 stores of 20 notes."""
    other = Home(home.root / "other")
    for machine in (home, other):
        machine.set_limits()
        stores = [machine.store_of(machine.add_project(f"p{number}")) for number in range(100)]
        for store in stores if machine is home else ():
            home.fill(20, store)
        machine.run("sync", home.root / "place", "--apply")
    for machine in (home, other, home):
        machine.run("sync", "--apply")
    compare("an unchanged sync", command(home, [*MEMWARDEN, "sync", "--apply"]), command(home, MEMWARDEN), "a check", 3)


def hook_after_edit(home, options):
    words = random.Random(1)
    home.set_limits()
    write(home.store / "MEMORY.md", pointers(150))
    for n in range(1, 301):
        write(home.store / f"note-{n}.md", note(f"note-{n}", prose(words, 200)))
    home.run("check")
    path = home.store / "note-1.md"
    call = {"tool_name": "Write", "tool_input": {"file_path": str(path)}}
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(home.project)} | call
    run_hook = command(home, [*MEMWARDEN, "hook"], json.dumps(payload).encode())

    def ours():
        write(path, note("note-1", prose(words, 200)))
        run_hook()

    compare("a hook after one edit", ours, command(home, BARE), "bare interpreter", 6)


def end_of_a_turn(home, options):
    """The turn has changed a rule, in a store of 300 notes. Its transcript has 200 MB, and all of it is this turn."""
    words = random.Random(1)
    home.set_limits()
    write(home.fill(300) / "MEMORY.md", pointers(150))
    path, transcript = write(home.store / "rules.md", note("rules", "Be brief.", "feedback")), Transcript(home, "s")
    home.run("check")
    transcript.add(message={"content": [{"type": "tool_result", "tool_use_id": "t", "content": prose(words, 400)}]})
    transcript.append(transcript.path.read_bytes() * (200_000_000 // transcript.path.stat().st_size))
    session = {"session_id": "s", "transcript_path": str(transcript.path)}

    def after_a_write():
        write(path, note("rules", f"Never {prose(words, 12)}.", "feedback"))
        home.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(path)}, **session)
        return timed(stop), timed(command(home, BARE))

    payload = json.dumps({"hook_event_name": "Stop", "cwd": str(home.project)} | session)
    stop = command(home, [*MEMWARDEN, "hook"], payload.encode())
    ours, floor = map(statistics.median, zip(*(after_a_write() for _ in range(31)), strict=True))
    report("Stop, after a changed rule", ours, "bare interpreter", floor, 6)
    compare("Stop, with no memory written", stop, command(home, BARE), "bare interpreter", 2.2)


def status_line(home, options):
    fleet(home, options.scale)
    home.run("check")
    line = command(home, [*MEMWARDEN, "status", "--line"], json.dumps({"cwd": str(home.project)}).encode())
    compare("status --line", line, command(home, BARE), "bare interpreter", 3)


def session(home, options):
    """The hooks that `install` writes, run as the client runs them around 100 tool calls."""
    tools = (
        ["Read"] * 40 + ["Grep"] * 15 + ["Glob"] * 8 + ["TodoWrite"] * 4 + ["Bash"] * 16 + ["Edit"] * 14 + ["Write"] * 3
    )
    random.Random(1).shuffle(tools)

    def hooked():
        home.set_limits()
        home.fill(100)
        home.run("install", "--hooks")
        home.run("check")
        hooks = json.loads(home.settings.read_text())["hooks"]
        calls = [(event, tool) for tool in tools for event in ("PreToolUse", "PostToolUse")]
        payload = {"session_id": "s", "cwd": str(home.project), "tool_input": {"file_path": f"{home.project}/a.py"}}
        runs = [
            command(
                home,
                ["sh", "-c", group["hooks"][0]["command"]],
                json.dumps(payload | {"hook_event_name": event, "tool_name": tool}).encode(),
            )
            for event, tool in [
                ("SessionStart", ""),
                ("UserPromptSubmit", ""),
                *calls,
                ("Stop", ""),
                ("SessionEnd", ""),
            ]
            for group in hooks[event]
            if re.fullmatch(group.get("matcher", ".*"), tool)
        ]
        return lambda: [run() for run in runs]

    bare = command(home, BARE)
    compare("hooks for 100 tool calls", hooked(), lambda: [bare() for _ in tools], "100 bare interpreters", 2, rounds=5)


def backfill(home, options):
    """1 GB of transcripts, whose records are of the sizes that real ones have. Each session writes a few notes."""
    words = random.Random(1)
    home.set_limits()
    home.fill(100)
    home.run("check")
    filler = Transcript(home, "filler")
    for _ in range(4000):
        filler.add(message={"content": prose(words, min(20000, int(100 * words.paretovariate(1.1))))})
    block = filler.path.read_bytes()
    filler.path.unlink()
    for number in range(10**9 // len(block) + 1):
        transcript = Transcript(home, f"s{number}", days_ago=29 - number / 10).append(block)
        for n in words.sample(range(1, 120), 3):
            transcript.wrote(f"note-{n}.md", note(f"note-{n}", prose(words, 100)))
    entries, rewriter = pointers(100).splitlines(keepends=True), Transcript(home, "rewriter")
    for n in range(300):
        entries[n % 100] = pointers(1, n % 100 + 1, prose(words, 10))
        rewriter.wrote("MEMORY.md", "".join(entries))
    floor = command(home, [PYTHON, "-I", "-c", READ_LINES, home.store.parent])
    peak("backfill of 1 GB", home, "80 MiB", "backfill")
    compare("backfill of 1 GB", command(home, [*MEMWARDEN, "backfill"]), floor, "reading its lines", 3, rounds=3)


def rewrite(home, options):
    """A check and a review after every note has lost one sentence of six, and had another reworded."""
    home.set_limits()

    def judging(size):
        words, store, state = random.Random(1), home.root / str(size), home.root / f"state-{size}"
        notes = [[f"Fact {prose(words, 10)} n{n}s{at}." for at in range(6)] for n in range(size)]
        check = command(home, [*MEMWARDEN, "check", "--store", store, "--state-dir", state])
        write(store / "MEMORY.md", pointers(100))
        for n, sentences in enumerate(notes):
            write(store / f"note-{n}.md", note(f"note-{n}", " ".join(sentences)))
        check()
        for n, sentences in enumerate(notes):
            write(store / f"note-{n}.md", note(f"note-{n}", " ".join(sentences[1:]).replace("Fact", "Note that", 1)))
        return timed(check), timed(command(home, [*MEMWARDEN, "review", "--state-dir", state]))

    (judged, reviewed), (few_judged, few_reviewed) = judging(10000), judging(1000)
    report("a rewrite, 10,000 notes", judged, "1,000 notes", few_judged, 12)
    report("its review", reviewed, "1,000 notes", few_reviewed, 12)
    peak("its review", home, "200 MB", "review", "--state-dir", home.root / "state-10000")
    peak("its review, as JSON", home, "200 MB", "review", "--json", "--state-dir", home.root / "state-10000")


def long_history(home, options):
    """100,000 edits of 100 notes, written straight into the tables."""
    home.set_limits()
    home.fill(100)
    home.run("check")
    numbers = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)"
    now, copy = time.time(), "(SELECT hash FROM copies WHERE rowid = {}), 33188"
    for rows in (
        f"events (id, store, kind, time) SELECT n, 1, 'change', {now}",
        f"snapshots (id, store, event, time, lines, units) SELECT n + 1, 1, n, {now} + n / 1e3, 100, 3000",
        f"changes SELECT n + 1, 'note-' || (n % 100 + 1) || '.md', {copy.format(2)}, {copy.format(3)}",
    ):
        sql(home, f"{numbers} INSERT INTO {rows} FROM numbers")
    log = command(home, [*MEMWARDEN, "log"])
    compare("log --file", command(home, [*MEMWARDEN, "log", "--file", "note-3.md"]), log, "a plain log", 3, rounds=9)
    with serving(home) as server:
        view = partial(server.api, "GET", f"/note?store={home.store}&note=note-3")
        compare("the page's note view", view, log, "a plain log", 3, rounds=9)


def with_events(home, name, count):
    """A home whose store has had `count` small edits since its last check, and has then lost six notes."""
    home, words = Home(home.root / name), random.Random(1)
    home.set_limits()
    home.fill(100)
    home.run("check")
    with closing(sqlite3.connect(home.state / "state.db")) as database, database:
        present, now = dict(database.execute("SELECT name, hash FROM files")), time.time()
        for n in range(1, count + 1):
            name = "MEMORY.md" if n % 3 == 0 else f"note-{n % 20 + 1}.md"
            text = (
                f"{pointers(100)}- Step {n}.\n" if n % 3 == 0 else note(name[:-3], f"{prose(words, 40)} key-x9y8z7w6.")
            )
            data, old = write(home.store / name, text).read_bytes(), present[name]
            present[name] = new = hashlib.sha256(data).digest()
            database.execute("INSERT INTO copies VALUES (?, ?, ?)", (new, len(data), zlib.compress(data)))
            database.execute(
                "INSERT INTO events (id, store, kind, time) VALUES (?, 1, 'change', ?)", (n, now + n / 1e6)
            )
            row = (n + 1, n, now + n / 1e6)
            database.execute(
                "INSERT INTO snapshots (id, store, event, time, lines, units) VALUES (?, 1, ?, ?, 101, 4000)", row
            )
            database.execute("INSERT INTO changes VALUES (?, ?, ?, 33188, ?, 33188)", (n + 1, name, old, new))
            database.execute("UPDATE files SET hash = ? WHERE name = ?", (new, name))
    for n in range(1, 7):
        (home.store / f"note-{n}.md").unlink()
    write(home.store / "MEMORY.md", pointers(94, 7))
    home.run("check", status=1)
    home.run("export", "--archive", home.root / "all.zip")
    shutil.copytree(home.path, home.root / "saved")
    return home


def many_events(home, options):
    def afresh(home, *arguments, stdin=b"", in_an_empty_home=False):
        shutil.rmtree(home.path)
        shutil.copytree(home.root / "saved", home.path)
        for folder in (home.state, home.store) if in_an_empty_home else ():
            shutil.rmtree(folder)
        return timed(partial(home.run, *arguments, stdin=stdin, timeout=600))

    def purge_note(home):
        return afresh(home, "purge", "note-1", "--expected-hash", home.hash, "--reason", "r", "--apply")

    homes = [with_events(home, str(count), count) for count in (10_000, 1_000)]
    for each in homes:
        each.hash = each.json("purge", "note-1")["hash"]
    for name, measure in {
        "restore --lost": lambda home: afresh(home, "restore", "last", "--lost", "--apply"),
        "import --archive": lambda home: afresh(
            home, "import", "--archive", home.root / "all.zip", "--apply", in_an_empty_home=True
        ),
        "purge of a note": purge_note,
        "purge --text": lambda home: afresh(home, "purge", "--text", "--reason", "r", "--apply", stdin="x9y8z7w6"),
    }.items():
        large, small = (min(measure(each) for _ in range(2)) for each in homes)
        report(f"{name}, 10,000 events", large, "1,000 events", small, 12)


def long_patch(home, options):
    """Every other line of a note is rewritten."""

    def showing(count):
        its = Home(home.root / str(count))
        its.set_limits()
        lines = [f"- Job {n} ran on host h{n * 7919 % 10007}." for n in range(count)]
        for text in (lines, [line + " Done." * (n % 2) for n, line in enumerate(lines)]):
            write(its.store / "jobs.md", note("jobs", "\n".join(text)))
            its.hook("PostToolUse")
        return command(its, [*MEMWARDEN, "show", "1", "--patch"])

    compare("show --patch, 30,000 lines", showing(30_000), showing(3_000), "3,000 lines", 12, rounds=3)


def nested_lists(sentences):
    """Each item stands under the one before it, so ten times the text is about three times as deep."""
    return "".join(f"{'  ' * depth}- {sentence}\n" for depth, sentence in enumerate(sentences))


def one_paragraph(sentences):
    return " ".join(sentences)


def nested_headings(sentences):
    """Six levels of headings and 30 of items, over and over, with the same line in each section."""
    sections = (sentences[at : at + 30] for at in range(0, len(sentences), 30))
    return "".join(
        f"{'#' * (2 + n % 5)} Part p{n}x\n\nCheck the logs first.\n\n{nested_lists(section)}\n"
        for n, section in enumerate(sections)
    )


def shapes(home, options):
    """A note of 90 kB and one of 900 kB lose their last quarter. The time is the processor's."""

    def seconds_of_commands(shape, size):
        its, words = Home(home.root / f"{shape.__name__}-{size}"), random.Random(1)
        its.set_limits()
        sentences = [f"Fact {prose(words, 8)} n{n}x." for n in range(size // 40)]
        del sentences[bisect(range(len(sentences)), size, key=lambda n: len(shape(sentences[:n]))) :]
        path = write(its.fill(3) / "note-1.md", note("note-1", shape(sentences)))
        its.run("check")
        write(path, note("note-1", shape(sentences[: len(sentences) * 3 // 4])))
        seconds = {}
        for name, arguments, status in (
            ("check", ["check"], 1),
            ("show --lost", ["show", "1", "--lost"], 0),
            ("restore --lost", ["restore", "1", "--lost", "--apply"], 0),
            ("forget", ["forget", sentences[-1], "--apply"], 0),
        ):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            its.run(*arguments, status=status, launcher=MEMWARDEN, timeout=600)
            seconds[name] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return seconds

    for shape in (nested_lists, nested_headings, one_paragraph):
        small, large = (seconds_of_commands(shape, size) for size in (90_000, 900_000))
        for name in small:
            report(f"{name}, {shape.__name__}", large[name], "a tenth of the text", small[name], 12)


def prompt_after_rewrite(home, options):
    """Each of 3,000 notes loses one sentence of six, and has another reworded."""
    times = []
    for round in range(3):
        its, words = Home(home.root / str(round)), random.Random(1)
        its.set_limits()
        notes = [[f"Fact {prose(words, 10)} n{n}s{at}." for at in range(6)] for n in range(3000)]
        write(its.store / "MEMORY.md", pointers(100))
        for n, sentences in enumerate(notes):
            write(its.store / f"note-{n}.md", note(f"note-{n}", " ".join(sentences)))
        first_check = timed(partial(its.run, "check"))
        for n, sentences in enumerate(notes):
            write(
                its.store / f"note-{n}.md", note(f"note-{n}", " ".join(sentences[1:]).replace("Fact", "Note that", 1))
            )
        times.append((timed(partial(its.hook, "UserPromptSubmit")), first_check))
        deadline = time.monotonic() + 120
        while "lost memory" not in str(its.hook("UserPromptSubmit")):
            assert time.monotonic() < deadline, "the loss was never told"
            time.sleep(1)
    ours, floor = map(statistics.median, zip(*times, strict=True))
    report("a prompt after a rewrite", ours, "a first check", floor, 2)


def prompt_after_appends(home, options):
    """Each is of one line, to a note of 220 kB."""

    def prompting(count):
        its, words = Home(home.root / str(count)), random.Random(1)
        its.set_limits()
        log = write(its.fill(10) / "note-1.md", note("log", "".join(f"- {prose(words, 14)}.\n" for _ in range(3000))))
        its.run("check")

        def append():
            write(log, f"{log.read_text()}- {prose(words, 14)}.\n")
            its.hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(log)})

        for _ in range(count - 1):
            append()
        return statistics.median(append() or timed(partial(its.hook, "UserPromptSubmit")) for _ in range(5))

    report("a prompt after 300 appends", prompting(300), "after 3", prompting(3), 1.2)


def recall_hook(home, options):
    words = random.Random(1)
    write(home.store / "MEMORY.md", pointers(300))
    for n in range(1, 301):
        write(home.store / f"note-{n}.md", note(f"note-{n}", f"{prose(words, 200)}\nrare{n} scarce{n} odd{n}"))
    time.sleep(0.1)

    def ours():
        n = words.randint(1, 300)
        payload = {"session_id": str(words.random()), "prompt": f"what is {prose(words, 8)} rare{n} scarce{n} odd{n}"}
        assert home.hook("UserPromptSubmit", "--recall", launcher=MEMWARDEN, **payload)

    compare("prompt hook with recall", ours, command(home, BARE), "bare interpreter", 4)


def upkeep(home, options):
    """Ten times the notes should take about ten times as long, and not a hundred."""
    home.set_limits()
    words = random.Random(1)
    for size in (1000, 10000):
        write(home.root / str(size) / "MEMORY.md", pointers(size - size // 10, 2))
        for n in range(1, size + 1):
            body = prose(random.Random(n // 2) if n % 10 < 2 else words, 60)
            write(home.root / str(size) / f"note-{n}.md", note(f"note-{n}", f"{body} [[note-{n // 2}]]"))
    home.fill()
    for name, *words in (("lint", "--store"), ("fit", "--store"), ("repair", "--store"), ("merge",)):
        target = [home.store] if name == "merge" else []
        large, small = (
            command(home, [*MEMWARDEN, name, *words, home.root / size, *target]) for size in ("10000", "1000")
        )
        compare(f"{name}, 10,000 notes", large, small, "1,000 notes", rounds=3)


def parsers(home, options):
    """The worst growth of any parser on any repeated fragment. A quadratic one would show as 100."""
    for name, parse in fuzz.PARSERS.items():

        def growth(text, parse=parse):
            small, large = (min(timed(partial(parse, text(size))) for _ in range(2)) for size in (5_000, 50_000))
            return large / max(small, 0.001), small, large, text(40)

        ratio, small, large, sample = max(map(growth, fuzz.repeats()))
        times = f"{large * 1000:7.1f} ms   {'5 kB':24} {small * 1000:7.1f} ms"
        print(f"{name + ', 50 kB':28} {times}   {ratio:5.2f}x  on {sample[:16]!r}", flush=True)


BENCHMARKS = {
    "check": check,
    "client": first_sight,
    "page": page,
    "hook": hook,
    "why": why,
    "sync": sync,
    "edit": hook_after_edit,
    "turn": end_of_a_turn,
    "session": session,
    "status": status_line,
    "backfill": backfill,
    "rewrite": rewrite,
    "log": long_history,
    "events": many_events,
    "patch": long_patch,
    "shapes": shapes,
    "prompt": prompt_after_rewrite,
    "appends": prompt_after_appends,
    "recall": recall_hook,
    "upkeep": upkeep,
    "parsers": parsers,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(BENCHMARKS))
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--agnix", type=os.path.abspath, help="the peer's executable, from `pip install agnix==0.59.3`")
    options = parser.parse_args()
    for name in options.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="mw", ignore_cleanup_errors=True) as root:
            BENCHMARKS[name](Home(root), options)
