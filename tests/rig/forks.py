"""Run a command in a fork of a process that has already loaded memwarden. Starting Python is most of a command's time.

The fork gets its own arguments, environment, directory and streams, and starts at the real entry point.
"""

import json
import os
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

_SCRIPT = Path(__file__).with_name("warm_process.py")
_READ_AT_START_UP = ("LANG", "LC_", "PYTHON", "LD_")
_START_UP_ENV = {"LANG": "C.UTF-8"}


def can_fork(env):
    """Whether a fork would behave as a new Python does in that environment."""
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START_UP)} == _START_UP_ENV


def _umask():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("Umask:")[2].split()[0], 8)


class Forks:
    """A warm process runs one command at a time, so a test with threads gets several. They end when the tests do."""

    def __init__(self, python, package):
        self.python = python
        self.package = package
        self.processes = []
        self.idle = []

    def _start(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [self.python, "-I", _SCRIPT, self.package, str(theirs.fileno())]
            silent = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
            self.processes.append(subprocess.Popen(command, env=_START_UP_ENV, pass_fds=[theirs.fileno()], **silent))
        return ours

    def _connection(self):
        try:
            return self.idle.pop()
        except IndexError:
            return self._start()

    def run(self, arguments, stdin, cwd, env, timeout, seconds_ahead):
        """Return what `subprocess.run` would."""
        request = {
            "arguments": arguments,
            "cwd": str(cwd),
            "env": {name: str(value) for name, value in env.items()},
            "umask": _umask(),
            "seconds_ahead": seconds_ahead,
        }
        connection = self._connection()
        connection.settimeout(timeout)
        with ExitStack() as held:
            streams = [held.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
            streams[0].write(stdin)
            streams[0].seek(0)
            socket.send_fds(connection, [json.dumps(request).encode()], [stream.fileno() for stream in streams])
            child = int(connection.recv(32))
            try:
                status = int(connection.recv(32))
            except TimeoutError:
                os.kill(child, signal.SIGKILL)
                raise subprocess.TimeoutExpired(arguments, timeout) from None
            self.idle.append(connection)
            for stream in streams:
                stream.seek(0)
            return subprocess.CompletedProcess(arguments, status, streams[1].read(), streams[2].read())
