"""What a real client does under its newer flags, and what memwarden makes of it: for the tests and the evidence."""

import hashlib
import json

from rig import client, facts, releases
from rig.client import tool_call
from rig.home import note, write

TOOLS, RECALL = "tengu_linen_orbit", "tengu_moth_copse"


def _ask(home, calls=(), env=None):
    flags = ["--permission-mode", "acceptEdits"]
    return client.ask(releases.executable(releases.NEWEST), home, calls=calls, flags=flags, env=env or {})


def _writing(home, name, text):
    path = home.store / name
    version = hashlib.sha256(path.read_bytes()).hexdigest()[:12] if path.exists() else "new"
    return tool_call("memory_write", store="personal", path=f"/{name}", content=text, if_version=version)


def _start(home, flag=None):
    home.set_limits()
    facts.fill(home.store)
    if flag:
        client.cache_flag(home, flag)


def _comes_back(home, name):
    """The bytes that history has for a note that has been deleted unseen, or None."""
    (home.store / name).unlink()
    home.run("backfill", "--apply")
    home.run("repair", "--apply", status=None)
    return (home.store / name).read_bytes() if (home.store / name).exists() else None


def own_tools_with_hooks(home):
    _start(home, TOOLS)
    home.run("install", "--hooks", "--protect")
    home.run("pin", "deploys")
    sent = _ask(home, [_writing(home, "kiln.md", note("kiln")), _writing(home, "deploys.md", "---\nname: x\n---\n")])
    (event,) = home.events("--file", "kiln.md")
    return {"has its author": bool(event["session"]), "a pin is refused": "'deploys.md' is pinned" in sent}


def own_tools_in_a_transcript(home):
    _start(home, TOOLS)
    write(home.store / "MEMORY.md", facts.entries([*facts.FACTS, "kiln"]))
    _ask(home, [_writing(home, "kiln.md", note("kiln", "It fires on Tuesdays."))])
    written = (home.store / "kiln.md").read_bytes()
    return {"comes back exact": _comes_back(home, "kiln.md") == written}


def recall_by_file(home):
    """The client ignores its cached flags while its telemetry is off."""
    _start(home, RECALL)
    seen = {}
    for name, env in (("with the flag", {}), ("without telemetry", {"DISABLE_TELEMETRY": "1"})):
        says = json.dumps(home.json("status", env=env, status=None))
        seen[name] = {"the index is sent": "on billing" in _ask(home, env=env), "we say so": "loads the index" in says}
    return seen


def cut_read(home):
    _start(home)
    path = write(home.store / "paging.md", " ".join(f"word{n}" for n in range(20000)))
    _ask(home, [tool_call("Read", file_path=str(path))])
    return {"is taken for the note": _comes_back(home, "paging.md") is not None}


def file_history(home):
    """No Read shows the line ends, or the byte order mark."""
    _start(home)
    path = write(home.store / "paging.md", saved := b"\xef\xbb\xbfIt opens at nine.\r\nIt shuts at five.\nAsk.\r\n")
    calls = [tool_call("Read", file_path=str(path)), tool_call("Write", file_path=str(path), content="Moved.\n")]
    _ask(home, calls, {"CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING": "1"})  # in a terminal it is on by itself
    assert "Moved." in path.read_text()
    home.run("backfill", "--apply")
    home.run("restore", "last", "paging.md", "--apply", status=None)
    return {"comes back exact": path.read_bytes() == saved}


SCENARIOS = {
    each.__name__: each
    for each in (own_tools_with_hooks, own_tools_in_a_transcript, recall_by_file, cut_read, file_history)
}
