"""Drive a real client, with a dummy key, against a loopback stand-in for its API. Needs root."""

import ctypes
import fcntl
import http.server
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import threading
import time
import uuid
from contextlib import contextmanager

from memwarden.client.probe import strings_in
from memwarden.client.standin import isolate
from rig.home import write

DUMMY_KEY = "not-a-key"
DONE = {"type": "text", "text": "ok"}
TURN_ENDS = "That is all for this turn."


@contextmanager
def loopback_only():
    """This thread, and what it starts, has no other network for a while."""
    with open("/proc/thread-self/ns/net") as before:
        assert os.geteuid() == 0 and isolate(), "cannot make a network namespace"
        try:
            yield
        finally:
            assert ctypes.CDLL(None).setns(before.fileno(), 0) == 0


def tool_call(name, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:20]}", "name": name, "input": arguments}


def _stream(block):
    if block["type"] == "text":
        start, delta, stop = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}, "end_turn"
    else:
        start, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "m", "content": []}
    events = {
        "message_start": {"message": message | {"usage": usage}},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": stop}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **body})}\n\n" for name, body in events.items())


@contextmanager
def _api(home, answer):
    """Serve the Messages API; yield the environment that points a client at it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            if self.path.split("?")[0] != "/v1/messages":
                self.send_error(404)
                return
            reply = _stream(answer(json.loads(body))).encode()
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    with loopback_only(), http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that quits resets its connections
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield home.env | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": DUMMY_KEY, "DISABLE_AUTOUPDATER": "1"}
        finally:
            server.shutdown()


def cache_flag(home, flag):
    """As if the server had switched a feature on for this account."""
    config = home.path / ".claude.json"
    write(config, json.dumps(json.loads(config.read_text()) | {"cachedGrowthBookFeatures": {flag: True}}))


def ask(client, home, prompt="hi", calls=(), flags=(), cwd=None, env=None):
    """Run one prompt, the model making `calls` in turn; return the text of the last request.

    By default the client ignores its cached flags. `env` takes the place of the variable that sees to that.
    """
    requests, pending = [], list(calls)

    def answer(request):
        requests.append(request)
        return pending.pop(0) if pending and request.get("tools") else DONE

    with _api(home, answer) as to_the_api:
        more = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"} if env is None else env
        home.execute([client, "-p", prompt, *flags], env=to_the_api | more, cwd=cwd, check=True)
    return strings_in(requests[-1])


def type_in(client, home, prompt, host=None):
    """What the client prints for a prompt, and the text of each request that it makes. `host` is an editor's name."""
    requests, config = [], home.path / ".claude.json"
    approved = {"customApiKeyResponses": {"approved": [DUMMY_KEY], "rejected": []}}  # an editor's session needs that
    write(config, json.dumps(json.loads(config.read_text()) | approved))
    with _api(home, lambda request: requests.append(strings_in(request["messages"])) or DONE) as env:
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"} | ({"CLAUDE_CODE_ENTRYPOINT": host} if host else {})
        done = home.execute([client, "-p", prompt], env=env)
    return done.out + done.err, requests


def loaded_index(client, home):
    """What the client sends of the project's index, or None; and whether it warned of a cut."""
    sent = ask(client, home)
    section = re.search(rf"Contents of {re.escape(str(home.store))}/MEMORY\.md[^\n]*:\n\n", sent)
    if not section:
        return None, False
    text = re.split(r"\n+(?:# currentDate|</system-reminder>\n)", sent[section.end() :] + "\n")[0]
    text, *warning = re.split(r"\n(?:> ?)?\n(?:> )+WARNING: MEMORY\.md is ", text)
    preface, _, quoted = text.partition("\n\n")
    if 'leading "> "' in preface:
        text = re.sub(r"(?m)^> ?", "", quoted)
    return text, bool(warning)


class Terminal:
    """The screen and the keyboard of an interactive client."""

    def __init__(self, descriptor):
        self._descriptor, self._drawn = descriptor, b""

    def read(self, seconds, until=lambda: False):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not until():
            if select.select([self._descriptor], [], [], 0.1)[0]:
                self._drawn += os.read(self._descriptor, 65536)

    def has_shown(self, text):
        """The client draws spaces by moving the cursor, and wraps lines in a frame, so neither counts."""
        drawn = re.sub(r"\x1b\[[0-9;?<>=]*[A-Za-z]|[\s│]", "", self._drawn.decode(errors="replace"))
        return "".join(text.split()) in drawn

    def shows(self, text, seconds=30):
        self.read(seconds, lambda: self.has_shown(text))
        return self.has_shown(text)

    def press(self, *keys):
        for key in keys:
            self.read(0.7)  # the client ignores a key that follows a dialog at once
            os.write(self._descriptor, key)


def _skip_the_first_start(home, **more):
    config = {
        "hasCompletedOnboarding": True,
        "theme": "dark",
        "customApiKeyResponses": {"approved": [DUMMY_KEY], "rejected": []},
        "projects": {str(home.project): {"hasTrustDialogAccepted": True}},
    }
    write(home.path / ".claude.json", json.dumps(config | more))


def _set(home, **values):
    settings = json.loads(home.settings.read_text()) if home.settings.exists() else {}
    write(home.settings, json.dumps(settings | values))


@contextmanager
def _started(client, home, answer, words):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    with _api(home, answer) as env:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        env |= {"TERM": "xterm-256color", "IS_SANDBOX": "1"}  # without the second, root cannot bypass permissions
        process = subprocess.Popen([client, *words], cwd=home.project, env=env, start_new_session=True, **streams)
        try:
            yield Terminal(screen)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            os.close(screen)
            os.close(terminal)


@contextmanager
def session(client, home, calls, mode="default", flags=()):
    """An interactive session of one turn, in which the model makes `calls` and then says TURN_ENDS."""
    pending = list(calls)

    def answer(request):
        if not request.get("tools"):
            return DONE
        return pending.pop(0) if pending else {"type": "text", "text": TURN_ENDS}

    _skip_the_first_start(home)
    _set(home, permissions={"defaultMode": mode}, skipDangerousModePermissionPrompt=True)
    with _started(client, home, answer, ["hi", *flags]) as terminal:
        yield terminal


def _open_the_gates(home):
    """A consolidation needs the flag, the setting and five other recent transcripts."""
    for _ in range(5):
        name = str(uuid.uuid4())
        record = {"type": "user", "sessionId": name, "uuid": name, "message": {"role": "user", "content": "hi"}}
        write(home.store.parent / f"{name}.jsonl", json.dumps(record | {"cwd": str(home.project)}) + "\n")
    _skip_the_first_start(home, cachedGrowthBookFeatures={"tengu_onyx_plover": {"enabled": False, "available": True}})
    _set(home, autoDreamEnabled=True, permissions={"defaultMode": "default"})


def consolidate(client, home, calls, cancel=False):
    """Let the client run a real consolidation that makes `calls`; with `cancel`, stop it from /tasks after them.

    DONE among the calls ends a turn, so those after it are made only if it is held. Returns its last request's text.
    """
    _open_the_gates(home)
    pending, finished, closing, seen = list(calls), threading.Event(), threading.Event(), []

    def answer(request):
        if "Memory Consolidation" in (text := strings_in(request["messages"])):
            seen.append(text)
            if pending:
                return pending.pop(0)
            finished.set()
            if cancel:
                closing.wait(40)
        return DONE

    with _started(client, home, answer, ["hi"]) as terminal:  # the client consolidates only in interactive use
        try:
            terminal.read(60, finished.is_set)
            terminal.read(1.5)
            if cancel:
                terminal.press(b"\x1b", b"/tasks", b"\r", b"x", b"x")
                terminal.read(10, lambda: not (home.store / ".consolidate-lock").exists())
        finally:
            closing.set()
    assert finished.is_set(), f"the consolidation ended with {len(pending)} of its calls unmade"
    return seen[-1]
