"""Records as JSON and back. Both ways go by field name, so a record can gain a field without harm to saved ones."""

from collections.abc import Callable
from typing import Any, TypeVar

Json = dict[str, Any]
Record = TypeVar("Record")


def to_json(value: Any) -> Any:
    """A record is its fields, unless it has a `to_json` of its own."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if hasattr(value, "to_json"):
        return value.to_json()
    if hasattr(value, "_fields"):
        return fields_of(value)
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value]


def fields_of(record: Any, without: tuple[str, ...] = ()) -> Json:
    return {name: to_json(value) for name, value in zip(record._fields, record) if name not in without}


def document(result: object) -> Json:
    """A result as a program gets it."""
    return {"schema": 1, **to_json(result)}


def from_fields(kind: Callable[..., Record], saved: Json) -> Record:
    """A flat record from its fields. One that is missing and has no default is a TypeError."""
    names: tuple[str, ...] = kind._fields  # type: ignore[attr-defined]
    return kind(**{name: saved[name] for name in names if name in saved})
