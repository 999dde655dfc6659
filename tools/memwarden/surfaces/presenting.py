"""The last step of a command: its result as JSON, or for a person."""

from argparse import Namespace
from collections.abc import Callable
from typing import TypeVar

from memwarden.base.records import document
from memwarden.run import Run
from memwarden.surfaces.terminal import say_json

Result = TypeVar("Result")


def present(run: Run, args: Namespace, result: Result, say: Callable[[Result], None]) -> None:
    run.release()
    if args.json:
        say_json(document(result))
    else:
        say(result)
