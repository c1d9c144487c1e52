"""What ties an answer to a piece of code: it holds wherever that code moves in its file, and ends when it changes."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from index.languages.facts import FUNCTION_KINDS, Definition, Facts
from patchdiff.canonical import digest_of

TARGET: Final = "target"
NOT_THIS_ONE: Final = "not_this_one"
LEAVE: Final = "leave"
CHOICES: Final = (TARGET, NOT_THIS_ONE, LEAVE)


class Remembered(NamedTuple):
    choice: str
    # The picked symbol as `path:Qualified.name`, or "".
    target: str = ""
    # The symbols that the reference does not mean.
    ruled_out: Sequence[str] = ()
    # A digest of the altered contracts that the person was asked about.
    about: str = ""
    by: str = ""
    at: str = ""


def reference_key(path: str, facts: Facts, lines: Sequence[str], number: int) -> str:
    """Within a function any edit may change what a receiver holds. Elsewhere only the line itself counts."""
    reference = facts.references[number]
    around = facts.definitions[reference.within]

    def code(line: int) -> str:
        return around.fingerprint if around.kind in FUNCTION_KINDS else "".join(lines[line - 1 : line]).strip()

    earlier = sum(
        other.name == reference.name and other.within == reference.within and code(other.line) == code(reference.line)
        for other in facts.references[:number]
    )
    return digest_of([path, around.qualified, code(reference.line), reference.name, earlier])


def definition_key(path: str, definition: Definition) -> str:
    return digest_of([path, definition.qualified, definition.fingerprint])
