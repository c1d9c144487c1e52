"""The facts of one file while they are being collected, and where the walk stands."""

import io
import re
from bisect import bisect_left, bisect_right
from hashlib import blake2b
from itertools import accumulate
from typing import Any

from tree_sitter import Node

from index.languages.facts import (
    END_OF_FILE,
    Binding,
    Definition,
    Expression,
    Op,
    Reference,
    Scope,
    empty_facts,
)
from index.languages.python.operations import Py
from index.languages.walker import CONTINUATION_BYTE

MAX_ALTERNATIVES = 12
MAX_SIGNATURE = 1000

_COMMENT = re.compile(rb"#[^\n]*")
# Bytes that UTF-8 never uses stand in for what would count as a comment or as layout outside a string.
IN_STRING = bytes.maketrans(b"# \t\n\\", b"\xf8\xf9\xfa\xfb\xfc")
_IN_DOCSTRING = bytes.maketrans(b"#", b"\xf8")


def either(alternatives: list[Expression]) -> Expression:
    if len(alternatives) == 1:
        return alternatives[0]
    distinct: list[Expression] = []
    for alternative in alternatives:
        if alternative not in distinct:
            if len(distinct) == MAX_ALTERNATIVES:
                return None
            distinct.append(alternative)
    return distinct[0] if len(distinct) == 1 else [Op.UNION, *distinct]


class Frame:
    """A module, class, function or lambda that is being walked."""

    def __init__(self, scope: int, definition: int, outer: "Frame | None", kind: str) -> None:
        self.scope, self.definition, self.outer, self.kind = scope, definition, outer, kind
        # Local variables so far. Reading one is not a reference.
        self.variables: set[str] = set(outer.variables) if outer else set()
        self.declared: dict[str, Expression] = {}
        # Names under `global` or `nonlocal`, with the frame that they belong to.
        self.foreign: dict[str, Frame] = {}
        # The class around it, and what its method calls the instance.
        self.owner: int = definition if kind == "class" else outer.owner if outer else 0
        self.self_name: str = outer.self_name if outer and kind == "function" else ""
        self.class_name = ""
        self.instance: Expression = [Op.SELF, self.owner]
        self.returned: list[Expression] = []
        self.yielded: list[Expression] = []
        self.block_end = END_OF_FILE
        self.loop_start = END_OF_FILE
        # What the current block has certainly assigned.
        self.assigned: dict[str, Expression] = {}


class Builder:
    def __init__(self, source: bytes) -> None:
        self.source = source
        # One character for each byte, so that offsets are positions in it. A piece that is ASCII needs no decoding.
        self.characters = source.decode("latin-1")
        self.line_starts = [0, *accumulate(map(len, io.BytesIO(source))), len(source) + 1]
        self.facts = empty_facts("python", len(self.line_starts) - 2)
        self.references = self.facts.references
        self.module = self.frame = Frame(0, 0, None, "module")
        self.scope = 0
        self.within = 0
        self.optional_imports = False
        self.type_checking = False
        # By scope and name: the definition of each variable, and everything that is assigned to it.
        self.variables: dict[tuple[int, str], tuple[int, list[Expression]]] = {}
        # Assignments to `self.name`: class, name, statement, type and value.
        self.attributes: list[tuple[int, Node, Node, Expression, Expression]] = []
        # By class and name: what is put into the container `self.name`.
        self.added: dict[tuple[int, str], list[Expression]] = {}
        self.passed: dict[int, list[Expression]] = {}
        self.masked = bytearray(source)
        self._spans: dict[int, list[tuple[int, int]]] = {}
        # The start of each block, and its number of statements: all that indentation means.
        self.block_starts: list[int] = []
        self.block_sizes: list[int] = []

    def text(self, node: Node) -> str:
        text = self.characters[node.start_byte : node.end_byte]
        return text if text.isascii() else self.between(node.start_byte, node.end_byte)

    def between(self, start: int, end: int) -> str:
        text = self.characters[start:end]
        return text if text.isascii() else self.source[start:end].decode("utf-8", "replace")

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def refer(self, name: str, kind: str, offset: int, receiver: Expression = None) -> int:
        starts, references = self.line_starts, self.references
        line = bisect_right(starts, offset)
        column = offset - starts[line - 1]
        references.append(Reference(name, kind, line, column, offset, self.scope, self.within, receiver))
        return len(references) - 1

    def open_scope(self, kind: str, definition: int) -> int:
        self.facts.scopes.append(Scope(kind, self.scope, definition))
        self.scope = len(self.facts.scopes) - 1
        return self.scope

    def bind(self, name: str, value: Expression, start: int) -> None:
        frame = self.frame
        if name in frame.foreign:
            self.facts.scopes[frame.foreign[name].scope].bindings.setdefault(name, []).append(Binding(value))
            return
        binding = Binding(value, start, frame.block_end, frame.loop_start)
        bindings = self.facts.scopes[self.scope].bindings
        if name in bindings:
            bindings[name].append(binding)
        else:
            bindings[name] = [binding]
        frame.assigned[name] = value

    def bind_local(self, name: str, value: Expression, start: int) -> None:
        frame = self.frame
        frame.variables.add(name)
        self.bind(name, [Py.DECLARED, frame.declared[name], value] if name in frame.declared else value, start)

    def narrow(self, name: str, value: Expression, start: int, end: int) -> None:
        bindings = self.facts.scopes[self.scope].bindings
        if name in bindings and name in self.frame.variables:
            bindings[name].append(Binding(value, start, end, temporary=True))

    def define(self, name: Node, kind: str, parent: int, whole: Node, replacing: int = 0) -> int:
        definitions = self.facts.definitions
        starts, offset, span = self.line_starts, name.start_byte, whole.byte_range
        text, line = self.text(name), bisect_right(starts, offset)
        outer = definitions[parent]
        definition = Definition(
            text,
            kind,
            f"{outer.qualified}.{text}" if parent else text,
            parent,
            line,
            offset - starts[line - 1],
            bisect_right(starts, span[0]),
            max(bisect_right(starts, span[1] - 1), line),
        )
        if replacing:
            definitions[replacing] = definition
            self._spans[replacing].append(span)
            return replacing
        number = len(definitions)
        definitions.append(definition)
        self._spans[number] = [span]
        return number

    def define_variable(self, name: Node, parent: int, statement: Node) -> tuple[int, list[Expression]]:
        key = (self.facts.definitions[parent].scope, self.text(name))
        if key not in self.variables:
            number = self.define(name, "attribute" if parent else "variable", parent, statement)
            start = statement.start_byte
            head = self.between(start, min(statement.end_byte, start + 120))
            self.facts.definitions[number].signature = head.partition("\n")[0].rstrip()
            self.variables[key] = (number, [])
        elif not parent and (spans := self._spans[self.variables[key][0]])[-1][0] != statement.start_byte:
            spans.append((statement.start_byte, statement.end_byte))
        return self.variables[key]

    def note(self, key: str, number: int, value: Any) -> None:
        self.facts.extra.setdefault(key, {})[number] = value

    def mask_string(self, start: int, end: int, docstring: bool = False) -> None:
        self.masked[start:end] = self.source[start:end].translate(_IN_DOCSTRING if docstring else IN_STRING)

    def one_line(self, start: int, end: int) -> str:
        """The source without comments and line breaks. Its strings must have been walked."""
        text = self.between(start, end)
        if "\n" not in text:
            return text[:MAX_SIGNATURE]
        kept, at = [], start
        for comment in _COMMENT.finditer(self.masked, start, end):
            kept.append(self.between(at, comment.start()))
            at = comment.end()
        text = " ".join([*kept, self.between(at, end)])
        text = re.sub(r"(?<=[(\[{])\s*\n\s*|,?\s*\n\s*(?=[)\]}])", "", text[: 4 * MAX_SIGNATURE])
        return re.sub(r"\s*\\?\n\s*", " ", text)[:MAX_SIGNATURE]

    def set_columns(self) -> None:
        """Until now they count bytes."""
        if self.source.isascii():
            return
        starts = self.line_starts
        continuing = [found.start() for found in CONTINUATION_BYTE.finditer(self.source)]
        lines = {bisect_right(starts, offset) for offset in continuing}
        for places in (self.references, self.facts.definitions):
            for place in places:
                if place.line in lines:
                    start = starts[place.line - 1]
                    place.column -= bisect_left(continuing, start + place.column) - bisect_left(continuing, start)

    def set_fingerprints(self) -> None:
        code = _COMMENT.sub(lambda found: b" " * len(found[0]), self.masked)
        for number, spans in self._spans.items():
            digest = blake2b(digest_size=8)
            for start, end in spans:
                digest.update(code[start:end].translate(None, b" \t\r\n\f\\"))
                first, last = bisect_right(self.block_starts, start), bisect_right(self.block_starts, end - 1)
                if first < last:
                    digest.update(repr(self.block_sizes[first:last]).encode())
            self.facts.definitions[number].fingerprint = digest.hexdigest()
