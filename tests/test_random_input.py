"""Seeded random input: no traceback and no hang. How time grows with size is in the benchmark."""

import json
import random
import socket

import pytest

from memwarden.client.binary import read_limits
from memwarden.client.executable import LimitsNotFound
from memwarden.mcp.tools import TOOLS
from memwarden.memory.entries import blocks_of
from rig import fuzz
from rig.home import markdown, write
from rig.stores import lines_of
from rig.web import serving
from rig.year import Clock


def random_value(seeded, depth=0):
    simple = [None, True, 0, -1, 7, 10**30, 1.5, "", "note-1", "/", "3d", "fit", "\ud800", fuzz.random_text(seeded, 6)]
    if depth > 2 or seeded.random() < 0.7:
        return seeded.choice(simple)
    items = [random_value(seeded, depth + 1) for _ in range(seeded.randint(0, 3))]
    return (
        items
        if seeded.random() < 0.5
        else dict(zip(seeded.sample(["file", "text", "name", "tags", "a"], 3), items, strict=False))
    )


@pytest.mark.parametrize("name", fuzz.PARSERS)
def test_a_parser_takes_any_text_and_its_answer_depends_on_that_alone(name):
    seeded, parse = random.Random(name), fuzz.PARSERS[name]
    texts = [fuzz.random_text(seeded) for _ in range(750)]
    answers = [repr(parse(text)) for text in texts]
    assert [repr(parse(text)) for text in reversed(texts)] == answers[::-1]
    assert len(set(answers)) > 1


def test_the_blocks_of_an_index_add_up_to_it():
    seeded = random.Random(1)
    for text in (fuzz.random_text(seeded) for _ in range(3000)):
        joined = "".join(block.text for block in blocks_of(text))
        text = text.removeprefix("\ufeff")
        assert text.startswith(joined) and not text[len(joined) :].replace(">", "").strip()


def test_the_limits_reader_gives_numbers_or_a_reason(home):
    seeded, outcomes = random.Random(3), set()
    pieces = [
        '"MEMORY.md",',
        "L=200,",
        "U=25000;",
        "L=",
        "(limit: ${k(U)})",
        " lines (limit: ${L})",
        " lines (limit: ${",
        "Only part of it was loaded",
    ]
    for _ in range(1000):
        file = write(
            home.root / "cli.js", "".join(seeded.choice([*pieces, fuzz.random_text(seeded, 3)]) for _ in range(9))
        )
        try:
            outcomes.add(read_limits(str(file)))
        except LimitsNotFound:
            outcomes.add(None)
    assert outcomes == {None, (200, 25000)}


def listed_lines(files):
    texts = (data.decode(errors="surrogateescape") for name, (data, _) in files.items() if "MEMORY" in name)
    return {line.lstrip("\ufeff").rstrip("\r") for line in lines_of(*texts)}


@pytest.mark.parametrize("seed", range(4))
def test_every_command_takes_a_store_of_random_text_and_restore_undoes_it(guarded, monkeypatch, seed):
    seeded, clock = random.Random(seed), Clock(monkeypatch, guarded, 2e9)
    guarded.configure("[limits]\nlines = 30\nunits = 900\n")
    for _ in range(12):
        for name in ("MEMORY.md", "a.md", "note-1.md"):
            write(guarded.store / name, fuzz.random_text(seeded, 500))
        before = markdown(guarded.store)
        for command in (["check"], ["lint"], ["wake"], ["links", "a"], ["get", "a"], ["search", "a"]):
            assert clock.run(*command)["schema"] == 1
        for command in (["fit"], ["repair"], ["archive", "--older-than", "1d"], ["remember", "A fact"]):
            if event := clock.run(*command, "--apply").get("event"):
                assert command != ["fit"] or listed_lines(before) <= listed_lines(markdown(guarded.store))
                clock.run("restore", event, "--apply")
            assert markdown(guarded.store) == before


def test_hooks_and_settings_take_any_values(guarded):
    seeded = random.Random(4)
    fields = ["session_id", "agent_id", "agent_type", "tool_input", "prompt", "source"]
    keys = [
        "autoMemoryDirectory",
        "autoMemoryEnabled",
        "autoDreamEnabled",
        "env",
        "projects",
        "cachedGrowthBookFeatures",
    ]
    for n in range(12):
        for file in (guarded.settings, guarded.project / ".claude/settings.json", guarded.path / ".claude.json"):
            write(file, json.dumps({key: random_value(seeded) for key in keys}))
        write(guarded.store / "note-1.md", str(n))
        event = seeded.choice(["PostToolUse", "UserPromptSubmit"])
        guarded.hook(event, "--recall", tool_name="Write", **{field: random_value(seeded) for field in fields})
        assert guarded.check()["schema"] == 1


def test_mcp_answers_every_request_and_never_with_a_bug(guarded):
    seeded, lines = random.Random(5), []
    for number in range(400):
        name, tool = seeded.choice(list(TOOLS.items()))
        keys = [key for key in tool.properties if key in tool.required or seeded.random() < 0.3]
        arguments = {key: seeded.choice([*tool.properties[key].get("enum", ()), random_value(seeded)]) for key in keys}
        lines.append(
            json.dumps(
                {
                    "jsonrpc": "2.0",
                    "id": number,
                    "method": "tools/call",
                    "params": {"name": name, "arguments": arguments},
                }
            )
        )
    replies = [json.loads(line) for line in guarded.run("mcp", stdin="\n".join(lines)).out.splitlines()]
    assert [reply["id"] for reply in replies if "result" in reply] == list(range(400))


def test_http_answers_every_request_and_never_with_a_bug(guarded):
    seeded, statuses = random.Random(6), set()
    with serving(guarded) as server:
        for _ in range(300):
            noise = [fuzz.random_text(seeded, 5) if seeded.random() < 0.25 else "" for _ in range(4)]
            path = seeded.choice(
                ["/", "/v1/search", "/store", "/note", "/events", "/v1/events/1/restore", "/proposals"]
            )
            body = json.dumps({key: random_value(seeded) for key in ("files", "store", "action")})
            request = (
                f"{seeded.choice(['GET', 'POST'])} {path}?store={guarded.store}"
                f"&q={noise[0]}&note={noise[1]}&page={noise[2]} HTTP/1.1\r\n"
                f"Host: 127.0.0.1:{server.port}\r\nAuthorization: Bearer {server.token}\r\n"
                f"Content-Length: {len(body)}{noise[3]}\r\n\r\n{body}"
            )
            with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
                connection.sendall(request.encode("utf-8", "surrogateescape"))
                connection.shutdown(socket.SHUT_WR)
                statuses.add(int(connection.makefile("rb").read().split()[1]))
    assert 200 in statuses and max(statuses) < 500
