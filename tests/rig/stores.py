"""Seeded stores in the shapes that people's indexes have, and a reading of them that shares no code with ours."""

import re
from urllib.parse import unquote

from rig.home import note, write

TYPES = ("user", "feedback", "project", "project", "reference")


def _pointers(names, random):
    return "".join(f"- [{name}]({name}.md) — a hook {'x' * random.randint(0, 90)}\n" for name in names)


def _sections(names, random):
    return "# Memory\n" + "".join(
        f"\n## Part {names[at]}\n\n{_pointers(names[at : at + 9], random)}" for at in range(0, len(names), 9)
    )


def _inline(names, random):
    forms = [
        "- fact @\n  - nested @\n\n    more of @\n",
        "Prose about @\nthat runs on, see `@.md`.\n",
        "Run this for @:\n\n```sh\n# no heading @\n\n- no item @\n```\n",
        "<!-- a comment\non @ -->\n",
        "> quoted @\n",
        "---\n",
        "Title @\n=====\n",
        "### Deeper @\n",
        "1. step @\n   ~~~\n   fenced @\n   ~~~\n",
    ]
    return "".join(
        f"## On {name}\n\n"
        + "\n".join(form.replace("@", name + str(n)) for n, form in enumerate(random.sample(forms, 3)))
        + "\n"
        for name in names
    )


def _table(names, random):
    return (
        "# Notes\n\n| note | about |\n|---|:--|\n"
        + "".join(f"| [{name}]({name}.md) | a row |\n" for name in names)
        + "\nThe end.\n"
    )


def _packed(names, random):
    return "".join(
        f"- {' · '.join(f'[{n}]({n}.md)' for n in names[at : at + 4])} {'y' * 400}\n" for at in range(0, len(names), 4)
    )


def _references(names, random):
    return (
        "".join(f"- [About {name}][{name}]\n" for name in names)
        + "\n"
        + "".join(f"[{name}]: {name}.md\n" for name in names)
    )


SHAPES = {
    "pointers": _pointers,
    "sections": _sections,
    "inline": _inline,
    "table": _table,
    "packed": _packed,
    "references": _references,
    "cjk": lambda names, random: "".join(f"- [メモ]({name}.md) — {'漢🦉' * 60}\n" for name in names),
    "crlf": lambda names, random: _sections(names, random).replace("\n", "\r\n"),
    "giant line": lambda names, random: "# Title\n" + " ".join(f"[{name}]({name}.md) {'z' * 200}" for name in names),
    "frontmatter": lambda names, random: "\ufeff---\nname: index\n---\n" + _sections(names, random),
    "open fence": lambda names, random: _pointers(names, random) + "```\nnever closed",
    "mixed": lambda names, random: "\n".join(
        shape(names[n::4], random) for n, shape in enumerate((_sections, _inline, _table, _references))
    ),
}


def generate(store, shape, random, size=220, prefix="n"):
    names = [f"{prefix}{number}" for number in range(size)]
    for name in names:
        body = f"Fact {random.random()}. See [another]({random.choice(names)}.md)." if random.random() < 0.2 else None
        write(store / f"{name}.md", note(name, body, random.choice(TYPES)), age=random.randint(0, 10**7))
    write(store / "MEMORY.md", SHAPES[shape](names, random))
    return store


def reached(store):
    """The text of each file that links lead to from the index."""
    texts, waiting = {}, ["MEMORY.md"]
    while waiting:
        if (name := waiting.pop()) not in texts and (store / name).is_file():
            texts[name] = (store / name).read_bytes().decode()
            waiting += [unquote(found) for found in re.findall(r"(?:\]\(|\]: )([^()\s]+\.md)", texts[name])]
    return texts


def lines_of(*texts):
    """But for the lines about an overflow note, which each fit writes anew."""
    return {line for text in texts for line in text.split("\n") if line.strip() and "[More of this index]" not in line}
