"""Facts as a row holds them. A query needs little of a file, so the long lists are decoded piece by piece."""

from collections import UserList
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any

import msgspec
import zstandard

from index.languages.facts import Definition, Facts, Reference, Scope, encode

# A list's length, where each of its pieces starts, and the pieces in a row.
Pieces = tuple[int, tuple[int, ...], memoryview]

_delimit = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode


class _Layout:
    """Finding an item within its piece is quick, since it makes no objects of the others."""

    def __init__(self, item: Any, per_piece: int) -> None:
        self.per_piece = per_piece
        self.decode_item = msgspec.msgpack.Decoder(item).decode
        self.decode_piece = msgspec.msgpack.Decoder(list[item]).decode

    def split(self, items: list[Any]) -> Pieces:
        size = self.per_piece
        pieces = [encode(items[start : start + size]) for start in range(0, len(items), size)]
        return len(items), (0, *accumulate(map(len, pieces))), memoryview(b"".join(pieces))

    def join(self, stored: Pieces) -> Any:
        return _Encoded([None] * stored[0], stored, self)


_NO_PIECES = (0, (0,), memoryview(b""))
_DEFINITIONS, _SCOPES, _REFERENCES = _Layout(Definition, 2), _Layout(Scope, 1), _Layout(Reference, 8)


class _Encoded(UserList[Any]):
    """Behaves as a list. Anything but its length or one item decodes it all."""

    def __init__(self, items: list[Any], pieces: Pieces = _NO_PIECES, layout: _Layout = _REFERENCES) -> None:
        # `UserList` makes slices and sums by calling this with decoded items alone.
        self._items, self._layout = items, layout
        _, self._starts, self._encoded = pieces

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        if pieces := [self._encoded[start:end] for start, end in pairwise(self._starts)]:
            self._items = list(chain.from_iterable(map(self._layout.decode_piece, pieces)))
        return self._items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)

    def __getitem__(self, number: Any) -> Any:
        item = self._items[number]
        if item is None:
            piece, position = divmod(number % len(self._items), self._layout.per_piece)
            encoded = _delimit(self._encoded[self._starts[piece] : self._starts[piece + 1]])[position]
            item = self._items[number] = self._layout.decode_item(encoded)
        return self.data[number] if type(item) is list else item


class _StoredFacts(Facts):
    # Each name between line breaks, in the order of its list. Searching a string needs no object for each name.
    definition_names: str = ""
    reference_names: str = ""

    def definitions_named(self, name: str) -> list[int]:
        return _positions(self.definition_names, name) if self.definition_names else super().definitions_named(name)

    def references_named(self, name: str) -> list[int]:
        return _positions(self.reference_names, name) if self.reference_names else super().references_named(name)


def _lines(names: list[str]) -> str:
    """Empty if a name holds a line break itself, as the title of a test may."""
    lines = "\n".join(["", *names, ""])
    return lines if lines.count("\n") == len(names) + 1 else ""


def _positions(lines: str, name: str) -> list[int]:
    numbers: list[int] = []
    wanted, number, counted = f"\n{name}\n", 0, 0
    at = -1 if "\n" in name else lines.find(wanted)
    while at >= 0:
        number += lines.count("\n", counted, at)
        numbers.append(number)
        counted, at = at, lines.find(wanted, at + 1)
    return numbers


_decode_row = msgspec.msgpack.Decoder(tuple[_StoredFacts, Pieces, Pieces, Pieces, str, str]).decode


def encode_facts(facts: Facts) -> bytes:
    return encode(
        (
            msgspec.structs.replace(facts, definitions=[], scopes=[], references=[]),
            _DEFINITIONS.split(facts.definitions),
            _SCOPES.split(facts.scopes),
            _REFERENCES.split(facts.references),
            _lines([definition.name for definition in facts.definitions]),
            _lines([reference.name for reference in facts.references]),
        )
    )


def compressed(encoded: bytes) -> bytes:
    return zstandard.compress(encoded, 1)


def read_facts(stored: bytes) -> Facts:
    facts: _StoredFacts
    facts, definitions, scopes, references, *names = _decode_row(zstandard.decompress(stored))
    facts.definitions, facts.scopes = _DEFINITIONS.join(definitions), _SCOPES.join(scopes)
    facts.references = _REFERENCES.join(references)
    facts.definition_names, facts.reference_names = names
    return facts
