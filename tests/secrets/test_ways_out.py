"""A secret is announced, stays at home and away from the model; and once it is purged it is nowhere."""

import json
import os
import random
import shutil
from urllib.parse import urlencode

import pytest

from rig.facts import FACTS, entries, said
from rig.fleet import TOKEN, append, replace, sync, texts
from rig.home import contents, everything_in_the_state, note, rules, write
from rig.transcripts import Transcript
from rig.web import serving

SEEDS = int(os.environ.get("MEMWARDEN_SEEDS", "2"))
PASSWORD = "Tulip-Harbor-4471"
LINE = f"- The staging admin password is {PASSWORD}."
ADDRESS = "The customer lives at 12 Elm Street."


def tool(home, name, **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return home.run("mcp", stdin=json.dumps(message)).out


def purge_note(home, name):
    home.run("purge", name, "--expected-hash", home.json("purge", name)["hash"], "--reason", "private", "--apply")


def test_a_new_secret_alerts_once_and_until_that_is_delivered(learned):
    inbox = learned.root / "inbox"
    learned.set_limits(f"[alert]\ndesktop = no\ncommand = sh -c 'cat >> {inbox}/alerts'\n")
    append(learned, "style.md", LINE)
    for status in (1, 0):
        learned.run("check", "--timer", status=1)
        learned.run("alert", "memwarden", status=status)
        inbox.mkdir(exist_ok=True)
    assert "style.md, line 10" in (inbox / "alerts").read_text() and PASSWORD not in (inbox / "alerts").read_text()
    assert rules(learned.check("--timer")) == ["secret"]


def test_a_deleted_secret_is_mentioned_once_and_comes_back_only_with_an_undo(learned):
    append(learned, "style.md", LINE), learned.run("check", status=1)
    replace(learned, "style.md", f"{LINE}\n", "- Staging is small.\n")
    assert "purge --text" in learned.run("check").out and not rules(learned.check())
    assert rules(learned.json("lint", "--all")) == ["deleted-secret"]
    append(learned, "paging.md", LINE), learned.run("check", status=None)
    before = texts(learned)
    shutil.rmtree(learned.store)
    wipe = learned.check(status=1)["unreviewed"][0]["id"]
    restoring = learned.json("restore", wipe, "--lost", "--apply")["event"]
    assert PASSWORD not in said(learned.store) and FACTS["paging"][0] in said(learned.store)
    learned.run("restore", restoring, "--apply"), learned.run("restore", wipe, "--apply")
    assert texts(learned) == before


def test_the_model_gets_no_secret_from_any_tool_hook_or_command(learned):
    write(
        learned.store / "hosts.md", note("hosts", f"| host | Password |\n|---|---|\n| kiln | {PASSWORD} |\n\n{TOKEN}")
    )
    learned.run("check", status=1)
    answers = [tool(learned, "get", note="hosts", lines="9:9"), tool(learned, "wake")]
    answers.append(str(learned.hook("UserPromptSubmit", "--recall", prompt="what is the kiln host password")))
    (learned.store / "hosts.md").unlink()
    event = learned.check()["events"][0]["id"]
    answers += [tool(learned, "search", query="kiln", history=True), tool(learned, "why", text="kiln")]
    answers += [tool(learned, "show", event=event, patch=True, lost=True), tool(learned, "review", event=event)]
    answers.append(learned.run("search", "kiln", "--history", env={"CLAUDECODE": "1"}).out)
    assert str(answers).count("[secret]") >= 7 and PASSWORD not in str(answers) and TOKEN not in str(answers)
    assert PASSWORD in learned.run("search", "kiln", "--history").out


def test_a_note_that_the_model_rewrites_keeps_the_secret_that_it_saw_masked(learned):
    append(learned, "style.md", LINE)
    seen = (learned.store / "style.md").read_text().replace(PASSWORD, "[secret]")
    tool(learned, "propose", action="edit", reason="r", files=[{"file": "style.md", "text": seen + "- More.\n"}])
    learned.run("proposals", "apply", learned.json("proposals")["proposals"][0]["id"])
    assert f"{LINE}\n- More." in said(learned.store)
    reworded = [{"file": "style.md", "text": seen.replace("staging admin", "admin")}]
    assert "leave that line" in tool(learned, "propose", action="edit", reason="r", files=reworded)


def test_an_export_holds_a_secret_back_with_its_entry(learned):
    learned.commit()
    write(learned.store / "ci.md", note("ci", f"The token is {TOKEN}.")), append(learned, "MEMORY.md", entries(["ci"]))
    assert learned.json("export")["held"] == ["ci.md"] and "Nothing else" in learned.run("export").out
    exported = learned.git("log", "--patch", "refs/notes/memwarden")
    assert TOKEN not in exported and "ci.md" not in exported and "backups.md" in exported


def test_a_token_that_was_stored_with_the_place_is_removed(fleet):
    a, _ = fleet.pair()
    saved = json.loads((a.state / "sync.json").read_text())
    write(a.state / "sync.json", json.dumps(saved | {"place": f"https://{TOKEN}@example.invalid/memory.git"}))
    assert TOKEN not in a.run("status", status=None).out and TOKEN.encode() not in everything_in_the_state(a)


@pytest.mark.parametrize("meanwhile", ["edits it", "renames it"])
def test_a_purged_note_stays_gone_under_any_name_and_a_new_note_may_have_its_own(fleet, meanwhile):
    a, b = fleet.pair()
    write(a.store / "client.md", note("client", ADDRESS)), append(a, "MEMORY.md", entries(["client"]).rstrip())
    sync(a, b), purge_note(a, "client.md")
    append(b, "client.md", "\nThey prefer mail.")
    if meanwhile == "renames it":
        (b.store / "client.md").rename(b.store / "customer.md")
    sync(b, a, b)
    assert ADDRESS.encode() not in everything_in_the_state(a) and not fleet.holds(a, ADDRESS)
    assert "prefer mail" in said(a.store) and ADDRESS not in said(b.store)
    write(b.store / "client.md", note("client", "Ask sales about this client."))
    if "(client.md)" not in said(b.store):
        append(b, "MEMORY.md", entries(["client"]).rstrip())
    sync(b, a, b)
    assert texts(a) == texts(b) and "Ask sales" in said(a.store) and "(client.md)" in said(a.store)


@pytest.mark.parametrize("kind", ["folder", "git"])
def test_a_purge_reaches_the_part_of_an_earlier_identity_and_a_file_that_waits(fleet):
    a, b = fleet.pair()
    shutil.copytree(a.state, copy := a.state.with_name("copy")), shutil.rmtree(a.state), copy.rename(a.state)
    sync(a, b)
    append(a, "backups.md", f"- The token is {TOKEN}.")
    a.run("purge", "--text", "--reason", "private", "--apply", stdin="the office safe")
    sync(b, a)
    assert not fleet.holds(a, "office safe") and b"office safe" not in everything_in_the_state(a)
    assert "[purged]" in said(b.store) and TOKEN not in said(b.store)


@pytest.mark.parametrize(("seed", "kind"), [(seed, ("folder", "git")[seed % 2]) for seed in range(SEEDS)])
def test_whatever_went_before_a_purged_text_is_in_no_file_and_no_output(fleet, seed):
    """It is no likely secret, so nothing but the purge keeps it from going everywhere."""
    chance, mark = random.Random(seed), "marigold seven kettle"
    a, b = fleet.pair()
    names = [f"{name}.md" for name in FACTS]

    def plant():
        if (path := a.store / chance.choice([*names, "MEMORY.md"])).exists():
            append(a, path.name, f"- The side door {chance.random():.4f} opens with {mark} at night.")
            Transcript(a, f"s{chance.random()}").add(message={"content": f"note {mark}"}).wrote(
                path.name, path.read_text()
            )

    def run(*arguments):
        return lambda: a.run(*arguments, status=None)

    def delete():
        (a.store / chance.choice(names)).unlink(missing_ok=True)

    steps = [plant, plant, delete, a.lock, lambda: sync(a, b, status=None), lambda: a.hook("Stop"), run("ack")]
    steps += [run("check"), run("check", "--timer"), run("admin", "weekly"), run("search", "door", "--history")]
    steps += [
        run("restore", "last", "--lost", "--propose"),
        run("restore", "last", "--apply"),
        run("backfill", "--apply"),
    ]
    steps += [run("forget", "side door", "--apply"), run("fit", "--target", "3", "--apply")]
    for step in (plant, *chance.choices(steps, k=25)):
        step()
    for machine in (a, b):
        machine.run("purge", "--text", "--reason", "private", "--apply", stdin=mark, status=None if machine is b else 0)
    sync(a, b, a, status=None)
    events = [each["id"] for each in a.events()]
    outputs = [
        a.run("backfill", "--apply").out,
        a.run("why", "opens with", status=None).out,
        a.run("review", "--json").out,
    ]
    outputs += [a.run("search", "door", "--history").out, tool(a, "why", text="opens with")]
    outputs += (a.run("show", event, "--patch", "--lost").out for event in events)
    with serving(a) as server:
        paths = [f"/search?{urlencode({'q': 'door', 'history': 1})}", *(f"/events/{event}" for event in events[:5])]
        paths += (f"/note?{urlencode({'store': a.store, 'note': name})}" for name in names)
        outputs += (server.request("GET", path).text for path in paths)
    assert "[purged]" in str(outputs) and mark not in str(outputs) and not fleet.holds(a, mark)
    assert mark.encode() not in everything_in_the_state(a) + b"".join(data for data, _ in contents(a.store).values())


@pytest.mark.parametrize("command", [["get", "hosts"], ["get", "hosts", "--lines", "9:12"], ["forget", "log in with"]])
def test_a_command_that_claude_runs_masks_a_secret_on_a_line_that_does_not_label_it(guarded, command):
    table = "| host | password |\n|---|---|\n| web | kQ7vN2xw9Lp4 |\n\nLog in with kQ7vN2xw9Lp4 first."
    write(guarded.store / "hosts.md", note("hosts", table))
    guarded.run("check", status=None)
    printed = guarded.run(*command, env={"CLAUDECODE": "1"}).out
    assert "[secret]" in printed and "kQ7vN2" not in printed


@pytest.mark.parametrize("written", ["p%40ss%2FW0rd_9z", "p@ss/W0rd\\_9z", "**p@ss** W0rd\n9z"])
def test_a_purge_finds_a_text_in_a_url_with_escapes_and_with_markup(guarded, written):
    write(guarded.store / "note-1.md", note("note-1", f"It is {written} there."))
    guarded.run("purge", "--text", "--reason", "leaked", "--apply", stdin="p@ss/W0rd_9z")
    assert "W0rd" not in (guarded.store / "note-1.md").read_text()
