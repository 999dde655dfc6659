"""A change to a note in a line, for a review, a notice and the page alike."""

from __future__ import annotations

from memwarden.base.words import shortened
from memwarden.history.news import NoteChange


def what_happened(note: NoteChange) -> str:
    """`new rule`, `changed note`."""
    if note.sign:
        return "suspicious"
    verb = {"added": "new", "replaced": "changed", "removed": "dropped"}[note.kind]
    return f"{verb} {'rule' if note.is_a_rule else 'note' if note.whole else 'text'}"


def quotation(note: NoteChange, room: int) -> str:
    """Its most important change, in about so many characters."""
    kind, old, new = note.lead
    if old and new and kind == "moved":
        return f'"{shortened(new.text, room)}", now under another heading'
    sides = [f'"{shortened(side.text, room // 2 if old and new else room)}"' for side in (old, new) if side]
    return " → ".join(sides)


def remarks_on(note: NoteChange) -> list[str]:
    more = len(note.changes) - 1
    amount = [f"{more:,} more {'change' if more == 1 else 'changes'}"] if more and not note.whole else []
    return [*amount, *filter(None, [note.sign and f"it has {note.sign}", note.origin])]
