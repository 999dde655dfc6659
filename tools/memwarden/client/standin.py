"""Run the client once where it can do no harm, and print what it sent to a stand-in for its API.

This is a program of its own, started by `probe`: it enters namespaces, which cannot be left again, and it outlives
a killed parent just long enough to clean up. It reads a job as one line of JSON, and stops when its input closes.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from typing import Any

_NEW_USER, _NEW_NET = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP_AND_RUNNING = 0x8914, 0x41
_SET_CHILD_SUBREAPER = 36
_NOT_FOUND = b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"


def _unshare() -> None:
    user, group, libc = os.geteuid(), os.getegid(), ctypes.CDLL(None, use_errno=True)
    if libc.unshare(_NEW_NET):
        if libc.unshare(_NEW_USER | _NEW_NET):
            raise OSError(ctypes.get_errno(), "no namespaces")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", _UP_AND_RUNNING))


def isolate() -> bool:
    """Leave the network if we may. A child tries first: some systems grant a namespace but no loopback in it."""
    if sys.platform != "linux":
        return False
    if (child := os.fork()) == 0:
        try:
            _unshare()
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1]:
        return False
    _unshare()
    return True


def _end(client: subprocess.Popen[bytes]) -> None:
    """End the client's group, then whatever left that group and so fell to us."""
    with contextlib.suppress(OSError):
        os.killpg(client.pid, signal.SIGKILL)
    client.wait()
    with contextlib.suppress(ChildProcessError):
        while sys.platform == "linux":
            os.waitpid(-1, os.WNOHANG)
            for pid in filter(str.isdigit, os.listdir("/proc")):
                with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
                    if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(pid), signal.SIGKILL)
            time.sleep(0.005)


def _listen(server: socket.socket, client: subprocess.Popen[bytes], job: dict[str, Any]) -> dict[str, Any]:
    """Refuse every request until one holds the marker."""
    received: dict[socket.socket, bytes] = {}
    deadline = time.monotonic() + job["timeout"]
    while time.monotonic() < deadline:
        watched: list[Any] = [0, server, *received]
        ready = select.select(watched, [], [], 0.05)[0]
        if 0 in ready:
            return {"error": "the probe was stopped"}
        if not ready and client.poll() is not None:
            return {"error": f"the client exited with status {client.returncode} before it sent its index"}
        if server in ready:
            received[server.accept()[0]] = b""
        for connection in set(received).intersection(ready):
            try:
                more = connection.recv(1 << 20)
            except OSError:
                more = b""
            received[connection] += more
            head, complete, body = received[connection].partition(b"\r\n\r\n")
            length = re.search(rb"(?im)^content-length: *(\d+)", head)
            if more and (not complete or len(body) < (int(length[1]) if length else 0)):
                continue
            if re.match(rb"POST /v1/messages[? ]", head) and job["marker"].encode() in body:
                agent = re.search(rb"claude-cli/(\d+\.\d+\.\d+)", head)
                return {"body": body.decode("utf-8", "replace"), "version": agent and agent[1].decode()}
            with connection, contextlib.suppress(OSError):
                connection.sendall(_NOT_FOUND)
            del received[connection]
    return {"error": f"the client did not send its index within {job['timeout']} s"}


def run(job: dict[str, Any], root: str) -> dict[str, Any]:
    isolate()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A repository of its own stops the client's search for a project at this directory.
    project = os.path.join(root, "project")
    os.makedirs(os.path.join(project, ".git"))
    for name, text in job["files"].items():
        path = os.path.join(root, ".claude", name.replace("PROJECT", re.sub("[^A-Za-z0-9]", "-", project)))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    with socket.create_server(("127.0.0.1", 0)) as server:
        environment = {
            "HOME": root,
            "CLAUDE_CONFIG_DIR": os.path.join(root, ".claude"),  # on a Mac this, not HOME, names its keychain item
            "TMPDIR": root,
            "PATH": os.path.join(root, "bin"),
            "LANG": "C.UTF-8",
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.getsockname()[1]}",
            "ANTHROPIC_API_KEY": "not-a-key",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        nowhere = subprocess.DEVNULL
        client = subprocess.Popen(
            job["command"],
            cwd=project,
            env=environment,
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
        )
        try:
            return _listen(server, client, job)
        finally:
            _end(client)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    job = json.loads(sys.stdin.readline())
    try:
        with tempfile.TemporaryDirectory(prefix="memwarden-probe-") as root:
            result = run(job, os.path.realpath(root))
    except OSError as error:
        result = {"error": f"the client could not be started: {error.strerror or error}"}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
