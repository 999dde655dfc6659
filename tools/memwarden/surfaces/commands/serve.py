"""Start a local page for reviewing memory, and print its URL. Ctrl-C stops it.

memwarden serve --port 8642
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.client.limits import find_limits
from memwarden.history.access import open_history
from memwarden.surfaces.terminal import say
from memwarden.surfaces.web.server import Server


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: 0, which picks a free one)")


def run(args: Namespace, config: Config) -> int:
    find_limits(config)
    with open_history(config):  # what is unusable should show here, and not on every page
        pass
    try:
        server = Server(config, args.port)
    except (OSError, OverflowError) as error:
        raise Unusable(
            f"cannot listen on port {args.port}: {cause(error)}", hint="--port 0 picks a free one"
        ) from error
    with server, suppress(KeyboardInterrupt):
        url = f"http://127.0.0.1:{server.port}/?token={server.token}"
        say(json.dumps({"schema": 1, "url": url}) if args.json else url)
        sys.stdout.flush()
        server.serve_forever()
    return 0
