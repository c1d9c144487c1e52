"""The languages that the index reads, and the way from a blob to its facts."""

import zlib
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Tree

from index.languages import named
from index.languages.facts import Facts
from index.languages.golang import extract as go
from index.languages.provenance import says_generated
from index.languages.python import extract as python
from index.languages.typescript import extract as typescript
from index.languages.typescript.gaps import reparse
from patchdiff.edits.text import text_view
from patchdiff.syntax.grammars import language_of, parse

ROOT = Path(__file__).parents[2]
# All that decides what a blob's stored facts are.
FACT_SOURCES = (
    "index/languages/**/*.py",
    "index/languages/**/*.scm",
    "index/store/parse.py",
    "index/store/stored.py",
    "patchdiff/edits/text.py",
    "patchdiff/syntax/grammars.py",
    "patchdiff/syntax/scopes/*.py",
)


class Extractor(NamedTuple):
    # Takes the grammar's name, the tree and its UTF-8 source.
    extract: Callable[[str, Tree, bytes], Facts]
    # Its references are matched by name alone.
    by_name: bool = False
    # Gives a better tree for one with errors, where the grammar lags behind the language.
    reparse: Callable[[str, Tree, bytes], Tree] | None = None


# By the grammar's name.
EXTRACTORS: dict[str, Extractor] = {
    "python": Extractor(python.extract),
    "go": Extractor(go.GoWalker.extract),
    **dict.fromkeys(
        ("typescript", "tsx", "javascript"),
        Extractor(typescript.TypeScriptWalker.extract, reparse=reparse),
    ),
    **dict.fromkeys(named.LANGUAGES, Extractor(named.NamedWalker.extract, by_name=True)),
}


class Unreadable(Exception):
    """The blob yields no facts. The message says why."""


def indexed_language(path: str) -> str | None:
    language = language_of(path)
    return language if language in EXTRACTORS else None


@cache
def extractor_version(root: Path = ROOT) -> int:
    """A checksum of the grammars' release and our own code, so that no change can leave older facts in use."""
    checksum = zlib.crc32(metadata.version("tree-sitter-language-pack").encode())
    for pattern in FACT_SOURCES:
        for path in sorted(root.glob(pattern)):
            checksum = zlib.crc32(path.read_bytes(), checksum)
    # PostgreSQL's integer is signed.
    return checksum >> 1


def extract(language: str, content: bytes) -> Facts:
    source = _as_utf8(content)
    tree = parse(language, source)
    if tree is None:
        raise Unreadable("parsing took too long")
    extractor = EXTRACTORS[language]
    if extractor.reparse and tree.root_node.has_error:
        tree = extractor.reparse(language, tree, source)
    try:
        facts = extractor.extract(language, tree, source)
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    facts.generated = says_generated(source)
    facts.has_errors = tree.root_node.has_error
    return facts


def _as_utf8(content: bytes) -> bytes:
    """Read as edits read it, so that names and columns are the same for both."""
    if content.isascii() and b"\0" not in content:
        return content
    if view := text_view(content):
        return view.stored.encode()
    # A NUL far down is one in a string, which git does not take for a sign of a binary file either.
    if b"\0" in content[:8000]:
        raise Unreadable("it is binary")
    return content.decode("utf-8-sig", "replace").encode()
