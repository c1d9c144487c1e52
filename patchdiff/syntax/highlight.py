"""Source text as lines of coloured pieces."""

import posixpath
from functools import cache, lru_cache
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Token, _TokenType

from patchdiff.credentials import redacted

# Beyond these a file is shown plain: it is generated or minified, and some lexers take minutes over it.
MAX_CHARACTERS = 600_000
MAX_LINE_CHARACTERS = 5000

STYLES = {
    Token.Comment: "comment",
    Token.Keyword: "keyword",
    Token.Operator.Word: "keyword",
    Token.Literal.String: "string",
    Token.Literal.Number: "constant",
    Token.Keyword.Constant: "constant",
    Token.Name.Builtin: "constant",
    Token.Name.Attribute: "constant",
    Token.Name.Function: "name",
    Token.Name.Class: "name",
    Token.Name.Decorator: "name",
    Token.Name.Tag: "name",
    Token.Generic.Heading: "name",
    Token.Generic.Subheading: "name",
}


class Piece(NamedTuple):
    # One of STYLES' values, or empty.
    style: str
    text: str


@cache
def _style(token: _TokenType | None) -> str:
    return "" if token is None else STYLES.get(token) or _style(token.parent)


@lru_cache(maxsize=1024)
def _lexer(name: str) -> Lexer | None:
    lexer = find_lexer_class_for_filename(name)
    return lexer() if lexer else None


@lru_cache(maxsize=128)
def highlight(path: str, text: str) -> list[list[Piece]]:
    """The pieces of each line of `text`, without line ends. Joined, they are the text again.

    Credentials are hidden here, since this is how every page shows source text.
    """
    text = redacted(text)
    plain = text.split("\n")
    lexer = _lexer(posixpath.basename(path))
    if lexer and len(text) <= MAX_CHARACTERS and max(map(len, plain)) <= MAX_LINE_CHARACTERS:
        lines: list[list[Piece]] = [[]]
        # `get_tokens` would rewrite line ends and drop leading blank lines.
        for _, token, value in lexer.get_tokens_unprocessed(text):
            for index, part in enumerate(value.split("\n")):
                if index:
                    lines.append([])
                _extend(lines[-1], _style(token), part)
        # A lexer that loses or invents text must not decide what a reviewer sees.
        if ["".join(piece.text for piece in line) for line in lines] == plain:
            return lines
    return [[Piece("", line)] for line in plain]


def _extend(line: list[Piece], style: str, text: str) -> None:
    if line and line[-1].style == style:
        line[-1] = Piece(style, line[-1].text + text)
    elif text:
        line.append(Piece(style, text))
