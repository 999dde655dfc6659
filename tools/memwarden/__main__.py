"""The entry point, for `python3 -I tools/memwarden` and for the installed command."""

import gc
import os
import sys

_TOO_OLD = "memwarden: needs Python 3.9 or later, so it is not guarding your memory. Put a newer python3 on PATH."
_ON_WINDOWS = "memwarden: native Windows is not supported, so nothing is guarded. Run Claude Code in WSL."


def main() -> int:
    if sys.platform == "win32":
        return give_up(_ON_WINDOWS)
    # Most runs are so short that collecting garbage, during the imports and again at exit, is a tenth of their time.
    gc.set_threshold(100_000)
    try:
        if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
            from memwarden.session import entry  # it runs around every tool call, so it skips the command line

            return entry.main(sys.argv[2:])
        if sys.argv[1:3] == ["status", "--line"] and (sys.argv[3:] == [] or sys.argv[3:-1] == ["--state-dir"]):
            from memwarden.status import line  # and this after every message

            return line.main(*sys.argv[4:])
        from memwarden.cli import main as cli

        return cli.main(sys.argv[1:])
    except Exception:  # only a broken install gets here, and its exit status must not be a finding's
        sys.excepthook(*sys.exc_info())
        return 0 if sys.argv[1:2] == ["hook"] else 2
    finally:
        gc.freeze()


def start() -> None:
    """Run and exit. All has been closed and flushed by then, so Python need not take its modules apart one by one."""
    os._exit(main())


def give_up(message: str) -> int:
    """This must run on any Python 3, and on Windows. A hook says it once, and gets in nobody's way."""
    if sys.argv[1:2] != ["hook"]:
        sys.stderr.write(message + "\n")
        return 2
    state_dir = os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "memwarden")
    is_heard = b"SessionStart" in sys.stdin.buffer.read() and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"
    if is_heard and not os.path.exists(state_dir + "/old-python"):
        os.write(1, ('{"systemMessage": "' + message + '"}\n').encode())
        os.makedirs(state_dir, 0o700, exist_ok=True)
        os.close(os.open(state_dir + "/old-python", os.O_CREAT, 0o600))
    return 0


if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036 - an old Python must get a message, and must not exit 1
        sys.exit(give_up(_TOO_OLD))
    # Our parent is on the path only while the package is found: no neighbour can shadow the standard library.
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    import memwarden  # noqa: F401

    del sys.path[0]
    start()
