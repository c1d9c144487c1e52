"""One line of code as HTML."""

from collections.abc import Iterator, Sequence

from patchdiff.syntax.highlight import Piece
from patchdiff.syntax.markup import MAX_SHOWN_CHARACTERS, remark, text_html

Span = tuple[int, int]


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
