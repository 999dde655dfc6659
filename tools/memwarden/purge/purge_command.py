"""Remove a note or a text for good, from its store and from all history. This cannot be undone.

memwarden purge token.md
memwarden purge token.md --expected-hash HASH --reason 'leaked key' --apply
memwarden purge --text --reason 'leaked key' --apply < key.txt
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from getpass import getpass
from itertools import groupby

from memwarden.base.commands import is_for_the_plugin
from memwarden.base.errors import Usage
from memwarden.base.files import MAX_FILE, decode
from memwarden.base.paths import PACKAGE, tilde, working_directory
from memwarden.base.sync_state import load_sync_state
from memwarden.base.words import count, some
from memwarden.purge.apply import Purged, Request, purge_note, purge_text
from memwarden.run import Run
from memwarden.terminal.commands import present, store_flag
from memwarden.terminal.diff import say_patch
from memwarden.terminal.output import say


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE")
    parser.add_argument("--text", action="store_true", help="in place of a note, the text on standard input")
    parser.add_argument("--expected-hash", metavar="H", help="the file's SHA-256, which the preview prints")
    parser.add_argument("--reason", metavar="R", help="kept in the log, so do not quote the secret")
    parser.add_argument("--apply", action="store_true", help="do it")
    parser.add_argument("-p", "--patch", action="store_true", help="also show the text that goes")
    store_flag(parser)


def _say(result: Purged) -> None:
    verb = "Removed" if result.applied else "Would remove"
    what, versions = some(result.names, len(result.names)) or "the text", count(result.versions, "version")
    say(
        ("bold", f"{verb} {what} for good: "),
        "" if result.file else "from ",
        versions,
        ", this store's proposals, and any other that may quote it.",
    )
    for where, found in (("{} and all its versions", result.lines), ("earlier versions of {}", result.earlier_lines)):
        for file, lines in groupby(found, lambda line: line.file):
            numbers = [str(line.line) for line in lines]
            say(f"{verb} from {where.format(file)}: {'line' if len(numbers) == 1 else 'lines'} {', '.join(numbers)}")
    for how, places, text in result.other_spellings:
        say(
            ("warn", f"{verb} another spelling too: "),
            f"{how}, in {count(places, 'place')}",
            f": {text}" if text else "",
        )
    for path in result.set_aside:
        say(("warn", f"{verb} what `admin rebuild` set aside, which may hold it too: "), tilde(path))
    for place in result.not_reached:
        say(("warn", "not reached: "), place)
    if result.patch:
        say()
        say_patch(result.patch)
    if not result.applied:
        expected = f"--expected-hash {result.hash} " if result.hash else ""
        say(f"To see the text, add --patch. To do it, add: {expected}--reason WHY --apply")


def _given_text(run: Run, store: str | None) -> str:
    if sys.stdin.isatty():
        return getpass("The text to remove (it is not shown): ")
    text = decode(sys.stdin.buffer.read(MAX_FILE)).removeprefix("\ufeff")
    if not text and is_for_the_plugin():  # its user may have no `memwarden` in their shell
        where = ["--store", store or working_directory(), "--state-dir", run.config.copy_of or run.config.state_dir]
        command = shlex.join([sys.executable, "-I", PACKAGE, "purge", "--text", *where])
        raise Usage("a secret typed in a session would stay in its transcript", hint=f"in a terminal, run: {command}")
    return text


def _with_the_place(run: Run, result: Purged) -> Purged:
    """Clean this machine's part of the place by running `sync`, which needs the state to be unlocked."""
    state_dir = run.config.state_dir
    if not (sync := load_sync_state(state_dir)).place:
        left = [f"this machine's part of {sync.left_in}, until `memwarden sync --off --apply` works"]
        return result._replace(not_reached=result.not_reached + left) if sync.left_in else result
    more = [
        f"the history of {name}, and its part of {sync.place} until it has synced: purge there too"
        for name in sync.other_names
    ]
    release = ["--client-version", run.config.client_version] if run.config.client_version else []
    command = [sys.executable, "-I", PACKAGE, "sync", "--apply", "--state-dir", state_dir, *release]
    if result.applied and subprocess.run(command, input=b"", capture_output=True).returncode > 1:
        more.append(f"this machine's part of {sync.place}, until `memwarden sync --apply` works again")
    return result._replace(
        not_reached=[*result.not_reached, *more, f"earlier versions that {sync.place} or its host keeps"]
    )


def main(run: Run, args: Namespace) -> int:
    if args.text == bool(args.file) or (args.text and args.expected_hash):
        raise Usage("name a note, or give --text alone", hint="the text comes on standard input, never as an argument")
    request = Request(args.reason, args.apply, args.patch)
    text = _given_text(run, args.store) if args.text else ""  # may wait for a person, so do it before locking
    run.find_limits()  # may run the client
    with run.locked():
        if args.text:
            result = purge_text(run, run.find_and_snapshot(args.store), text, request)
        else:
            is_named_by_its_file = os.path.isabs(args.file) and not args.store
            store = run.find_and_snapshot(run.path_of_store_holding(args.file) if is_named_by_its_file else args.store)
            result = purge_note(run, store, args.file, args.expected_hash, request)
    present(args, _with_the_place(run, result), _say)
    return 0
