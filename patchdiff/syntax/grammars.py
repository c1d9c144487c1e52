"""Which grammar reads a file, and parsing within a time limit."""

import posixpath
import time
from functools import cache
from typing import Any, cast

from tree_sitter import Language, Node, Parser, Query, QueryCursor, Tree
from tree_sitter_language_pack import get_language

EXTENSIONS = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c",
    # The C++ grammar also reads nearly all C headers; the C grammar reads few C++ ones.
    "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx",
    "csharp": ".cs",
    "ruby": ".rb",
    "php": ".php",
    "kotlin": ".kt .kts",
}
LANGUAGE_OF_EXTENSION = {extension: name for name, listed in EXTENSIONS.items() for extension in listed.split()}
DATA_FORMATS = {
    "json": ".json .jsonc .ipynb .webmanifest",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    "markdown": ".md .markdown",
}
FORMAT_OF_EXTENSION = {extension: name for name, listed in DATA_FORMATS.items() for extension in listed.split()}
PARSE_SECONDS = 5.0
CHUNK_BYTES = 16_384
COMMENTS = frozenset({"comment", "line_comment", "block_comment", "multiline_comment"})


class ParseTimeout(Exception):
    pass


def language_of(path: str) -> str | None:
    return LANGUAGE_OF_EXTENSION.get(posixpath.splitext(path)[1].lower())


def format_of(path: str) -> str | None:
    """The source language or the data format."""
    return language_of(path) or FORMAT_OF_EXTENSION.get(posixpath.splitext(path)[1].lower())


@cache
def grammar(language: str) -> Language:
    return get_language(cast(Any, language))


def parse(language: str, source: bytes, seconds: float = PARSE_SECONDS) -> Tree | None:
    """The tree of UTF-8 `source`, or None if the grammar needs longer than `seconds`."""
    parser = Parser(grammar(language))
    if len(source) <= CHUNK_BYTES:
        return parser.parse(source)
    deadline = time.monotonic() + seconds
    late = False

    def read(offset: int, _point: object) -> bytes:
        nonlocal late
        # Ending the input is the one way to stop that every release of the bindings supports.
        late = late or (parsing and time.monotonic() > deadline)
        return b"" if late else source[offset : offset + CHUNK_BYTES]

    parsing = True
    tree = parser.parse(read)
    # Nodes read their text through the same function, long after the deadline.
    parsing = False
    return None if late else tree


def nodes_of(language: str, root: Node, types: frozenset[str]) -> list[Node]:
    """Every node of those `types` that the grammar has, in order, outer before inner."""
    query = _query(language, types)
    found = QueryCursor(query).captures(root).get("node", []) if query else []
    return sorted(found, key=lambda node: (node.start_byte, -node.end_byte))


@cache
def _query(language: str, types: frozenset[str]) -> Query | None:
    known = [f"({name}) @node" for name in sorted(types) if grammar(language).id_for_node_kind(name, True)]
    return Query(grammar(language), " ".join(known)) if known else None
