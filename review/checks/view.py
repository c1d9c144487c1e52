"""A change as the rules read it. Nothing is computed before a rule asks, and only a syntax tree ever twice."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, NamedTuple, Protocol, TypeVar

from tree_sitter import Node

from index.languages.facts import Definition, Facts
from index.languages.provenance import provenance, says_generated
from index.resolve.model import Source, Symbol
from index.resolve.resolver import Resolver
from patchdiff.edits.files import EXECUTABLE, REGULAR
from patchdiff.edits.lines import Difference
from patchdiff.edits.text import TextView, bare_lines, text_view
from patchdiff.syntax.grammars import ParseTimeout, language_of, nodes_of, parse
from review.checks.plan import Plan
from review.diff.align import readable_differences
from review.policy import Policy

T = TypeVar("T")


class Snapshot(Source, Protocol):
    """The index of the base, or of the change."""

    @property
    def resolver(self) -> Resolver: ...

    def content(self, path: str) -> bytes | None: ...


class Hits(NamedTuple):
    # Path, line and the line's text.
    lines: list[tuple[str, int, str]]
    # Why there may be more, or "".
    cut: str = ""


class OutOfTime(Exception):
    pass


@dataclass(eq=False)
class Version:
    """One side of a file. A side that does not exist reads as an empty file, and so does one that is not text."""

    snapshot: Snapshot
    path: str
    # "" where the file does not exist.
    mode: str

    @property
    def exists(self) -> bool:
        return bool(self.mode)

    @property
    def is_file(self) -> bool:
        return self.mode in (REGULAR, EXECUTABLE)

    @cached_property
    def content(self) -> bytes:
        return (self.snapshot.content(self.path) or b"") if self.is_file else b""

    @cached_property
    def view(self) -> TextView | None:
        """None for a binary file."""
        return text_view(self.content)

    @cached_property
    def text(self) -> str:
        """With LF line ends."""
        return self.view.text if self.view else ""

    @cached_property
    def lines(self) -> list[str]:
        """Without their ends."""
        return bare_lines(self.text)

    @cached_property
    def language(self) -> str | None:
        return language_of(self.path)

    @property
    def root(self) -> Node | None:
        """The syntax tree of `text`, if there is a grammar for it. Raises `ParseTimeout`."""
        if self.language and self._parsed is None:
            raise ParseTimeout
        return self._parsed

    @cached_property
    def _parsed(self) -> Node | None:
        tree = parse(self.language, self.text.encode(errors="replace")) if self.language else None
        return tree and tree.root_node

    def forget_tree(self) -> None:
        """It takes some forty times the memory of its text. A parse that ran out of time is not tried again."""
        if vars(self).get("_parsed"):
            del self._parsed

    def nodes(self, *types: str) -> list[Node]:
        return nodes_of(self.language, self.root, frozenset(types)) if self.language and self.root else []

    @cached_property
    def facts(self) -> Facts | None:
        return self.snapshot.facts(self.path) if self.is_file else None

    @property
    def definitions(self) -> Sequence[Definition]:
        """The first is the file itself."""
        return self.facts.definitions if self.facts else ()

    @cached_property
    def provenance(self) -> str:
        return provenance(self.path, says_generated(self.content))

    def definition_at(self, line: int) -> int:
        """The number of the innermost definition around the line; 0 is the file itself."""
        return self._owners[line] if 0 < line < len(self._owners) else 0

    @cached_property
    def _owners(self) -> list[int]:
        owners = [0] * (len(self.lines) + 2)
        spans = [(found.start_line, found.end_line, number) for number, found in enumerate(self.definitions)]
        for start, end, number in sorted(spans[1:], key=lambda span: (span[0] - span[1], -span[2])):
            owners[start : end + 1] = [number] * (end + 1 - start)
        return owners


class ChangedDefinition(NamedTuple):
    """A side that lacks the definition has None. One that was renamed or moved is a removal and an addition."""

    file: "FileChange"
    old: Definition | None
    new: Definition | None
    old_symbol: Symbol | None
    new_symbol: Symbol | None

    @property
    def either(self) -> Definition:
        found = self.new or self.old
        assert found
        return found


@dataclass(eq=False)
class FileChange:
    old: Version
    new: Version

    @property
    def path(self) -> str:
        return self.new.path

    @property
    def status(self) -> str:
        if not self.old.exists or not self.new.exists:
            return "added" if self.new.exists else "deleted"
        return "modified" if self.old.path == self.new.path else "renamed"

    @property
    def provenance(self) -> str:
        """A change cannot make a file that someone wrote a generated one by giving it a header."""
        return (self.old if self.status in ("modified", "deleted") else self.new).provenance

    @property
    def is_written_by_hand(self) -> bool:
        return self.provenance in ("hand-written", "test")

    @cached_property
    def differences(self) -> list[Difference]:
        """Between the `lines` of both sides, so blind to line ends."""
        return readable_differences(self.old.lines, self.new.lines)

    @cached_property
    def added(self) -> dict[int, str]:
        """The lines that the change wrote, by their number from 1."""
        return {at + 1: self.new.lines[at] for span in self.differences for at in range(span.new_start, span.new_end)}

    @cached_property
    def removed(self) -> dict[int, str]:
        return {at + 1: self.old.lines[at] for span in self.differences for at in range(span.old_start, span.old_end)}

    @cached_property
    def touched(self) -> set[int]:
        """The numbers of the `added` lines, and of each line that follows a deletion."""
        return {*self.added, *(span.new_start + 1 for span in self.differences)}

    def forget_trees(self) -> None:
        self.old.forget_tree()
        self.new.forget_tree()

    def new_line(self, old_line: int) -> int:
        """Where a line of the base is now, or what took its place."""
        line = old_line
        for span in self.differences:
            if span.old_end < old_line:
                line = old_line + span.new_end - span.old_end
            elif span.old_start < old_line:
                line = span.new_start + 1
        return max(min(line, len(self.new.lines)), 1)

    @cached_property
    def definitions(self) -> list[ChangedDefinition]:
        """Those added, removed, or changed in more than layout and comments. A class changes with its members."""
        old, new = _by_name(self.old), _by_name(self.new)
        changed = []
        for name in new | old:
            (before, old_symbol), (after, new_symbol) = old.get(name, (None, None)), new.get(name, (None, None))
            if not before or not after or _shape(before) != _shape(after):
                changed.append(ChangedDefinition(self, before, after, old_symbol, new_symbol))
        return changed


def _shape(definition: Definition) -> tuple[object, ...]:
    return definition.fingerprint, definition.kind, definition.signature, definition.decorators, definition.exported


def _by_name(version: Version) -> dict[tuple[str, int], tuple[Definition | None, Symbol | None]]:
    """Definitions of one name, such as overloads, are paired from the last one back."""
    found: dict[tuple[str, int], tuple[Definition | None, Symbol | None]] = {}
    later: dict[str, int] = {}
    for number in range(len(version.definitions) - 1, 0, -1):
        definition = version.definitions[number]
        later[definition.qualified] = later.get(definition.qualified, -1) + 1
        found[definition.qualified, later[definition.qualified]] = (definition, Symbol(version.path, number))
    return dict(reversed(found.items()))


@dataclass(eq=False, kw_only=True)
class ChangeView:
    before: Snapshot
    after: Snapshot
    files: list[FileChange]
    # The lines of `after` that hold a text.
    search: Callable[[str], Hits]
    policy: Policy = field(default_factory=Policy)
    plan: Plan | None = None
    # What people have answered about references, by the key of the question.
    answers: Mapping[str, Any] = field(default_factory=dict)
    # Who confirmed dependencies on an earlier revision, by the key of the finding.
    confirmed: Mapping[str, str] = field(default_factory=dict)
    # The capabilities that transactions named for lines which are still there.
    tagged: Collection[str] = ()
    # The files of `after` that mention each name, where that is known without reading them.
    mentions: Mapping[str, Collection[str]] | None = None
    # On the clock of `time.monotonic`.
    deadline: float = math.inf
    kept: dict[object, Any] = field(default_factory=dict)

    @property
    def declared_plan(self) -> Plan | None:
        return self.plan if self.plan and not self.plan.derived else None

    @cached_property
    def by_path(self) -> dict[str, FileChange]:
        return {file.path: file for file in self.files}

    @cached_property
    def by_old_path(self) -> dict[str, FileChange]:
        return {file.old.path: file for file in self.files if file.old.exists}

    @cached_property
    def definitions(self) -> list[ChangedDefinition]:
        return [changed for file in self.in_time(self.files) for changed in file.definitions]

    def count_mentioning(self, name: str) -> int:
        return len(list(self.after.mentioning(name)) if self.mentions is None else self.mentions.get(name, ()))

    def in_time(self, items: Iterable[T]) -> Iterable[T]:
        """Every loop that can take long goes through this, since nothing else can stop a rule."""
        for item in items:
            if time.monotonic() > self.deadline:
                raise OutOfTime
            yield item


def shared(compute: Callable[[ChangeView], T]) -> Callable[[ChangeView], T]:
    """For what several rules need: it is computed once for each change."""

    @wraps(compute)
    def once(change: ChangeView) -> T:
        if compute not in change.kept:
            change.kept[compute] = compute(change)
        found: T = change.kept[compute]
        return found

    return once
