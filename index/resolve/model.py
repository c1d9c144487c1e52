"""What resolution reads and what it answers."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

from index.languages.facts import Facts, Reference


class Source(Protocol):
    """One snapshot. Its answers never change, and the order within them does not matter."""

    def paths(self) -> Collection[str]:
        """Every file, indexed or not. `in` must be quick."""

    def facts(self, path: str) -> Facts | None: ...

    def language(self, path: str) -> str | None:
        """That of its facts, if it has any, without the cost of reading them."""

    def text(self, path: str) -> str | None:
        """For configuration files."""

    def defining(self, name: str) -> Collection[str]:
        """The paths with `name` among `Facts.defined_names()`. Further paths only cost time."""

    def mentioning(self, name: str) -> Collection[str]:
        """Exactly the paths with `name` among `Facts.mentioned_names()`: their number sets limits, and is cheap."""


class Symbol(NamedTuple):
    path: str
    # The position among the file's definitions. 0 is the file itself.
    number: int


class Resolution(NamedTuple):
    # "static", "ambiguous", "dynamic", "external" or "unresolved".
    kind: str
    targets: tuple[Symbol, ...] = ()
    # One of `Reason`, or "".
    reason: str = ""
    # Variables that only give the target another name.
    through: tuple[Symbol, ...] = ()
    # The dotted name outside the repository, as far as it is known.
    external: str = ""


class Reason:
    # These three dangle: everything that could supply the name is known, and nothing does.
    MISSING_MEMBER = "missing_member"
    MISSING_MODULE = "missing_module"
    UNDEFINED_NAME = "undefined_name"
    # The targets only share the name.
    UNKNOWN_RECEIVER = "unknown_receiver"
    BY_NAME = "by_name"
    # The first target is the declared member, and the others override it.
    OVERRIDDEN = "overridden"
    # A parameter or a local variable.
    LOCAL = "local"
    # A string that looks like a dotted name, but names nothing here. `outgoing` leaves it out.
    NOT_A_NAME = "not_a_name"
    TOO_DEEP = "too_deep"


DANGLING = frozenset({Reason.MISSING_MEMBER, Reason.MISSING_MODULE, Reason.UNDEFINED_NAME})


class Use(NamedTuple):
    path: str
    # The position among the file's references.
    number: int
    reference: Reference
    resolution: Resolution


class Imported(NamedTuple):
    # "static", "ambiguous", "external" or "unresolved".
    kind: str
    # Several with "static" are the files of one package. A folder without a file of its own has none.
    paths: tuple[str, ...] = ()


class MemorySource:
    """A snapshot that is held in memory."""

    def __init__(self, contents: Mapping[str, bytes], facts: Mapping[str, Facts]) -> None:
        self._contents, self._facts = contents, facts
        self._defining: dict[str, list[str]] = {}
        self._mentioning: dict[str, list[str]] = {}
        for path, found in facts.items():
            for name in found.defined_names():
                self._defining.setdefault(name, []).append(path)
            for name in found.mentioned_names():
                self._mentioning.setdefault(name, []).append(path)

    def paths(self) -> Collection[str]:
        return self._contents.keys()

    def facts(self, path: str) -> Facts | None:
        return self._facts.get(path)

    def language(self, path: str) -> str | None:
        return self._facts[path].language if path in self._facts else None

    def text(self, path: str) -> str | None:
        return self._contents[path].decode("utf-8-sig", "replace") if path in self._contents else None

    def defining(self, name: str) -> Collection[str]:
        return self._defining.get(name, ())

    def mentioning(self, name: str) -> Collection[str]:
        return self._mentioning.get(name, ())
