"""Load all of memwarden once, then run each command that arrives on a socket in a fork. `rig/forks.py` starts this.

It runs under the Python that is being tested, which may be 3.9.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
import time

LARGEST_REQUEST = 1 << 20


def load(package):
    sys.path.insert(0, os.path.dirname(package))
    importlib.import_module("memwarden")
    del sys.path[0]
    for module in pkgutil.walk_packages([package], "memwarden."):
        importlib.import_module(module.name)
    gc.freeze()  # or each fork would copy the pages that a collection touches


def become_the_command(package, request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    if request["seconds_ahead"]:
        now = time.time
        time.time = lambda: now() + request["seconds_ahead"]
    sys.argv = [package, *request["arguments"]]
    sys.modules["memwarden.__main__"].start()


def serve(package, connection):
    while True:
        request, streams, _, _ = socket.recv_fds(connection, LARGEST_REQUEST, 3)
        if not request:
            return
        child = os.fork()
        if child == 0:
            connection.close()
            signal.signal(signal.SIGINT, signal.default_int_handler)
            become_the_command(package, json.loads(request), streams)  # which exits
        for stream in streams:
            os.close(stream)
        connection.send(str(child).encode())
        _, status = os.waitpid(child, 0)
        connection.send(str(os.waitstatus_to_exitcode(status)).encode())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    load(sys.argv[1])
    serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
