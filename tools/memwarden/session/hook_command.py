"""Handle one of Claude Code's hook events, read from standard input. `install --hooks` sets this up.

It exits 0 whatever happens. MEMWARDEN_DEBUG=1 shows what went wrong.

  echo '{"hook_event_name": "SessionStart", "cwd": "'$PWD'"}' | memwarden hook
"""

import sys
from argparse import ArgumentParser, Namespace

from memwarden.run import Run
from memwarden.session import entry

LENIENT = True


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--recall", action="store_true", help="add relevant notes to each prompt")
    parser.add_argument("--protect", action="store_true", help="defend pins, audit consolidations and fit the index")
    parser.add_argument("--ask", action="store_true", help="have the client ask before each write to memory")
    parser.add_argument("--fit-tracked", action="store_true", help="with --protect: fit a store that git tracks too")
    parser.add_argument(
        "--plugin", action="store_true", help="run as the plugin's hook, which yields to an installed one"
    )


def main(run: Run, args: Namespace) -> int:
    """Only for flags that come before the command: `__main__` hands any other call straight on."""
    return entry.main(sys.argv[1:])
