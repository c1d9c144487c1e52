"""Facts as a row holds them. A query needs few of a file's scopes and references, so each is decoded on demand."""

import zlib
from collections import UserList
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import msgspec

from index.languages.facts import Facts, Reference, Scope, encode


class _Encoded(UserList[Any]):
    """Behaves as a list. Anything but its length or one item decodes it all."""

    def __init__(self, items: list[Any], decode: Callable[[msgspec.Raw], Any] | None = None) -> None:
        # `UserList` makes slices and sums by calling this with decoded items alone.
        self._items, self._decode = items, decode

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        self._items[:] = [self[number] for number in range(len(self._items))]
        return self._items

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)

    def __getitem__(self, number: Any) -> Any:
        item = self._items[number]
        if type(item) is msgspec.Raw and self._decode:
            item = self._items[number] = self._decode(item)
        return self.data[number] if type(item) is list else item


class _StoredFacts(Facts):
    scopes: list[msgspec.Raw]  # type: ignore[assignment]
    references: list[msgspec.Raw] = []  # type: ignore[assignment]
    reference_names: list[str] = []

    def references_named(self, name: str) -> list[int]:
        numbers = [-1]
        try:
            while True:
                numbers.append(self.reference_names.index(name, numbers[-1] + 1))
        except ValueError:
            return numbers[1:]


_decode_row = msgspec.msgpack.Decoder(tuple[_StoredFacts, list[str]]).decode
_decode_scope = msgspec.msgpack.Decoder(Scope).decode
_decode_reference = msgspec.msgpack.Decoder(Reference).decode


def write_facts(facts: Facts, encoded: bytes) -> bytes:
    return zlib.compress(encode((msgspec.Raw(encoded), [reference.name for reference in facts.references])), 1)


def read_facts(stored: bytes) -> Facts:
    facts, names = _decode_row(zlib.decompress(stored))
    scopes, references = _Encoded(facts.scopes, _decode_scope), _Encoded(facts.references, _decode_reference)
    return msgspec.structs.replace(facts, scopes=scopes, references=references, reference_names=names)
