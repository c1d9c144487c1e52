"""Measuring a payload for a model, and refusing one that does not fit. Pure: server and client share it."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from patchdiff.errors import Refusal

TAIL_CHARACTERS = 80
MAX_PARTS_NAMED = 5

# About what a byte-pair tokeniser makes one token of, erring on the short side. A single space joins what follows it.
# No piece spans a line end, so the estimates of whole lines add up to the estimate of their text.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,7}|[A-Z]{1,3}|[!-/:-@\[-`{-~]{1,2}| {2,16}|\t{1,4}| (?=\d)|[\x00-\x1f0-9\x7f]")
_ASCII = bytes(range(128))


class Measure(NamedTuple):
    characters: int
    estimated_tokens: int
    sha256: str
    tail: str

    def as_json(self) -> dict[str, Any]:
        return self._asdict()


class Part(NamedTuple):
    """A piece of a payload, named as its sender would name it to leave it out."""

    name: str
    estimated_tokens: int
    can_drop: bool = True


def estimate_tokens(text: str) -> int:
    """Meant to be too high rather than too low. Outside ASCII, three bytes of UTF-8 count as two tokens."""
    other_bytes = 0 if text.isascii() else len(_encoded(text).translate(None, _ASCII))
    return len(_PIECE.findall(text)) + -(-2 * other_bytes // 3)


def measure(payload: str) -> Measure:
    digest = hashlib.sha256(_encoded(payload)).hexdigest()
    return Measure(len(payload), estimate_tokens(payload), digest, payload[-TAIL_CHARACTERS:])


def check_budget(needed_tokens: int, budget_tokens: int, parts: Sequence[Part]) -> None:
    if needed_tokens > budget_tokens:
        raise budget_exceeded(needed_tokens, budget_tokens, parts)


def budget_exceeded(needed_tokens: int, budget_tokens: int, parts: Sequence[Part]) -> Refusal:
    """`needed_tokens` is the whole payload's estimate, of which `parts` may be only some."""
    drop = _to_drop(needed_tokens - budget_tokens, parts)
    advice = f"raise the budget to {needed_tokens:,} tokens."
    if drop:
        names = [f"{part.name} ({part.estimated_tokens:,})" for part in drop[:MAX_PARTS_NAMED]]
        more = f" and {len(drop) - len(names):,} more (see `drop`)" if len(drop) > len(names) else ""
        advice = f"Drop or narrow {', '.join(names)}{more}, or {advice}"
    else:
        advice = f"Shorten the task or split it, or {advice}"
    return Refusal(
        "budget_exceeded",
        f"What must be included is an estimated {needed_tokens:,} tokens, and the budget is {budget_tokens:,}. "
        "Nothing was cut.",
        advice,
        needed_tokens=needed_tokens,
        budget_tokens=budget_tokens,
        drop=[{"name": part.name, "estimated_tokens": part.estimated_tokens} for part in drop],
    )


def _to_drop(excess: int, parts: Sequence[Part]) -> list[Part]:
    """The fewest parts that make room, the last of them as small as will do; none if all are not enough."""
    left = sorted((part for part in parts if part.can_drop), key=lambda part: part.estimated_tokens)
    drop: list[Part] = []
    while left:
        if enough := next((part for part in left if part.estimated_tokens >= excess), None):
            return [*drop, enough]
        drop.append(left.pop())
        excess -= drop[-1].estimated_tokens
    return []


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
