"""What the plugin and protection do in real clients, for the tests and the evidence. The model is scripted."""

import shutil
import sys

from rig import client, facts, releases
from rig.client import DONE, tool_call
from rig.home import REPOSITORY, note, pointers, write

RELEASES = ("2.1.300", "2.1.358")
SESSIONS = 60
_EDITS = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash,Read,Edit,Write")


def manage(executable, home, *words):
    """A `claude plugin` command, with no network."""
    with client.loopback_only():
        done = home.execute([executable, "plugin", *words], env={"DISABLE_AUTOUPDATER": "1"})
    assert done.returncode == 0, done.out + done.err
    return done.out


def install_plugin(executable, home, *flags):
    """From a local clone of what this checkout holds now. Returns the clone."""
    clone, ignored = home.root / "a clone", shutil.ignore_patterns("__pycache__")
    for part in (".claude-plugin", "tools", "systemd", "evidence"):
        shutil.copytree(REPOSITORY / part, clone / part, ignore=ignored)
    home.commit(clone)
    (home.bin / "python3").symlink_to(sys.executable)
    manage(executable, home, "marketplace", "add", clone)
    manage(executable, home, "install", "memwarden@memwarden", *flags)
    return clone


def short_lived_note(home, version):
    executable, path = releases.executable(version), home.store / "brief.md"
    home.set_limits()
    home.fill()
    install_plugin(executable, home)
    calls = [tool_call("Write", file_path=str(path), content="Quokkas sleep by day.\n")]
    sent = client.ask(executable, home, calls=[*calls, tool_call("Bash", command=f"rm {path}")], flags=_EDITS)
    was_removed, removal = not path.exists(), home.events("--file", "brief.md")[0]
    home.run("restore", removal["id"], "--apply")
    return {
        "removed": was_removed,
        "restored": "Quokkas sleep by day." in path.read_text(),
        "has the tools": "mcp__plugin_memwarden_memwarden__search" in sent,
    }


def protected_consolidation(home, version):
    """It tries to remove a pinned note, drops two facts from another, and when it is held puts them back."""
    home.set_limits()
    facts.fill(home.store)
    home.run("install", "--hooks", "--protect")
    home.run("pin", "deploys")
    billing, (_, *dropped) = str(home.store / "billing.md"), facts.FACTS["billing"]
    whole = (home.store / "billing.md").read_text()
    calls = [
        tool_call("Bash", command=f"rm {home.store}/deploys.md"),
        tool_call("Read", file_path=billing),
        tool_call("Edit", file_path=billing, old_string=facts.listed(dropped), new_string=""),
        DONE,
        tool_call("Write", file_path=billing, content=whole),
    ]
    sent = client.consolidate(releases.executable(version), home, calls)
    (event,) = home.events("--kind", "consolidation")
    return {
        "refused": "'deploys.md' is pinned" in sent,
        "pinned note is there": (home.store / "deploys.md").exists(),
        "told": [fact for fact in dropped if f"> lost from billing.md: {fact}" in sent],
        "lost": home.json("show", event["id"], "--lost")["lost"],
    }


def many_sessions(home, version, sessions=SESSIONS):
    """Each adds five entries to an index that starts with 100."""
    home.set_limits()
    home.fill(100)
    home.run("install", "--hooks", "--protect")
    longest, cut = 0, 0
    for number in range(sessions):
        names = range(101 + 5 * number, 106 + 5 * number)
        for n in names:
            write(home.store / f"note-{n}.md", note(f"note-{n}"))
        add = tool_call("Bash", command=f"cat >> {home.store}/MEMORY.md <<'END'\n{pointers(5, names[0])}END")
        cut += "WARNING: MEMORY.md" in client.ask(releases.executable(version), home, calls=[add], flags=_EDITS)
        longest = max(longest, len((home.store / "MEMORY.md").read_text().splitlines()))
    held = set(facts.said(home.store).splitlines())
    report = home.check()
    return {
        "sessions": sessions,
        "loaded cut": cut,
        "longest index": longest,
        "lines lost": sum(line not in held for line in pointers(100 + 5 * sessions).splitlines()),
        "fits": len(home.events("--kind", "plan")),
        "status": report["status"],
        "lint": home.json("lint")["findings"],
    }


SCENARIOS = {"plugin": short_lived_note, "consolidation": protected_consolidation, "sessions": many_sessions}
