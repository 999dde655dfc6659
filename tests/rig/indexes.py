"""Indexes to try the loader on: the named cases of manifests/loader-cases.json, and seeded random ones."""

import json

from rig.home import REPOSITORY, write

CASES = json.loads((REPOSITORY / "manifests/loader-cases.json").read_text())


def _part(part):
    """A recipe's part is text, `rep`eated text, numbered `lines`, or `hex` bytes."""
    if isinstance(part, str):
        return part.encode()
    if "hex" in part:
        return bytes.fromhex(part["hex"])
    if "rep" in part:
        return part["rep"].encode() * part["n"]
    numbers = range(part.get("from", 1), part.get("from", 1) + part["lines"])
    return "".join(f"- L{n:04}".ljust(part.get("width", 0), "x") + part.get("eol", "\n") for n in numbers).encode()


def build(case):
    data = b"".join(map(_part, case["recipe"]))
    return data.decode().encode(case["encode"]) if "encode" in case else data


def place(case, store):
    for name, text in case.get("files", {}).items():
        write(store / name, text)
    store.mkdir(parents=True, exist_ok=True)
    if case.get("symlink"):
        (store / "MEMORY.md").symlink_to(write(store.parent / "outside.md", build(case)))
    else:
        write(store / "MEMORY.md", build(case))


_BLOCKS = [
    *["- [Title @](note-@.md) — a hook"] * 8,
    *["", "", "## Section @", "Some prose, @.", "1. step @", "- parent @\n  - child @", "- item @\nruns on"],
    *["<!-- comment @ -->", "<!-- one\ntwo @\n\nthree -->", "<!-- a --> text @", "text <!-- inline @ -->"],
    *["  <!-- indented @ -->", "    <!-- code @ -->", "```\n<!-- fenced @ -->\n```", "~~~sh\nmake @\n~~~"],
    *["<div>\n<!-- boxed @ -->\n</div>\n", "| a | b |\n|---|---|\n| @ | y |", "\n---\n", "\n[r@]: note-@.md\n"],
    *["- 漢字のメモ @", "- 🦉 owl @"],
]


def random_index(random):
    """An index near one limit or the other, with every kind of block that the loader tells apart."""
    padding = random.choice([0, 0, 260])
    blocks = [random.choice(_BLOCKS).replace("@", str(n)) for n in range(random.randint(110, 190))]
    blocks = [block + random.choice("x漢🦉") * padding if block.startswith("- ") else block for block in blocks]
    text = random.choice(["", "", "---\nname: index\n---\n", "---\n", "\ufeff", "\n\n"]) + "\n".join(blocks) + "\n"
    return text.replace("\n", random.choice(["\n", "\n", "\r\n"])).encode()
