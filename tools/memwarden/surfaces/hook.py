"""The command that the client's hooks run. It exits 0 whatever happens, and when idle imports next to nothing."""

import json
import os
import sys

from memwarden.base.paths import default_state_dir
from memwarden.session.choices import choices_for
from memwarden.session.payloads import Payload, Reply
from memwarden.session.replies import respond


def _answer(arguments: list[str]) -> None:
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    state_dir = words[words.index("--state-dir") + 1] if "--state-dir" in words else default_state_dir()
    payload, reply = Payload(json.loads(sys.stdin.buffer.read().decode("utf-8", "replace"))), Reply()
    if not (choices := choices_for(words, payload.event)):
        return
    try:
        respond(payload, os.path.abspath(state_dir), choices, reply)
    finally:
        if said := reply.to_json(payload.event, "/memwarden:run" if choices.is_the_plugin else "memwarden"):
            os.write(1, json.dumps(said).encode() + b"\n")


def main(arguments: list[str]) -> int:
    try:
        _answer(arguments)
    except BaseException:  # a hook that fails must not get in the way; the next check finds what it missed
        if os.environ.get("MEMWARDEN_DEBUG"):
            import traceback

            traceback.print_exc()
    return 0
