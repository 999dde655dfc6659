"""Transcripts as the client writes them, made up; and what backfill makes of a real client's."""

import json
import time

from rig import client, releases
from rig.client import tool_call
from rig.home import note, write

RELEASES = [version for version in releases.PINS if version != "2.1.59"]


class Transcript:
    """Each record comes a minute after the one before."""

    def __init__(self, home, session="s1", days_ago=5, store=None):
        self.store, self.session, self.time = store or home.store, session, time.time() - days_ago * 86400
        self.path, self.cwd = self.store.parent / f"{session}.jsonl", str(home.project)

    def add(self, **fields):
        self.time += 60
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.time))
        record = {"type": "user", "timestamp": stamp, "cwd": self.cwd, "sessionId": self.session} | fields
        return self.append(json.dumps(record).encode() + b"\n")

    def append(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def wrote(self, name, text):
        return self.add(toolUseResult={"type": "create", "filePath": f"{self.store}/{name}", "content": text})

    def read(self, name, text, first=1, of=None):
        lines = text.count("\n") + 1
        file = {"filePath": f"{self.store}/{name}", "content": text, "startLine": first, "numLines": lines}
        return self.add(toolUseResult={"type": "text", "file": file | {"totalLines": of or lines}})

    def edited(self, name, line, old, new, original=None):
        hunk = {"oldStart": line, "oldLines": 1, "newStart": line, "newLines": 1, "lines": [f"-{old}", f"+{new}"]}
        edit = {"oldString": old, "newString": new, "originalFile": original, "structuredPatch": [hunk]}
        return self.add(toolUseResult={"filePath": f"{self.store}/{name}", **edit})


def comes_back_exact(home, version):
    """A session writes and edits notes, which are deleted before memwarden first runs. Says which come back so."""
    home.set_limits()
    store = home.fill(2)
    write(store / "large.md", note("large", "".join(f"- Shelf {n} holds crate k{n}.\n" for n in range(900))))
    texts = {
        "plain.md": note("plain", "Quokkas sleep by day."),
        "crlf.md": note("crlf", "Wombats dig by night." + "\nThey are stout." * 20).replace("\n", "\r\n"),
        "mixed.md": note("mixed", "Yaks graze by dawn.\r\nThey are shorn in May.\r"),
        "tabs.md": note("tabs", "Build so:\n\n\tmake all by hand 🦉\n\tmake $& test"),
    }
    edits = {
        "plain.md": "by day",
        "crlf.md": "by night",
        "mixed.md": "by dawn",
        "tabs.md": "by hand",
        "large.md": "crate k500.",
    }
    calls = [tool_call("Write", file_path=str(store / name), content=text) for name, text in texts.items()]
    calls.append(tool_call("Read", file_path=str(store / "large.md")))
    for name, old in edits.items():
        calls.append(tool_call("Edit", file_path=str(store / name), old_string=old, new_string="at noon\n\tand after"))
    client.ask(releases.executable(version), home, calls=calls, flags=["--allowedTools", "Read,Edit,Write"])
    before = {name: (store / name).read_bytes() for name in edits}
    assert all(b"at noon" in data for data in before.values())
    assert b"\r\n" in before["crlf.md"]
    for name in edits:
        (store / name).unlink()
    (found,) = home.json("backfill", "--apply")["stores"]
    home.run("restore", *found["losses"], "--apply")
    return {name: (store / name).read_bytes() == data for name, data in before.items()}
