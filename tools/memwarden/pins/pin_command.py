"""Keep a note's entry in the index. With `install --hooks --protect`, no session can remove the note either.

With no note, it lists the pins.

  memwarden pin deploy
  memwarden pin deploy --remove
"""

from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.pins.pins import Pins, pin, pins_of, unpin
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("note", nargs="?", metavar="NOTE", help="its file name, or its name:")
    parser.add_argument("--remove", action="store_true", help="take the pin away")
    store_flag(parser)


def _say(result: Pins) -> None:
    if result.event:
        say(f"It has an entry in the index now, by event {result.event}.")
    say(("bold", "Pinned: "), ", ".join(result.pins) or "nothing")
    if result.pins:
        say(("dim", "To take a pin away: memwarden pin NOTE --remove"))
    if result.gone:
        say(("warn", "No longer in the store: "), ", ".join(result.gone), ". `memwarden log --file NAME` shows when.")
    if result.marked:
        say(("bold", "Pinned by a mark: "), ", ".join(result.marked))


def main(run: Run, args: Namespace) -> int:
    if args.remove and not args.note:
        raise Usage("--remove needs a note", hint="`memwarden pin` lists the pins")
    if args.note:
        run.find_limits()  # may run the client, so do it before locking
    with run.locked():
        store = run.find_and_snapshot(args.store)
        if args.remove:
            pins = unpin(run, store, args.note)
        elif args.note:
            pins = pin(run, store, args.note)
        else:
            pins = pins_of(run, store)
    present(args, pins, _say)
    return 0
