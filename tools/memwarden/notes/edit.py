"""A plan from files that someone else has written out: the model's way to propose a change."""

from memwarden.base.errors import Refused, Usage
from memwarden.history.plans import Draft, Plan
from memwarden.memory.secrets import first_secret
from memwarden.memory.stores import Store


def edit(store: Store, files: list[object]) -> Plan:
    draft = Draft(store)
    for wanted in files:
        name, text = (wanted.get("file"), wanted.get("text", 0)) if isinstance(wanted, dict) else (None, None)
        if not isinstance(name, str) or not (text is None or isinstance(text, str)):
            raise Usage("each of files needs a file and a text", hint="a text of null removes the file")
        if text is None:
            draft.put(name, None)
        elif kind := first_secret(text):
            raise Refused(f"the text for {name} seems to hold {kind}", hint="say where the secret is kept instead")
        else:
            draft.write(name, text.encode("utf-8", "replace").decode())
    draft.let_go(*(line.text for line in draft.vanishing()))  # its author meant all that it does
    draft.let_rearrange(draft.edits())
    draft.let_unlink(draft.cut_off())
    return draft.plan("edit")
