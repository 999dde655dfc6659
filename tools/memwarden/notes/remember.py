"""Plan new notes in the client's own format, each with its index line."""

import json
import re
import time
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple
from unicodedata import category

from memwarden.base.errors import Refused, Usage
from memwarden.base.times import iso
from memwarden.base.words import shortened, suggestion
from memwarden.history.forgotten import REMEMBER, forgotten_in, forgotten_repeats
from memwarden.history.plans import Draft, Plan
from memwarden.index.entries import keep_reachable
from memwarden.index.fit import fit_if_cut
from memwarden.memory.lines import appended
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import TYPES, each_note
from memwarden.memory.pointers import pointer
from memwarden.memory.secrets import first_secret
from memwarden.memory.similar import near_duplicates, sketch
from memwarden.memory.stores import Store
from memwarden.run import Run


class NewNote(NamedTuple):
    text: str
    name: str = ""
    description: str = ""
    type: str = "project"
    tags: Sequence[str] = ()


def note_from(values: object, where: str, force: bool = False) -> NewNote:
    """A note from one JSON object."""
    if not isinstance(values, dict):
        raise Usage(f"{where} is not a JSON object", hint='write it like {"text": "...", "type": "feedback"}')
    values = {key: value for key, value in values.items() if value is not None}
    for key, value in values.items():
        if key not in NewNote._fields:
            raise Usage(f"{where} has an unknown key, {key}", suggestion(key, NewNote._fields))
        if not all(isinstance(item, str) for item in (value if key == "tags" and isinstance(value, list) else [value])):
            raise Usage(f"{where} has a {key} that is not text", hint="tags is a list of strings; the rest are strings")
    note = NewNote(**{"text": "", **values, "type": values.get("type", "project").strip().lower()})
    note = note._replace(tags=note.tags.split(",")) if isinstance(note.tags, str) else note
    if not note.text.strip():
        raise Usage(f"{where} has no text", hint="say what to remember")
    if note.type not in TYPES:
        raise Usage(f"{where} has an unknown type, {note.type}", suggestion(note.type, TYPES))
    everything = "\n".join([*note[:3], *note.tags])
    if re.search("[\0\ud800-\udfff]", everything):
        raise Usage(f"{where} is not valid text", hint="give it as UTF-8")
    if not force and (kind := first_secret(everything)):
        hint = "say where the secret is kept instead; if it is none, `memwarden remember --force` writes it"
        raise Refused(f"{where} seems to hold {kind}, so nothing was written", hint)
    return note


def parse_batch(text: str, force: bool = False) -> list[NewNote]:
    notes = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            notes += [note_from(json.loads(line), f"line {number}", force)] if line.strip() else []
        except (ValueError, RecursionError):
            raise Usage(f"line {number} is not JSON", hint="a batch has one JSON object on each line") from None
    return notes


def _slug(text: str) -> str:
    letters = (c if category(c)[0] in "LMN" else " " for c in text[:500].lower().removesuffix(".md"))
    return "-".join("".join(letters).split()[:8])[:60].strip("-")


def _note_text(note: NewNote, stem: str, description: str) -> str:
    tags = ", ".join(
        dict.fromkeys(filter(None, (" ".join(re.sub(r"""[,:\[\]{}"']|--+""", " ", tag).split()) for tag in note.tags)))
    )
    # The client ends frontmatter at any three dashes, even inside a value.
    front = [
        f"name: {stem}",
        f"description: {json.dumps(re.sub('-{3,}', '—', description), ensure_ascii=False)}",
        "metadata:",
    ]
    front += [f"  type: {note.type}", *([f"  tags: [{tags}]"] if tags else []), f"  modified: {iso(time.time())}"]
    return "\n".join(["---", *front, "---", "", note.text.strip("\r\n"), ""])


def _taken_back(run: Run, draft: Draft, names: Iterable[str]) -> list[str]:
    """Return the hashes of the forgotten statements that the new notes repeat."""
    forgotten = forgotten_in(run.history, draft.store)
    repeats = [each for name in names for each in forgotten_repeats(forgotten, name, draft.read(name))]
    for text in dict.fromkeys(each.text for each in repeats):
        draft.remarks.append(f"This counts as forgotten no more: {shortened(text, 100)}")
    return sorted({hashed for each in repeats for hashed in forgotten.repeated_by(each)})


def remember(run: Run, store: Store, notes: Sequence[NewNote]) -> Plan:
    draft, lines = Draft(store), {}
    index = draft.text(INDEX)
    bodies = {old.name: old.body.strip() for old in each_note(store.path) if not is_list(old.name)}
    taken, holders = {name.lower() for name in (INDEX, *bodies)}, {body: name for name, body in bodies.items()}
    for note in notes:
        description = shortened(" ".join((note.description or note.text.strip().partition("\n")[0]).split()), 200)
        base = _slug(note.name) or _slug(description) or "note"
        names = (f"{base}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
        name = next(name for name in names if name not in taken and not draft.file(name))
        if note.name and name != f"{base}.md":
            raise Refused(f"there is already a {base}.md, so nothing was written", hint="choose another name")
        if twin := holders.get(note.text.strip()):
            draft.remarks.append(f"Warning: {name} is a duplicate of {twin}.")
        else:
            bodies[name], holders[note.text.strip()] = note.text, name
        draft.write(name, _note_text(note, name[:-3], description))
        lines[name] = pointer(name, note.name or base.replace("-", " ").capitalize(), description)
    for name, twin in near_duplicates({name: sketch(body) for name, body in bodies.items()}):
        draft.remarks += [f"Warning: {name} is a near-duplicate of {twin}."] if name in lines else []
    draft.write(INDEX, appended(index, lines.values()))
    keep_reachable(draft)  # a wiki link that meant another note may now mean a new one
    fit_if_cut(run, draft, first=lines)
    named = _taken_back(run, draft, lines)
    return draft.plan(REMEMBER)._replace(is_as_asked=True, named=named)
