"""Start a local page for reviewing memory, and print its URL. Ctrl-C stops it.

memwarden serve --port 8642
"""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from memwarden.base.commands import SLASH
from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.jsonfile import read_json, write_json
from memwarden.base.records import document
from memwarden.base.statefiles import PAGE_PORT
from memwarden.run import Run
from memwarden.terminal.output import say
from memwarden.web.server import Server

_IDLE = 3600  # seconds; a page that was started from a session has no terminal in which to stop it


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="on 127.0.0.1 (default: the last one if it is free; 0 picks any)")


def _listening(config: Config, port: int | None) -> Server:
    """The browser keeps a review's answers by port, so the last one is used again."""
    file = PAGE_PORT.path(config.state_dir)
    if port is None:
        with suppress(OSError, OverflowError, TypeError, KeyError):
            return Server(config, read_json(file)["port"])
    try:
        server = Server(config, port or 0)
    except (OSError, OverflowError) as error:
        raise Unusable(f"cannot listen on port {port}: {cause(error)}", hint="--port 0 picks a free one") from error
    if port is None:
        write_json(file, {"port": server.port})
    return server


def main(run: Run, args: Namespace) -> int:
    # A client or a state that is unusable should show here, and not on every page.
    run.find_limits()
    with run.locked():
        pass
    with _listening(run.config, args.port) as server, suppress(KeyboardInterrupt):
        url = f"http://127.0.0.1:{server.port}/?token={server.token}"
        say(json.dumps(document({"url": url})) if args.json else url)
        sys.stdout.flush()
        if SLASH in os.environ:
            server.serve_until_idle(_IDLE)
        else:
            server.serve_forever()
    return 0
