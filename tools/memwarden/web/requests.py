"""A request that has passed the server's guards, and what the server remembers from one to the next."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memwarden.base.errors import Usage
from memwarden.client.settings import is_path
from memwarden.memory.stores import Store
from memwarden.run import Run

Fields = dict[str, list[str]]  # of a query or a form
FormValues = Mapping[str, Sequence[str]]


class Receipt(NamedTuple):
    """What a form did. A second click on it, or Back, is answered from this."""

    events: list[int]  # those of its plans
    remarks: list[str]
    conflicts: list[str]
    back: tuple[str, str]  # the text and the address of a link to where it was asked for
    reviewed: int | None = None  # the event that it decided on
    seen: FormValues | None = None  # and the revisions that were shown of that, and of those with the same cause
    is_a_rejection: bool = False


class Visit:
    def __init__(self, csrf: str) -> None:
        self.csrf = csrf
        self.receipts: dict[str, Receipt] = {}  # by the form's own key
        self.changing = threading.Lock()  # the two halves of a double click take turns
        self.lint_errors: dict[str, tuple[bytes | None, int]] = {}  # a cache: by store, its stats and the count


class Request(NamedTuple):
    run: Run
    id: int  # the number in the path
    values: Fields  # from the query, a form or a JSON body
    visit: Visit

    def texts(self, key: str) -> list[str]:
        if not all(is_path("/" + value) for value in self.values.get(key, ())):
            raise Usage(f"{key} is not valid text", hint="leave out NUL and lone surrogates")
        return self.values.get(key, [])

    def text(self, key: str, default: str | None = None) -> str:
        if not (found := self.texts(key)) and default is None:
            raise Usage(f"{key} is missing", hint=f"give {key} in the query or the body")
        return found[0] if found else str(default)

    def number(self, key: str, default: int) -> int:
        if key not in self.values:
            return default
        if not (text := self.text(key)).isdecimal() or len(text) > 9 or not int(text):
            raise Usage(f"{key} is not a whole number above 0", hint="leave it out for the default")
        return int(text)

    def flag(self, key: str) -> bool:
        return self.text(key, "") in ("true", "1")

    @property
    def store(self) -> Store:
        return self.run.listed_store(self.text("store"))

    @property
    def only(self) -> Store | None:
        return self.store if "store" in self.values else None

    @property
    def chosen(self) -> Fields:
        """What the person has chosen so far, to be carried to the next step."""
        return chosen_in(self.values)


def chosen_in(values: Fields) -> Fields:
    return {key: its for key, its in values.items() if key not in ("csrf", "apply", "plan", "changed", "turn")}
