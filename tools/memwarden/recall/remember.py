"""Plan new notes in the client's own format, each with its index line."""

import json
import re
import time
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple
from unicodedata import category

from memwarden.base.errors import Refused, Usage
from memwarden.base.times import iso
from memwarden.base.words import suggestion
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan
from memwarden.memory.lines import appended
from memwarden.memory.listing import INDEX
from memwarden.memory.notes import TYPES, each_note
from memwarden.memory.pointers import is_list, pointer
from memwarden.memory.secrets import likely_secrets
from memwarden.memory.similar import near_duplicates, sketch
from memwarden.memory.stores import Store
from memwarden.upkeep.fit import fit_index, is_cut


class Memory(NamedTuple):
    text: str
    name: str = ""
    description: str = ""
    type: str = "project"
    tags: Sequence[str] = ()


def memory_from(values: object, where: str) -> Memory:
    """A memory from one JSON object."""
    if not isinstance(values, dict):
        raise Usage(f"{where} is not a JSON object", hint='write it like {"text": "...", "type": "feedback"}')
    values = {key: value for key, value in values.items() if value is not None}
    for key, value in values.items():
        if key not in Memory._fields:
            raise Usage(f"{where} has an unknown key, {key}", suggestion(key, Memory._fields))
        if not all(isinstance(item, str) for item in (value if key == "tags" and isinstance(value, list) else [value])):
            raise Usage(f"{where} has a {key} that is not text", hint="tags is a list of strings; the rest are strings")
    memory = Memory(**{"text": "", **values, "type": values.get("type", "project").strip().lower()})
    memory = memory._replace(tags=memory.tags.split(",")) if isinstance(memory.tags, str) else memory
    if not memory.text.strip():
        raise Usage(f"{where} has no text", hint="say what to remember")
    if memory.type not in TYPES:
        raise Usage(f"{where} has an unknown type, {memory.type}", suggestion(memory.type, TYPES))
    everything = "\n".join([*memory[:3], *memory.tags])
    if re.search("[\0\ud800-\udfff]", everything):
        raise Usage(f"{where} is not valid text", hint="give it as UTF-8")
    for _, kind in likely_secrets(everything):
        raise Refused(
            f"{where} seems to hold {kind}, so nothing was written", hint="say where the secret is kept instead"
        )
    return memory


def parse_batch(text: str) -> list[Memory]:
    memories = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            memories += [memory_from(json.loads(line), f"line {number}")] if line.strip() else []
        except (ValueError, RecursionError):
            raise Usage(f"line {number} is not JSON", hint="a batch has one JSON object on each line") from None
    return memories


def _slug(text: str) -> str:
    letters = (c if category(c)[0] in "LMN" else " " for c in text[:500].lower().removesuffix(".md"))
    return "-".join("".join(letters).split()[:8])[:60].strip("-")


def _note_text(memory: Memory, stem: str, description: str) -> str:
    tags = ", ".join(
        dict.fromkeys(
            filter(None, (" ".join(re.sub(r"""[,:\[\]{}"']|--+""", " ", tag).split()) for tag in memory.tags))
        )
    )
    # The client ends frontmatter at any three dashes, even inside a value.
    front = [
        f"name: {stem}",
        f"description: {json.dumps(re.sub('-{3,}', '—', description), ensure_ascii=False)}",
        "metadata:",
    ]
    front += [f"  type: {memory.type}", *([f"  tags: [{tags}]"] if tags else []), f"  modified: {iso(time.time())}"]
    return "\n".join(["---", *front, "---", "", memory.text.strip("\r\n"), ""])


def remember(store: Store, limits: Limits, memories: Sequence[Memory]) -> Plan:
    draft, lines = Draft(store), {}
    index = draft.text(INDEX)
    bodies = {note.name: note.body.strip() for note in each_note(store.path) if not is_list(note.name)}
    taken, holders = {name.lower() for name in (INDEX, *bodies)}, {body: name for name, body in bodies.items()}
    for memory in memories:
        description = " ".join((memory.description or memory.text.strip().partition("\n")[0]).split())[:200]
        base = _slug(memory.name) or _slug(description) or "note"
        names = (f"{base}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
        name = next(name for name in names if name not in taken and not draft.file(name))
        if memory.name and name != f"{base}.md":
            raise Refused(f"there is already a {base}.md, so nothing was written", hint="choose another name")
        if twin := holders.get(memory.text.strip()):
            draft.remarks.append(f"Warning: {name} is a duplicate of {twin}.")
        else:
            bodies[name], holders[memory.text.strip()] = memory.text, name
        draft.write(name, _note_text(memory, name[:-3], description))
        lines[name] = pointer(name, memory.name or base.replace("-", " ").capitalize(), description)
    for name, twin in near_duplicates({name: sketch(body) for name, body in bodies.items()}):
        draft.remarks += [f"Warning: {name} is a near-duplicate of {twin}."] if name in lines else []
    draft.write(INDEX, appended(index, lines.values()))
    if is_cut(draft, limits):
        fit_index(draft, limits, first=lines)
    return draft.plan("remember")
