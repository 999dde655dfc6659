"""A plan from files that someone else has written out: the model's way to propose a change."""

from memwarden.base.errors import Refused, Usage
from memwarden.history.plans import Draft, Plan
from memwarden.memory.file_names import is_note_name
from memwarden.memory.secrets import MASK, first_secret, masked, values_in
from memwarden.memory.stores import Store


def _unmasked(text: str, name: str, present: str) -> str:
    """The model has seen a mask in the place of each secret. A line that it leaves as it saw it keeps its secret."""
    originals = {masked(line, values_in(present)): line for line in present.split("\n")} if MASK in text else {}
    lines = [originals.get(line, line) if MASK in line else line for line in text.split("\n")]
    if any(MASK in line and line not in present for line in lines):
        raise Refused(
            f"the text for {name} would put {MASK} in a secret's place", hint="leave that line as it is, or drop it"
        )
    return "\n".join(lines)


def edit(store: Store, files: list[object]) -> Plan:
    draft = Draft(store)
    for wanted in files:
        name, text = (wanted.get("file"), wanted.get("text", 0)) if isinstance(wanted, dict) else (None, None)
        if not isinstance(name, str) or not (text is None or isinstance(text, str)):
            raise Usage("each of files needs a file and a text", hint="a text of null removes the file")
        if not is_note_name(name):
            raise Refused(f"{name} is not a name inside the store", hint="use a relative name that ends in .md")
        if text is None:
            draft.put(name, None)
        elif kind := first_secret(text):
            raise Refused(f"the text for {name} seems to hold {kind}", hint="say where the secret is kept instead")
        else:
            draft.write(name, _unmasked(text.encode("utf-8", "replace").decode(), name, draft.read(name)))
    draft.let_go(*(line.text for line in draft.vanishing()))  # its author meant all that it does
    draft.let_rearrange(draft.edits())
    draft.let_unlink(draft.cut_off())
    return draft.plan("edit")
