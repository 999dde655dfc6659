"""Start a local page for reviewing memory, and print its URL. Ctrl-C stops it.

memwarden serve --port 8642
"""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from memwarden.base.commands import SLASH
from memwarden.base.errors import Unusable, cause
from memwarden.base.records import document
from memwarden.run import Run
from memwarden.terminal.output import say
from memwarden.web.server import Server

_IDLE = 3600  # seconds; a page that was started from a session has no terminal in which to stop it


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: 0, which picks a free one)")


def main(run: Run, args: Namespace) -> int:
    # A client or a state that is unusable should show here, and not on every page.
    run.find_limits()
    with run.locked():
        pass
    try:
        server = Server(run.config, args.port)
    except (OSError, OverflowError) as error:
        raise Unusable(
            f"cannot listen on port {args.port}: {cause(error)}", hint="--port 0 picks a free one"
        ) from error
    with server, suppress(KeyboardInterrupt):
        url = f"http://127.0.0.1:{server.port}/?token={server.token}"
        say(json.dumps(document({"url": url})) if args.json else url)
        sys.stdout.flush()
        if SLASH in os.environ:
            server.serve_until_idle(_IDLE)
        else:
            server.serve_forever()
    return 0
