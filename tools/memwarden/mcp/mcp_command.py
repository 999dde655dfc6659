"""Serve memory to the model over MCP. It can look and propose; only a person applies.

claude mcp add --scope user memwarden -- memwarden mcp
"""

import os
from argparse import ArgumentParser, Namespace

from memwarden.mcp.server import Server, serve
from memwarden.run import Run
from memwarden.terminal.commands import store_flag

LENIENT = True  # a mistake in the config must not keep the server from starting; its check tool reports it


def flags(parser: ArgumentParser) -> None:
    store_flag(parser)
    parser.add_argument("--all", action="store_true", help="let the model see every project's store")


def main(run: Run, args: Namespace) -> int:
    serve(Server(run.config, args.store or os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd(), args.all))
    return 0
