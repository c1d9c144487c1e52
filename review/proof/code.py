"""The changed lines that proof can read, and whether tests run them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from index.languages.provenance import provenance, says_generated
from review.plans.hunks import Hunk
from review.proof.bench import Bench, ecosystem_of
from review.proof.statements import statements_of
from review.verify.sources import bytes_at


class Source(NamedTuple):
    content: bytes
    # Those that the change wrote.
    statements: list[range]


def lines_by_path(hunks: Iterable[Hunk]) -> dict[str, set[int]]:
    lines: dict[str, set[int]] = {}
    for hunk in hunks:
        if hunk.new_count:
            lines.setdefault(hunk.path, set()).update(hunk.new_lines)
    return lines


def sources_of(snapshot: str, hunks: Iterable[Hunk]) -> dict[str, Source]:
    sources = {}
    for path, lines in lines_by_path(hunks).items():
        content = bytes_at(snapshot, path) if ecosystem_of(path) else b""
        if content and provenance(path, says_generated(content)) == "hand-written":
            sources[path] = Source(content, statements_of(path, content, lines))
    return sources


def statements_in(sources: Mapping[str, Source], hunks: Iterable[Hunk]) -> dict[str, list[range]]:
    return {
        path: [span for span in sources[path].statements if not lines.isdisjoint(span)]
        for path, lines in lines_by_path(hunks).items()
        if path in sources
    }


def lines_run(benches: Sequence[Bench], path: str, tests: Mapping[str, list[str]] | None = None) -> set[int] | None:
    """By `tests`, which are by suite, or by any. None if no run could have recorded the file's lines."""
    able = [
        bench
        for bench in benches
        if bench.is_recorded and bench.ecosystem == ecosystem_of(path) and (tests is None or bench.name in tests)
    ]
    lines = {line for bench in able for line in bench.lines_run(path, tests[bench.name] if tests else None)}
    return lines if able else None
