"""A scope: the stretch of a file that one definition, key or heading takes up."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

FUNCTIONS = frozenset({"function", "method", "constructor"})


class Body(NamedTuple):
    """`enclosed` lies between delimiters, `lines` runs from the end of a header, and `value` is an expression."""

    start: int
    end: int
    style: Literal["enclosed", "lines", "value"]


@dataclass(frozen=True)
class Scope:
    """Offsets count code points of the text, and rise in the order of the fields:

    lead   // Doc comment.
    start  @decorator
    head   export
    core   function name() {...}
    end    , // remark
    tail
    """

    names: tuple[str, ...]
    kind: str
    lead: int
    start: int
    head: int
    core: int
    end: int
    tail: int
    name_at: int
    body: Body | None = None
    # In a list whose members are parted by commas: the offsets of the commas on either side, where there are any.
    listed: bool = False
    comma_before: int | None = None
    comma_after: int | None = None
    # What must stand in its place when it is deleted, as the only statement of a Python block.
    filler: str = ""
    # A keyword that the group around it already supplies, as in Go's `const (...)`.
    implied: str = ""
    # The parser met an error inside it, so its end may be wrong.
    damaged: bool = False

    @property
    def symbol(self) -> str:
        return ".".join(self.names)


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """The offset of the line's LF, or the end of the text."""
    found = text.find("\n", offset)
    return len(text) if found < 0 else found
