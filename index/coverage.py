"""Which tests ran which lines. It is kept by each file's hash, so a change to one file leaves the others' alone."""

import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from django.db import transaction

from index.models import Covered
from patchdiff.canonical import storable
from patchdiff.edits.lines import differences
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.models import Repository
from patchdiff.ledger.snapshots import entry_at, manifest

# Stands in the place of a test for what ran outside every test, such as a module's top level.
AT_IMPORT = ""
VERSIONS_KEPT = 3


@dataclass
class FileCoverage:
    tests: list[str] = field(default_factory=list)
    # For each line, a bit for each of `tests`.
    bits: dict[int, int] = field(default_factory=dict)

    def who_ran(self, lines: Iterable[int] | None = None) -> set[str]:
        """Any of `lines`, or else any line at all."""
        joined = 0
        for line in self.bits if lines is None else lines:
            joined |= self.bits.get(line, 0)
        return {test for test, bit in zip(self.tests, reversed(f"{joined:b}"), strict=False) if bit == "1"}

    def replace(self, forgotten: Collection[str], ran: Mapping[str, Iterable[int]]) -> None:
        kept = ~sum(1 << number for number, test in enumerate(self.tests) if test in forgotten)
        self.bits = {line: bits & kept for line, bits in self.bits.items() if bits & kept}
        self.tests = list(dict.fromkeys([*self.tests, *ran]))
        for number, test in enumerate(self.tests):
            bit = 1 << number
            for line in ran.get(test, ()):
                self.bits[line] = self.bits.get(line, 0) | bit


def _encode(coverage: FileCoverage) -> bytes:
    size = len(coverage.tests) // 8 + 1
    bits = {line: bits.to_bytes(size) for line, bits in coverage.bits.items()}
    return zlib.compress(msgspec.msgpack.encode([coverage.tests, bits]))


def _decode(stored: bytes | memoryview) -> FileCoverage:
    tests, bits = msgspec.msgpack.decode(zlib.decompress(stored))
    return FileCoverage(tests, {line: int.from_bytes(packed) for line, packed in bits.items()})


def coverage_of(repository: Repository, snapshot: str, path: str, suite: str = "") -> FileCoverage | None:
    """In one suite or in all; None if no test is known to have loaded the file.

    Where only another version of the file was recorded, the lines that both have in common count.
    """
    entry = entry_at(snapshot, path)
    rows = Covered.objects.filter(repository=repository, path=storable(path), **({"suite": suite} if suite else {}))
    best: dict[str, Covered] = {}
    for row in sorted(rows, key=lambda row: (row.blob == entry.blob, row.recorded_at)) if entry else ():
        best[row.suite] = row
    if not (entry and best):
        return None
    joined = FileCoverage()
    for row in best.values():
        one = _decode(row.lines)
        for line, bits in (one.bits if row.blob == entry.blob else _moved(one.bits, row.blob, entry.blob)).items():
            joined.bits[line] = joined.bits.get(line, 0) | bits << len(joined.tests)
        joined.tests += one.tests
    return joined


def _moved(bits: dict[int, int], old_blob: str, new_blob: str) -> dict[int, int]:
    contents = dict(read_blobs([old_blob, new_blob]))
    old, new = ((contents.get(blob) or b"").split(b"\n") for blob in (old_blob, new_blob))
    moved: dict[int, int] = {}
    old_at = new_at = 0
    for old_start, old_end, _, new_end in [*differences(old, new), (len(old), 0, 0, 0)]:
        moved |= {at + 1 - old_at + new_at: bits[at + 1] for at in range(old_at, old_start) if at + 1 in bits}
        old_at, new_at = old_end, new_end
    return moved


def store_coverage(
    repository: Repository, suite: str, snapshot: str, coverage: Mapping[str, Mapping[str, Iterable[int]]]
) -> None:
    """`coverage` has each test's lines in each file. What other tests ran stays as it was recorded."""
    by_file: dict[str, dict[str, Iterable[int]]] = {}
    for test, files in coverage.items():
        for path, lines in files.items():
            by_file.setdefault(path, {})[storable(test)] = lines
    # A part of the suite imports only a part of what the whole does.
    forgotten, entries = coverage.keys() - {AT_IMPORT}, manifest(snapshot)
    for path, ran in by_file.items():
        merged = coverage_of(repository, snapshot, path, suite) or FileCoverage()
        merged.replace(forgotten, ran)
        place: dict[str, Any] = {"repository": repository, "suite": suite, "path": storable(path)}
        with transaction.atomic():
            Covered.objects.update_or_create(**place, blob=entries[path].blob, defaults={"lines": _encode(merged)})
            versions = Covered.objects.filter(**place)
            versions.filter(pk__in=versions.order_by("-recorded_at").values("pk")[VERSIONS_KEPT:]).delete()
