"""Write all memory and history to one file; or one store into a repository, as git notes.

It pushes nothing, and touches no branch.

  memwarden export --archive ~/memory.zip
  memwarden export && git push origin refs/notes/memwarden
"""

import time
from argparse import ArgumentParser, Namespace

from memwarden.base.errors import Usage
from memwarden.base.paths import tilde
from memwarden.base.words import count, some
from memwarden.run import Run
from memwarden.sync.git_notes import Exported, export
from memwarden.sync.zip_export import Packed, pack
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("--archive", metavar="FILE", help="every store and the whole history, as a zip file")
    store_flag(parser)
    parser.add_argument("--repo", metavar="DIR", help="default: the store's project")


def _say(result: Exported) -> None:
    if result.held:
        say(("warn", "held back: "), f"a likely secret keeps {some(result.held, 10)} on this machine (memwarden lint).")
    if not result.exported and not result.removed:
        say("Nothing else has changed." if result.held else "The export is up to date.")
        return
    amounts = f"{count(len(result.exported), 'file')} and {count(len(result.removed), 'removal')}"
    say(f"Exported {amounts} to {result.ref} in {tilde(result.repository)}.")
    say(("dim", f"Whoever can read a remote can read them once you run: git push origin {result.ref}"))


def _say_packed(result: Packed) -> None:
    amounts = f"{count(result.stores, 'store')}, {count(result.files, 'file')} and {count(result.events, 'event')}"
    say(f"Wrote {amounts} to {tilde(result.archive)}.")
    for what in result.left_out:
        say(("warn", "Left out: "), what)
    say(("dim", "It holds the text of your notes, deleted ones too, and is not encrypted."))


def main(run: Run, args: Namespace) -> int:
    if args.archive is not None and (args.store or args.repo):
        raise Usage("an archive holds every store", hint="drop --store and --repo")
    run.find_limits()  # may run the client, so do it before locking
    if args.archive is None:
        with run.locked():
            exported = export(run, run.find_and_snapshot(args.store), args.repo)
        present(args, exported, _say)
    else:
        with run.locked() as history:
            packed = pack(run, args.archive)
            history.meta.note_archive(time.time())
        present(args, packed, _say_packed)
    return 0
