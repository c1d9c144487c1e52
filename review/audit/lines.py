"""Following a file's lines back through its published versions. Pure. Lines count from 0."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from review.diff.align import readable_differences

Lines = Sequence[str]


def _runs(old: Lines, new: Lines) -> Iterator[tuple[range, int]]:
    """The stretches of `old` that `new` has too, each with how far it has shifted."""
    start = shift = 0
    for a, b, _, d in readable_differences(old, new):
        yield range(start, a), shift
        start, shift = b, d - b
    yield range(start, len(old)), shift


def unchanged(old: Lines, new: Lines) -> dict[int, int]:
    """The lines that a diff leaves alone, with their places in `new`."""
    return {line: line + shift for run, shift in _runs(old, new) for line in run}


def _has_word(line: str) -> bool:
    return any(map(str.isalnum, line))


def recognised(old: Lines, new: Lines) -> dict[int, int]:
    """As `unchanged`, with lines that were moved, and without blank lines and brackets that match by chance."""
    runs = [(run, shift) for run, shift in _runs(old, new) if old == new or any(_has_word(old[at]) for at in run)]
    found = {line: line + shift for run, shift in runs for line in run}
    in_old, in_new, places = Counter(old), Counter(new), {text: at for at, text in enumerate(new)}
    moved = {at: places[text] for at, text in enumerate(old) if in_old[text] == 1 == in_new[text] and _has_word(text)}
    return moved | found


def _distance(old: Lines, new: Lines) -> int:
    return len(old) + len(new) - 2 * len(unchanged(old, new))


def is_similar(old: Lines, new: Lines) -> bool:
    """Git's measure of a rename: at least half is the same."""
    before, after = (Counter(filter(_has_word, side)) for side in (old, new))
    return 2 * (before & after).total() >= max(before.total(), after.total(), 1)


class Trace:
    """Give it the edits of a file, newest first. People may have edited between them, and branches run side by side."""

    def __init__(self, today: Lines) -> None:
        self.today = today
        self.unclaimed = set(range(len(today)))
        # The text before the last edit given, and where today's lines are in it.
        self._earlier = today
        self._places = {line: line for line in self.unclaimed}
        # By git branch, the lines that its working tree is known to have lacked. No earlier edit there wrote them.
        self._lacked: dict[str, set[int]] = defaultdict(set)

    def shows(self, before: Lines, after: Lines) -> bool:
        """Whether the file looks as if this edit had reached it."""
        return any(_distance(text, after) <= _distance(text, before) for text in (self.today, self._earlier))

    def step(self, before: Lines, after: Lines, *, tree: str | None, is_certain: bool = True) -> dict[int, int]:
        """Today's lines that the edit wrote, with their places in `after`.

        `tree` is the branch whose working tree the edit was written to. Lines of an uncertain edit stay unclaimed.
        """
        loose = self.unclaimed - self._places.keys() - (set() if tree is None else self._lacked[tree])
        in_after, back = self._located(after, loose), unchanged(after, before)
        written = {line: at for line, at in in_after.items() if at not in back}
        places = {line: back[at] for line, at in in_after.items() if at in back}
        if len(in_after) < len(self._places) + len(loose):
            # The edit may have been thrown away since, in whole or in part.
            taken = set(places.values())
            in_before = self._located(before, loose).items()
            places |= {line: at for line, at in in_before if line not in in_after and at not in taken}
        self._earlier, self._places = before, places
        if is_certain:
            self.unclaimed -= written.keys()
        if tree is not None:
            self._lacked[tree] |= self.unclaimed - places.keys()
        return written

    def _located(self, text: Lines, loose: set[int]) -> dict[int, int]:
        """By way of the later edit where that has the line, or else straight from today's file."""
        onward = recognised(self._earlier, text)
        found = {line: onward[at] for line, at in self._places.items() if at in onward}
        if loose:
            taken = set(found.values())
            found |= {
                line: at for line, at in recognised(self.today, text).items() if line in loose and at not in taken
            }
        return found
