"""HTML that is safe by construction: any plain string, as a child or an attribute, is text."""

from collections.abc import Iterable
from html import escape
from urllib.parse import urlencode

from memwarden.base.words import printable

_VOID = ("input", "link", "meta")


class Markup(str):
    """Only `h` makes these."""


def _flatten(child: object) -> str:
    if isinstance(child, Markup):
        return child
    if isinstance(child, str):
        return escape(printable(child, keep="\n\t"))
    if isinstance(child, Iterable):
        return "".join(map(_flatten, child))
    return "" if child is None or child is False else escape(str(child))


def h(selector: str, *children: object, **attributes: object) -> Markup:
    """An element, from `tag.class.class`. None and False are left out, and `_` in an attribute's name is `-`."""
    tag, _, classes = selector.partition(".")
    opening = f'<{tag} class="{classes.replace(".", " ")}"' if classes else f"<{tag}"
    for name, value in attributes.items():
        if value is not None and value is not False:
            opening += f' {name.replace("_", "-")}="{"" if value is True else escape(printable(str(value)))}"'
    return Markup(f"{opening}>" if tag in _VOID else f"{opening}>{''.join(map(_flatten, children))}</{tag}>")


def url(path: str, /, **query: object) -> str:
    return f"{path}?{urlencode(query, doseq=True, errors='surrogateescape')}"
