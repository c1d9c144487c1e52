"""Markdown from people and agents as HTML: no raw HTML, no images, and suggestions as diffs."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from patchdiff.edits.text import bare_lines
from patchdiff.syntax.highlight import Piece, highlight
from patchdiff.syntax.markup import text_html
from review.diff.markup import line_html
from review.diff.words import changed_words

SUGGESTION = "suggestion"


def _lines(fence: Token) -> list[str]:
    return bare_lines(fence.content)


def _is_suggestion(token: Token) -> bool:
    # One inside a quotation is someone else's.
    return token.type == "fence" and token.info.strip() == SUGGESTION and token.level == 0


def _fence(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    fence, old = tokens[index], env["quote"]
    new = _lines(fence)
    if not (_is_suggestion(fence) and old):
        return "<pre><code>" + "\n".join(map(text_html, new)) + "</code></pre>"
    words = [changed_words(*pair) for pair in zip(old, new, strict=True)] if len(old) == len(new) else []
    html = ['<div class="suggestion"><p>Suggested edit</p>']
    for side, (kind, lines) in enumerate((("removed", old), ("added", new))):
        pieces: list[list[Piece]] = highlight(env["path"], "\n".join(lines) + "\n")[:-1] if lines else []
        for number, line in enumerate(pieces):
            html.append(f'<div class="line {kind}">{line_html(line, words[number][side] if words else ())}</div>')
    return "".join(html) + "</div>"


def _text(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    html = text_html(tokens[index].content)
    return f"<code>{html}</code>" if tokens[index].type == "code_inline" else html


def _opening(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    token = tokens[index]
    # The content security policy forbids the inline style that aligns a column.
    token.attrs.pop("style", None)
    if token.tag == "a":
        token.attrs["rel"] = "nofollow noopener noreferrer"
    return str(renderer.renderToken(tokens, index, options, env))


# Without the image rule, an image is written as a link to it.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
_markdown.add_render_rule("fence", _fence)
for _name in ("text", "code_inline"):
    _markdown.add_render_rule(_name, _text)
for _name in ("link_open", "th_open", "td_open"):
    _markdown.add_render_rule(_name, _opening)


def markdown_html(text: str, path: str = "", quote: Sequence[str] = ()) -> str:
    """`quote` holds the lines that a suggestion would replace."""
    return str(_markdown.render(text, {"path": path, "quote": quote}))


def suggestions_in(text: str) -> list[list[str]]:
    """The lines of each suggestion, read by the parser that shows it, so that what is applied is what was seen."""
    return [_lines(token) for token in _markdown.parse(text) if _is_suggestion(token)] if SUGGESTION in text else []


def suggestion_block(lines: Sequence[str]) -> str:
    fence = "```"
    while any(fence in line for line in lines):
        fence += "`"
    return "\n".join([fence + SUGGESTION, *lines, fence])
