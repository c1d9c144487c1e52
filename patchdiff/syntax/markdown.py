"""Headings and code fences, as CommonMark reads them."""

import re
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n(?!\n).*?\n\1(?=\n|\Z)", re.DOTALL)
BLOCKS = MarkdownIt("commonmark").disable("inline")


class Heading(NamedTuple):
    level: int
    title: str
    start: int
    end: int


def _tokens(text: str) -> list[Token]:
    # The parser would take front matter for a heading, and a lone CR for a line end.
    return BLOCKS.parse(FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text).replace("\r", " "))


def headings(text: str) -> list[Heading]:
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens = _tokens(text)
    return [
        Heading(int(token.tag[1:]), tokens[index + 1].content, offsets[token.map[0]], offsets[token.map[1]] - 1)
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]


def open_fences(text: str) -> list[int]:
    """The lines that open a code fence which nothing closes."""
    if "```" not in text and "~~~" not in text:
        return []
    fences = [
        (token, token.map) for token in _tokens(text.removesuffix("\n") + "\n") if token.type == "fence" and token.map
    ]
    # A closed fence takes up its content and two lines more.
    return [first + 1 for token, (first, after) in fences if after - first < token.content.count("\n") + 2]


def html_comments(text: str) -> list[tuple[int, str]]:
    """Comments that take up one line, outside code, with their line numbers."""
    blocks = [
        (token.map[0] + 1, token.content.strip()) for token in _tokens(text) if token.type == "html_block" and token.map
    ]
    return [(line, block) for line, block in blocks if block.startswith("<!--") and "\n" not in block]
