"""Measures of text. The prompt hook imports this, so it imports nothing."""


def utf16_length(text: str) -> int:
    """Length as JavaScript counts it: an emoji is two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip(" "))
