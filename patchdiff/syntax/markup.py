"""Text from a repository as HTML."""

import re
from html import escape

MAX_SHOWN_CHARACTERS = 2000
# Control, blank, zero-width, bidirectional and tag characters can make code read differently from how it runs.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u180e\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3164"
    "\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)


def text_html(text: str) -> str:
    return INVISIBLE.sub(lambda found: f'<span class="invisible">U+{ord(found[0]):04X}</span>', escape(text))


def remark(text: str) -> str:
    return f'<span class="remark">{escape(text)}</span>'
