"""Each parser that we wrote, as a function of text; and text made of the fragments that they care about."""

from memwarden.base import config
from memwarden.base.errors import Error
from memwarden.base.files import encode
from memwarden.client import loader, probe, schema
from memwarden.client.executable import LimitsNotFound
from memwarden.history.plans import File
from memwarden.history.rules.statements import lost_statements
from memwarden.index import marks
from memwarden.memory import entries, graph, links, notes, patches, pointers, secrets, similar, terms
from memwarden.memory.index_text import loose_blocks, render, with_blocks
from memwarden.memory.overflow_lines import overflow_lines_for, without_overflow_lines, without_titles
from memwarden.notes import remember
from memwarden.restore.excerpts import excerpts_of
from memwarden.restore.placement import with_excerpts
from memwarden.sync.git_notes import parse_records

FRAGMENTS = [
    *" \t\n\r\0[]()<>`#|\\\"':=-*_,{}1aé漢🦉\ufeff\udcff\u2028\u0301",
    *[
        "\n\n",
        "\r\n",
        "---\n",
        "- ",
        "- a\n",
        "  ",
        "    a\n",
        "```\n",
        "~~~",
        "<!--",
        "-->",
        "<!-- a -->\n",
        "<div>\n",
        "<a b",
    ],
    *[
        "[a](a.md)",
        "[a](",
        "](",
        "[[",
        "]]",
        "[[a]]",
        " · [a](a.md)",
        ", ",
        "[r]: a.md\n",
        "[r]",
        "a.md",
        "../",
        "%41",
        "# a\n",
        "|-|\n",
        "| a |\n",
        "===\n",
    ],
    *[
        "name: ",
        "tags:\n",
        "type: user\n",
        "a:\n",
        "password: ",
        "://a:",
        "eyJ",
        "sk-",
        "aB",
        "[limits]\n",
        "lines = 1\n",
        '{"a":',
        "1. ",
        "> ",
    ],
]


def random_text(random, most=60):
    return "".join(random.choices(FRAGMENTS, k=random.randint(0, most)))


def repeats():
    """For each fragment and each setting that it might be in, a function from a size to a text."""
    for before, after in (("", ""), ("---\n", "\n---\n"), ("- [a](a.md) ", "x\n")):
        for fragment in FRAGMENTS:
            yield lambda size, b=before, f=fragment, a=after: b + f * (size // len(f)) + a


def _refusing(errors, parse):
    def parser(text):
        try:
            return parse(text)
        except tuple(errors) as error:
            return str(error)

    return parser


def _note(text):
    note = notes.parse_note("a.md", encode(text))
    return note.type, note.summary, note.tags, note.modified


def _entries(text):
    blocks = entries.blocks_of(text)
    return with_blocks(render(blocks, loose := loose_blocks(blocks)), blocks, loose)


def _pointers(text):
    found = pointers.entries_by_note(text)
    edited = pointers.unlinked(text, pointers.leads_to(found)), links.relink(text, "", lambda _: "b.md")
    return edited, pointers.with_entries(pointers.take_entries(text, bool).rest, found.values(), text)


def _overflow_lines(text):
    blocks = entries.blocks_of(text)
    lines = overflow_lines_for("MEMORY-overflow.md", blocks, blocks[:3], 500)
    marked = marks.is_urgent_entry(text), marks.is_finished_heading(text[-500:]), marks.latest_date(text)
    return marked, [without_titles(line, [text]) for line in lines], without_overflow_lines(text)


def _shorthands(text):
    files = {"MEMORY.md": encode(text), "user_a.md": b""}
    return graph.Graph({name: notes.parse_note(name, data) for name, data in files.items()}).reach()


def _statements(text):
    """Whatever is taken for lost can be put back."""
    lost = lost_statements([("a.md", text)], {"a.md": text[: len(text) // 2]}, ())
    excerpts = excerpts_of("a.md", [File(encode(text), 0)], (each.statement for each in lost))
    return with_excerpts("a.md", text[: len(text) // 2], excerpts)


PARSERS = {
    "loader": lambda text: loader.load(encode(text + "\n<!-- -->"), 200, 25000, loader.Dialect()),
    "notes": _note,
    "links": links.links_in,
    "entries": _entries,
    "pointers": _pointers,
    "overflow lines": _overflow_lines,
    "shorthands": _shorthands,
    "statements": _statements,
    "secrets": lambda text: list(secrets.likely_secrets(f"password: {text}")),
    "terms": lambda text: (terms.query_terms(text), similar.sketch(text)),
    "patches": lambda text: (
        patches.patch("a.md", encode(text), encode(text[1:])),
        patches.stamps_only(encode(text), b""),
    ),
    "config": lambda text: list(config.entries(text)),
    "settings": _refusing([ValueError], lambda text: schema.rejection(schema.parse_settings(encode(text)))),
    "batches": _refusing([Error], remember.parse_batch),
    "imports": lambda text: parse_records({"": encode(text)}, "project"),
    "probe": _refusing([LimitsNotFound], lambda text: probe.interpret(f"mwfirst{text}mwsize{text}q", None)),
}
