"""Frames, and expected and actual values, from the text of a failure."""

import re
from collections.abc import Callable

from review.verify.results import COLOURS, Frame

MAX_TEXT, MAX_LINE = 50_000, 1000
# Python lists the outermost frame first; JavaScript and Go list it last.
OUTERMOST_FIRST = re.compile(r'^\s*File "(?P<a>[^"\n]+)", line (?P<b>\d{1,9})|^(?P<c>\S+\.py):(?P<d>\d{1,9}): ', re.M)
INNERMOST_FIRST = re.compile(
    r"^[ \t]*(?:at (?:(?P<function>[^(\n]+) \()?|\u276f (?:\S+ )?)?(?:file://)?(?P<path>\S[^:\n]*\.\w+):(?P<line>\d{1,9})",
    re.M,
)
COMPARISONS = [
    re.compile(pattern, re.M)
    for pattern in (
        r"^\s*[Ee]xpected[ \w]*: (?P<expected>.*)\n\s*(?:Received|actual)[ \w]*: (?P<actual>.*)",
        r"expected: ?<(?P<expected>.*)> but was: ?<(?P<actual>.*)>",
        r"expected (?P<actual>.+?) to (?:be|(?:deeply |strictly )?equal) (?P<expected>.+?)(?: //.*)?$",
        r"(?:\b[Gg]ot:?| =) (?P<actual>.+?)[,;]? (?:but )?(?:want(?:ed)?|expected):? (?P<expected>.+)",
        r"\b(?:[Ww]ant(?:ed)?|[Ee]xpected):? (?P<expected>.+?)[,;]? (?:but )?got:? (?P<actual>.+)",
        r"^(?:AssertionError: )?assert (?P<actual>.+?) == (?P<expected>.+)",
    )
]


def _bounded(text: str) -> str:
    return "\n".join(line[:MAX_LINE] for line in COLOURS.sub("", text[:MAX_TEXT]).split("\n"))


def frames_in(text: str, path_of: Callable[[str], str]) -> list[Frame]:
    text = _bounded(text)
    frames = [Frame(path_of(m["a"] or m["c"]), int(m["b"] or m["d"])) for m in OUTERMOST_FIRST.finditer(text)]
    frames = frames or [
        Frame(path_of(m["path"]), int(m["line"]), m["function"] or "")
        for m in reversed(list(INNERMOST_FIRST.finditer(text)))
    ]
    return [frame for frame in frames if frame.path]


def compared_values(text: str) -> tuple[str | None, str | None]:
    """Expected and actual, where the message is in one of the usual forms."""
    text = _bounded(text[:4000])
    found = next((found for pattern in COMPARISONS if (found := pattern.search(text))), None)
    return (found["expected"].strip(), found["actual"].strip()) if found else (None, None)
