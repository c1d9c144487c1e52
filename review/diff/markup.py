"""One line of code as HTML."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from patchdiff.syntax.highlight import Piece

MAX_SHOWN_CHARACTERS = 2000
# Control, blank, zero-width, bidirectional and tag characters can make code read differently from how it runs.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3164"
    "\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)

Span = tuple[int, int]


def text_html(text: str) -> str:
    return INVISIBLE.sub(lambda found: f'<span class="invisible">U+{ord(found[0]):04X}</span>', escape(text))


def line_html(pieces: list[Piece], marked: Sequence[Span] = ()) -> str:
    html, position = [], 0
    for style, text in pieces:
        if position < MAX_SHOWN_CHARACTERS:
            shown = "".join(_marked(text[: MAX_SHOWN_CHARACTERS - position], position, marked))
            html.append(f'<span class="t-{style}">{shown}</span>' if style else shown)
        position += len(text)
    if position > MAX_SHOWN_CHARACTERS:
        html.append(remark(f"line shortened: {position - MAX_SHOWN_CHARACTERS:,} more characters"))
    return "".join(html)


def _marked(text: str, offset: int, marked: Sequence[Span]) -> Iterator[str]:
    done = 0
    for start, end in marked:
        start, end = max(start - offset, 0), min(end - offset, len(text))
        if start < end:
            yield f"{text_html(text[done:start])}<mark>{text_html(text[start:end])}</mark>"
            done = end
    yield text_html(text[done:])


def remark(text: str) -> str:
    return f'<span class="remark">{escape(text)}</span>'
