"""A change to a note in a line, for a review, a notice and the page alike."""

from __future__ import annotations

from memwarden.base.words import count, shortened
from memwarden.history.note_changes import NoteChange, place_of
from memwarden.memory.diff import Change


def what_happened(note: NoteChange) -> str:
    """`new rule`, `changed note`."""
    if note.sign:
        return "suspicious text"
    verb = {"added": "new", "replaced": "changed", "removed": "dropped"}[note.kind]
    return f"{verb} {'rule' if note.is_a_rule else 'note' if note.whole else 'text'}"


def _quoted(change: Change, room: int) -> str:
    kind, old, new = change
    if old and new and kind == "moved":
        return f'"{shortened(new.text, room)}", now {place_of(new, old)}'
    return " → ".join(f'"{shortened(side.text, room // 2 if old and new else room)}"' for side in (old, new) if side)


def quotation(note: NoteChange, room: int, most: int = 1) -> str:
    """Its most important changes, each in about so many characters. Of a whole note there is one."""
    changes = note.ranked[: 1 if note.whole else most]
    verbs = {"added": "added ", "removed": "dropped "} if note.kind == "replaced" else {}
    return " and ".join(verbs.get(change.kind, "") + _quoted(change, room) for change in changes)


def remarks_on(note: NoteChange, quoted: int | None = 1) -> list[str]:
    """`quoted` is the number of its changes that are shown; None if all are."""
    more = len(note.changes) - quoted if quoted and not note.whole else 0
    amount = [count(more, "more change")] if more > 0 else []
    retyping = ["the note has another type"] if note.whole == "retyped" else []
    return [*amount, *retyping, *filter(None, [note.sign and f"it has {note.sign}", note.origin])]
