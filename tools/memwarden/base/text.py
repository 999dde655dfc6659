"""Measures of text, and text as a model is given it. The prompt hook imports this, so it imports nothing."""


def utf16_length(text: str) -> int:
    """Length as JavaScript counts it: an emoji is two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def indent_of(line: str) -> int:
    line = line.expandtabs(4)
    return len(line) - len(line.lstrip(" "))


def quotation(text: str) -> str:
    """Text for a model, each line marked as data. No line break or closing tag in it can end the quotation."""
    return "".join(f"> {line}\n" for line in text.replace("</", "<\\/").splitlines() if line.strip())


def quoted_within(preface: str, lines: list[str], budget: int) -> str:
    """As many of the `lines` as the budget has room for, and then how many more there are."""
    text, room = preface, budget - utf16_length(preface) - 30
    for number, line in enumerate(lines):
        more = quotation(line if len(line) <= 600 else f"{line[:600].rpartition(' ')[0]} …")
        if (room := room - utf16_length(more)) < 0:
            return f"{text}And {len(lines) - number:,} more."
        text += more
    return text.rstrip()
