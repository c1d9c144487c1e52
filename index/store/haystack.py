"""Many short strings, searched for a part in one pass instead of one by one."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate


class Haystack:
    def __init__(self, strings: Iterable[str]) -> None:
        self._strings = list(strings)
        lowered = [string.lower() for string in self._strings]
        self._text = "".join(lowered)
        self._ends = array("Q", accumulate(map(len, lowered)))

    def holding(self, part: str) -> list[str]:
        """Those whose lower case has `part`, in their order."""
        found, at = [], self._text.find(part) if part else -1
        while at >= 0:
            number = bisect_right(self._ends, at)
            # A match may run on into the next string.
            if at + len(part) <= self._ends[number]:
                found.append(self._strings[number])
            at = self._text.find(part, self._ends[number])
        return found
