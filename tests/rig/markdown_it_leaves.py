"""For a JSON list of texts, print the leaf blocks that markdown-it-py finds in each: kind, lines and quotes around."""

import json
import sys

from markdown_it import MarkdownIt

KINDS = {"paragraph_open": "paragraph", "fence": "fenced", "code_block": "indented", "html_block": "html", "hr": "rule"}


def leaves(tokens):
    quotes, in_header = 0, False
    for token in tokens:
        quotes += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        in_header = {"thead_open": True, "thead_close": False}.get(token.type, in_header)
        if token.type == "heading_open":
            yield "heading" if "#" in token.markup else "underlined", *token.map, quotes
        elif token.type == "tr_open":
            yield ("header", token.map[0], token.map[0] + 2, quotes) if in_header else ("row", *token.map, quotes)
        elif token.type in KINDS:
            yield KINDS[token.type], *token.map, quotes


parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("reference")
json.dump([list(leaves(parser.parse(text))) for text in json.load(sys.stdin)], sys.stdout)
