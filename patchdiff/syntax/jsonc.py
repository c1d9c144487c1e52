"""JSON with comments and trailing commas, as the TypeScript compiler and many editors read it."""

import re

STRING = r'("(?:[^"\\\n]|\\.)*")'
COMMENT = re.compile(STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
LAST_COMMA = re.compile(STRING + r"|,(?=\s*[\]}])")


def plain_json(text: str) -> str:
    """Without either. Every line keeps its number."""
    for extra in (COMMENT, LAST_COMMA):
        text = extra.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return text
