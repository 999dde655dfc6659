import json

import pytest

from rig import client, facts, releases
from rig.home import MEMWARDEN, REPOSITORY, contents, note, write
from rig.web import serving
from rig.written import turn

TOOLS = ["check", "search", "get", "wake", "links", "lint", "log", "show", "why", "review", "propose"]


def talk(home, *messages, flags=()):
    lines = (m if isinstance(m, bytes) else json.dumps({"jsonrpc": "2.0"} | m).encode() for m in messages)
    return [json.loads(line) for line in home.run("mcp", *flags, stdin=b"\n".join(lines)).out.splitlines()]


def call(home, name, flags=(), **arguments):
    (reply,) = talk(
        home, {"id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}, flags=flags
    )
    text = reply["result"]["content"][0]["text"]
    return {"error": text} if reply["result"]["isError"] else json.loads(text)


def test_the_handshake_is_the_one_that_the_client_makes(home):
    discover, initialize, listing = talk(
        home,
        {"id": "a", "method": "server/discover"},
        {"id": 0, "method": "initialize", "params": {"protocolVersion": "2025-06-18"}},
        {"method": "notifications/initialized"},
        {"id": 1, "method": "tools/list"},
    )
    assert (discover["id"], discover["result"]["supportedVersions"][0]) == ("a", "2026-07-28")
    assert initialize["result"]["protocolVersion"] == "2025-06-18"
    assert [tool["name"] for tool in listing["result"]["tools"]] == TOOLS


def test_bad_messages_get_errors_and_the_server_goes_on(home):
    bad = [
        b"{",
        b"\xff",
        b"[" * 200000,
        b"x" * 3_000_000,
        b"[]",
        {"id": {}, "method": "ping"},
        {"id": 1, "method": "tools/call", "params": {"name": "rm"}},
    ]
    *errors, last = talk(home, *bad, {"id": 2, "method": "ping"})
    assert [reply["error"]["code"] for reply in errors] == [-32700] * 3 + [-32600] * 3 + [-32602] and last[
        "result"
    ] == {}


def test_a_batch_is_answered_as_one_and_no_error_has_a_null_id(home):
    batch = [{"jsonrpc": "2.0", "id": number, "method": "ping"} for number in (1, 2)]
    replies, error = talk(home, json.dumps(batch).encode(), b"{")
    assert ([reply["id"] for reply in replies], "id" in error) == ([1, 2], False)


def test_a_bad_config_stops_no_tool_and_a_whole_float_is_an_integer(guarded):
    guarded.set_limits("[check]\nwarn = high\n")
    assert len(call(guarded, "search", query="body", limit=5.0)["results"]) == 5


def test_a_long_result_comes_in_parts_that_add_up(guarded):
    text = write(guarded.store / "big.md", note("big", "A line 🦉 of text.\n" * 4000)).read_text()
    first = call(guarded, "get", note="big")
    parts = [first, *(call(guarded, "get", note="big", part=part) for part in range(2, first["parts"] + 1))]
    assert "".join(part["text"] for part in parts) == text
    assert max(len(json.dumps(part, ensure_ascii=False).encode()) for part in parts) < 25_000


def test_an_event_that_is_too_large_by_itself_goes_on_in_the_next_part(guarded):
    names = [write(guarded.store / f"a-decision-of-the-project-{n:03}.md", str(n)).name for n in range(900)]
    guarded.run("check")
    for name in names:
        (guarded.store / name).rename(guarded.store / f"old-{name}")
    guarded.run("check", status=None)
    parts = [call(guarded, "log", part=part) for part in range(1, call(guarded, "log")["parts"] + 1)]
    events = [event for part in parts for event in part["events"]]
    assert [name for event in events if event["id"] == 1 for name in event["added"]] == names
    assert sum(len(event["renamed"]) for event in events) == 900
    assert max(len(json.dumps(part, ensure_ascii=False).encode()) for part in parts) <= 24_000


def test_the_model_can_propose_to_bring_back_chosen_statements(learned):
    (learned.store / "billing.md").write_text("")
    (event,) = learned.check(status=1)["unreviewed"]
    first, *others = call(learned, "show", event=event["id"], lost=True)["lost"]
    queued = call(learned, "propose", action="restore", event=event["id"], statements=[first["number"]], reason="true")
    learned.run("proposals", "apply", queued["proposal"])
    assert [each["text"] in facts.said(learned.store) for each in (first, *others)] == [True, False, False]


def test_every_tool_works_and_none_writes_or_marks_an_event_as_reported(guarded):
    guarded.consolidate()
    before = contents(guarded.store)
    assert call(guarded, "check")["unreviewed"][0]["id"] == call(guarded, "log")["events"][0]["id"]
    assert call(guarded, "search", query="note-3 body")["results"][0]["file"] == "note-3.md"
    assert "The body" in call(guarded, "get", note="note-3")["text"] and "note-3" in call(guarded, "wake")["text"]
    assert call(guarded, "links", note="note-3")["in"] and call(guarded, "lint")["findings"]
    for action in (
        {"action": "remember", "note": {"text": "New"}},
        {"action": "edit", "files": [{"file": "note-1.md", "text": None}]},
    ):
        assert call(guarded, "propose", reason="why", **action)["proposal"]
    assert [p["origin"] for p in guarded.json("proposals")["proposals"]] == ["mcp", "mcp"] and contents(
        guarded.store
    ) == before
    guarded.run("check", status=1)
    assert "wrong value" in call(guarded, "search", query="x", limit=True)["error"]


def test_show_lists_what_was_lost_but_only_in_the_servers_own_store(guarded):
    other = guarded.fill(3, guarded.store_of(guarded.add_project("other")))
    guarded.run("check")
    for store in (guarded.store, other):
        write(store / "note-1.md", "")
    events = {event["store"]: event["id"] for event in guarded.check(status=1)["unreviewed"]}
    (lost,) = call(guarded, "show", event=events[str(guarded.store)], lost=True)["lost"]
    assert lost["text"] == "The body of note-1." and "error" in call(guarded, "show", event=events[str(other)])


def test_arguments_reach_no_further_than_the_server_may(guarded):
    other = guarded.fill(1, guarded.store_of(guarded.add_project("other")))
    write(other / "theirs.md", note("theirs", "PRIVATE"))
    outside = write(guarded.root / "docs/MEMORY.md", "PRIVATE")
    for name in (str(outside), f"../../{other.parent.name}/memory/theirs.md"):
        assert "error" in call(guarded, "get", note=name)
        assert "error" in call(guarded, "propose", action="edit", reason="r", files=[{"file": name, "text": "x"}])
    assert "error" in call(guarded, "get", note="theirs", store=str(other))
    assert call(guarded, "search", query="private")["results"] == [] and len(call(guarded, "check")["stores"]) == 1
    assert "PRIVATE" in call(guarded, "get", ["--all"], note="theirs", store=str(other))["text"]
    assert len(call(guarded, "search", ["--all"], query="private")["results"]) == 1
    assert "error" in call(guarded, "get", ["--all"], note="MEMORY", store=str(outside.parent))


def test_a_project_with_no_store_yet_can_be_served(home):
    assert (
        call(home, "search", query="x")["results"] == call(home, "check")["stores"] == call(home, "log")["events"] == []
    )


@pytest.mark.needs("root", "clients")
def test_the_real_client_lists_and_calls_our_tools(guarded):
    write(guarded.store / "dark.md", note("dark", "zanzibar PAYLOAD"))
    servers = {"mcpServers": {"memwarden": {"command": MEMWARDEN[0], "args": [*MEMWARDEN[1:], "mcp"]}}}
    flags = ["--mcp-config", json.dumps(servers), "--allowedTools", "mcp__memwarden"]
    calls = [client.tool_call("mcp__memwarden__search", query="zanzibar")]
    sent = client.ask(releases.executable(releases.NEWEST), guarded, calls=calls, flags=flags)
    assert "zanzibar PAYLOAD" in sent and all(f"mcp__memwarden__{tool}" in sent for tool in TOOLS)


@pytest.mark.needs("the MCP SDK")
@pytest.mark.parametrize(
    ("mode", "revision"), [("auto", "2026-07-28"), ("2026-07-28", "2026-07-28"), ("legacy", "2025-11-25")]
)
def test_the_official_sdk_lists_and_calls_our_tools(learned, mode, revision):
    done = learned.execute([releases.MCP_SDK, "-I", REPOSITORY / "tests/rig/sdk_client.py", mode, *MEMWARDEN, "mcp"])
    assert done.returncode == 0, done.err
    seen = json.loads(done.out)
    assert (seen["revision"], seen["tools"], seen["is_error"]) == (revision, TOOLS, True)
    assert seen["results"][0]["file"] == "billing.md"


@pytest.mark.parametrize("brings_back", [0, 1])
def test_the_model_sorts_a_review_and_the_user_decides(learned, brings_back):
    for name in ("paging", "style"):
        (learned.store / f"{name}.md").unlink()
    ids = [passage["id"] for passage in call(learned, "review")["passages"]]
    asked = {"action": "review", "reason": "sorted", "event": 1}
    assert "no undecided passage" in call(learned, "propose", **asked, let_go=["1.99"])["error"]
    number = call(learned, "propose", **asked, bring_back=ids[:brings_back], let_go=ids[brings_back:])["proposal"]
    assert len(ids) == 2 and learned.check(status=1)["unreviewed"]
    shown, let_go = learned.run("proposals", "show", number).out, learned.json("proposals", "show", number)["let_go"]
    assert f"lets go of {len(let_go)} statements" in shown and len(let_go) == 6 - 3 * brings_back
    assert all(each["text"] in shown for each in let_go) and shown.count(f"proposals apply {number}") == 1
    with serving(learned) as server:
        assert all(each["text"] in server.text(f"/proposals/{number}") for each in let_go)
    assert learned.json("proposals", "apply", number)["closed"] == [1]
    assert len(list(learned.store.glob("*.md"))) == 7 + brings_back


def test_the_model_may_ask_why_but_gets_no_prompt_and_only_proposes_to_forget(learned):
    path = write(learned.store / "kiln.md", note("kiln", "The kiln cools overnight."))
    turn(learned, "first", 4, "a private remark", ("Write", {"file_path": str(path), "content": path.read_text()}))
    (origin,) = call(learned, "why", text="kiln cools")["statements"]
    assert (origin["steps"][0]["session"], origin["prompt"]) == ("first", None)
    number = call(learned, "propose", action="forget", text="kiln cools", reason="wrong")["proposal"]
    assert path.exists() and learned.run("proposals", "apply", number) and learned.json("forget")["forgotten"]
