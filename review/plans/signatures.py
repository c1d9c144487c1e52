"""A signature that someone intends, and what it means for a call that was written for the old one. Pure."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from index.languages.facts import Arguments, Parameter
from index.languages.registry import Unreadable, extract
from patchdiff.errors import Malformed
from review.checks.symbols.shapes import Shape, displaced, misfit, narrows

STUBS = {
    "python": "def f({}): pass\n",
    "javascript": "function f({}) {{}}\n",
    "typescript": "function f({}) {{}}\n",
    "tsx": "function f({}) {{}}\n",
    "go": "package p\n\nfunc f({}) {{}}\n",
}
GO_RECEIVER = re.compile(r"^func\s*\([^()]*\)\s*(?=\w)")
NAME = re.compile(r"([\w$]+)\s*(?:<.*>|\[.*\])?\s*(?:=\s*(?:async\s*)?)?$")
Confidence = Literal["high", "medium", "low"]


class Signature(NamedTuple):
    # "" if it was not given.
    name: str
    # None in a language whose parameters the index does not read.
    parameters: list[Parameter] | None
    result: str


class Adapting(NamedTuple):
    confidence: Confidence
    # Completes "The use …".
    why: str


def read_signature(language: str, text: str) -> Signature:
    """`refund(order, amount)`, `(order, amount)`, or a whole header with keywords and a result."""
    parts = _split(text)
    if parts and language not in STUBS:
        return Signature(parts[0], None, parts[2])
    try:
        facts = parts and extract(language, STUBS[language].format(parts[1]).encode())
    except Unreadable:
        facts = None
    if not parts or not facts or facts.has_errors or len(facts.definitions) < 2:
        advice = "Write it as in the source, such as `refund(order, amount=None)`."
        raise Malformed("signature_invalid", f"{text[:200]!r} is not a signature in {language}.", advice)
    return Signature(parts[0], _without_self(facts.definitions[1].parameters), parts[2])


def _split(text: str) -> tuple[str, str, str] | None:
    """Its name, what is between its brackets, and its result."""
    head, _, rest = GO_RECEIVER.sub("", text.strip()).partition("(")
    depth = 1
    for found in re.finditer(r"""[()]|"[^"]*"|'[^']*'""", rest):
        if not (depth := depth + {"(": 1, ")": -1}.get(found[0], 0)):
            name = NAME.search(head[-200:])
            is_named = name and name[1] not in ("def", "func", "function")
            result = "".join(rest[found.end() :].split()).removesuffix("=>").removeprefix("->").strip(":;{")
            return name[1] if name and is_named else "", rest[: found.start()], result
    return None


def result_of(signature: str) -> str:
    parts = _split(signature)
    return parts[2] if parts else ""


def _without_self(parameters: list[Parameter]) -> list[Parameter]:
    return parameters[1:] if parameters and parameters[0].name in ("self", "cls", "this") else parameters


def must_adapt(call: Arguments | None, old: Shape | None, new: Sequence[Parameter] | None) -> Adapting | None:
    """None if the call can stay as it is. Without `call`, the function is passed on as a value."""
    if old is None or new is None:
        return Adapting("medium", "cannot be checked against the new parameters")
    types = {one.name: one.annotation for one in old.parameters}
    retyped = [one.name for one in new if one.annotation and types.get(one.name) not in (None, one.annotation)]
    shape = Shape(new)
    if not narrows(old, shape) and not retyped:
        return None
    if call is None or call.star or call.double_star:
        return Adapting("medium", "does not write out its arguments")
    if wrong := misfit(shape, call) or displaced(old, shape, call):
        return Adapting("high", wrong.text)
    given = {*(one.name for one in shape.by_position[: call.positional]), *call.keywords}
    return next((Adapting("medium", f"passes `{name}`, whose type changes") for name in retyped if name in given), None)
