"""The command line's entry: whatever happens becomes an exit status."""

import os
import sys
from collections.abc import Sequence

from memwarden.base.config import load_config
from memwarden.base.errors import Error, as_error
from memwarden.base.records import document
from memwarden.run import Run
from memwarden.terminal.output import complain, say_json


def _dispatch(arguments: list[str]) -> int:
    # The commonest command has no flags, and their parser is a tenth of its time.
    if arguments in ([], ["check"]) and "SANDBOX_RUNTIME" not in os.environ:
        from memwarden.check.by_hand import Options, by_hand

        return by_hand(Run(load_config()), Options())
    from memwarden.cli.parser import dispatch

    return dispatch(arguments)


def _stop_printing() -> None:
    """Or Python tries again on its way out, and changes the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _fail(error: Error, arguments: Sequence[str]) -> int:
    complain(error.message, error.hint)
    try:
        if "--json" in arguments:
            say_json(document({"error": error}))
        sys.stdout.flush()
    except OSError:  # the output itself may be what cannot be written
        _stop_printing()
    return error.exit_status


def main(arguments: Sequence[str]) -> int:
    """Exit 1 always means a finding, so whatever else goes wrong must leave by way of 2."""
    try:
        try:
            return _dispatch(list(arguments))
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _stop_printing()
        return 141  # as if ended by SIGPIPE
    except KeyboardInterrupt:
        return 130
    except Error as error:
        return _fail(error, arguments)
    except OSError as error:
        return _fail(as_error(error), arguments)
    except Exception:
        import traceback

        traceback.print_exc()
        return _fail(Error("this is a bug in memwarden", "please report it, with the lines above"), arguments)
