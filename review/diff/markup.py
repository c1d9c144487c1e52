"""One line of code as HTML."""

import re
from html import escape

from patchdiff.syntax.highlight import Piece

MAX_SHOWN_CHARACTERS = 2000
# Control, zero-width and bidirectional characters can make code read differently from how it runs.
INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def line_html(pieces: list[Piece]) -> str:
    html, room = [], MAX_SHOWN_CHARACTERS
    for style, text in pieces:
        if room > 0:
            shown = INVISIBLE.sub(lambda c: f'<span class="invisible">U+{ord(c[0]):04X}</span>', escape(text[:room]))
            html.append(f'<span class="t-{style}">{shown}</span>' if style else shown)
        room -= len(text)
    if room < 0:
        html.append(remark(f"line shortened: {-room:,} more characters"))
    return "".join(html)


def remark(text: str) -> str:
    return f'<span class="remark">{text}</span>'
