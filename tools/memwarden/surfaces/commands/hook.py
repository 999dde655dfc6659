"""Handle one of Claude Code's hook events, read from standard input. `install --hooks` sets this up.

It exits 0 whatever happens. MEMWARDEN_DEBUG=1 shows what went wrong.

  echo '{"hook_event_name": "SessionStart", "cwd": "'$PWD'"}' | memwarden hook
"""

from argparse import ArgumentParser

# Only --help comes this way: `__main__` hands a real call straight to surfaces/hook.py.


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--recall", action="store_true", help="add relevant notes to each prompt")
    parser.add_argument("--protect", action="store_true", help="defend pins, audit consolidations and fit the index")
    parser.add_argument("--fit-tracked", action="store_true", help="with --protect: fit a store that git tracks too")
    parser.add_argument(
        "--plugin", action="store_true", help="run as the plugin's hook, which yields to an installed one"
    )
