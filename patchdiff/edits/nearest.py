"""The place in a file that comes closest to a text that is not there, and how the two differ."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Prefix

MIN_SIMILARITY = 55
MAX_SHOWN = 2_000
# These bound the work, so that a refusal stays quick on any file.
MAX_COMPARED = 4_000
MAX_LINE = 400
MAX_PROBES = 4
MAX_VOTES = 200
MAX_WINDOWS = 20
PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")


class Nearest(NamedTuple):
    line: int
    text: str
    difference: str

    def sentence(self) -> str:
        return f"The nearest text is at line {self.line}: {self.difference}."

    def as_json(self) -> dict[str, Any]:
        return self._asdict()


def nearest(text: str, wanted: str) -> Nearest | None:
    """None if nothing in `text` resembles `wanted`. Both have LF line ends."""
    lines, sought = text.split("\n"), wanted.strip("\n").split("\n")
    if not wanted.strip():
        return None
    target = _squeezed("".join(sought))[:MAX_COMPARED]
    best, best_score = (0, 0), 0.0
    for start in _likely_starts(lines, sought):
        end = _window_end(lines, start, sought)
        window = _squeezed("".join(lines[start:end]))[:MAX_COMPARED]
        # A quotation may begin or end inside a line, but a whole-line likeness is the better sign.
        partial = fuzz.partial_ratio(target, window) - 10 if len(target) < min(len(window), MAX_LINE) else 0
        if (score := max(fuzz.ratio(target, window), partial)) > best_score:
            best, best_score = (start, end), score
    if best_score < MIN_SIMILARITY:
        return None
    found = lines[best[0] : best[1]]
    return Nearest(best[0] + 1, "\n".join(found)[:MAX_SHOWN], _difference(found, sought, best[0] + 1))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _likely_starts(lines: list[str], sought: list[str]) -> list[int]:
    """Each sought line votes for the start that would put it on a line like itself."""
    keys = [_squeezed(line[:MAX_LINE]) for line in lines]
    places = defaultdict(list)
    for number, key in enumerate(keys):
        places[key].append(number)
    votes: dict[int, float] = defaultdict(float)
    unseen = []
    for index, line in enumerate(sought):
        key = _squeezed(line[:MAX_LINE])
        for number in places.get(key, [])[:MAX_VOTES] if key else ():
            votes[max(number - index, 0)] += len(key)
        if key and key not in places:
            unseen.append((index, key))
    for index, key in sorted(unseen, key=lambda probe: -len(probe[1]))[:MAX_PROBES]:
        holders = [number for number, other in enumerate(keys) if key in other][:MAX_WINDOWS]
        similar = [(number, score) for _, score, number in process.extract(key, keys, scorer=fuzz.ratio)]
        for number, score in [*similar, *((number, 100) for number in holders)]:
            votes[max(number - index, 0)] += len(key) * score / 100
    return sorted(votes, key=lambda start: (-votes[start], start))[:MAX_WINDOWS]


def _window_end(lines: list[str], start: int, sought: list[str]) -> int:
    """As many filled lines as were sought: blank lines are often lost or added in a quotation."""
    left, end = sum(bool(line.strip()) for line in sought), start
    while left and end < len(lines):
        left -= bool(lines[end].strip())
        end += 1
    return end


def _plain(text: str) -> str:
    visible = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return unicodedata.normalize("NFKC", visible).translate(PLAIN_PUNCTUATION)


KINDS: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("white space at the end of a line", str.rstrip),
    ("indentation", str.strip),
    ("white space", _squeezed),
    ("look-alike or invisible characters", _plain),
    ("letter case", str.casefold),
    ("quotation marks", lambda line: line.replace("'", '"')),
)


def _difference(found: list[str], sought: list[str], first_line: int) -> str:
    filled = [(number, line) for number, line in enumerate(found, first_line) if line.strip()]
    pairs = zip(filled, (line for line in sought if line.strip()), strict=False)
    inner = range(first_line + 1, first_line + len(found) - 1)
    unequal = [
        (number, real, quoted)
        for (number, real), quoted in pairs
        if real != quoted and (number in inner or not _is_part(real, quoted, number == first_line, len(sought)))
    ]
    if not unequal:
        short = len(filled) < sum(bool(line.strip()) for line in sought)
        return "the file ends before your text does" if short else "it differs only by blank lines or line ends"
    number, real, quoted = unequal[0]
    if all(_only_tabs(real, quoted) for _, real, quoted in unequal):
        ours, theirs = ("a tab", "spaces") if real.count("\t") > quoted.count("\t") else ("spaces", "a tab")
        return f"it differs only by a tab: line {number} has {ours} where your text has {theirs}"
    contrast = f"line {number} has {_contrast(real, quoted)}"
    for kind, level in KINDS:
        if all(level(real) == level(quoted) for _, real, quoted in unequal):
            return f"it differs only by {kind}: {contrast}"
    return contrast + (f", and {len(unequal)} lines differ in all" if len(unequal) > 1 else "")


def _is_part(real: str, quoted: str, first: bool, count: int) -> bool:
    return quoted in real if count == 1 else real.endswith(quoted) if first else real.startswith(quoted)


def _only_tabs(real: str, quoted: str) -> bool:
    return real.split() == quoted.split() and real.count("\t") != quoted.count("\t")


def _contrast(real: str, quoted: str) -> str:
    start = max(Prefix.similarity(real, quoted) - 60, 0)
    shown, given = real[start : start + 160], quoted[start : start + 160]
    show = ascii if _plain(real) == _plain(quoted) else repr
    return f"{show(shown)} where your text has {show(given)}"
