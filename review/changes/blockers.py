"""One thing in a change's way. `review.decisions.gate` gathers them from the packages that know of each."""

from typing import NamedTuple


class Blocker(NamedTuple):
    code: str
    message: str
