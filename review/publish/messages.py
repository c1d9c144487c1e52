"""The message of a published commit. Pure."""

import re
import textwrap

from markdown_it import MarkdownIt

# The body is set in, so that nothing an agent wrote is read as a trailer or as the end of the message.
MARGIN = "    "
WIDTH = 72
# Text that its writer has wrapped already would only become ragged.
WRAPPED_WIDTH = 80
LEAD = re.compile(r"[ >]*(?:(?:[-*+]|\d+[.)]) +)?")
TRAILER = re.compile(r"[A-Z]\w*(-\w+)+: ")
CODE_SPAN = re.compile(r"`[^`]+`")
_markdown = MarkdownIt("js-default")


def commit_message(title: str, requirement: str, trailers: list[tuple[str, object]]) -> str:
    body = "\n".join(f"{MARGIN}{line}".rstrip() for line in _with_prose_wrapped(requirement.strip().splitlines()))
    signed = "\n".join(f"{name}: {value}" for name, value in trailers)
    return "\n\n".join(filter(None, [" ".join(title.split()).lstrip("- ") or "Change", body, signed])) + "\n"


def _with_prose_wrapped(lines: list[str]) -> list[str]:
    paragraphs = [token.map for token in _markdown.parse("\n".join(lines)) if token.type == "paragraph_open"]
    prose = {number for span in paragraphs if span for number in range(*span)}
    return [part for number, line in enumerate(lines) for part in (_wrapped(line) if number in prose else [line])]


def _wrapped(line: str) -> list[str]:
    # Markdown takes code for prose where no blank line comes before it.
    is_code = line.startswith(("    ", "\t"))
    if len(line) <= WRAPPED_WIDTH or TRAILER.match(line) or (is_code and not _lead(line).strip()):
        return [line]
    # NUL, which no stored text has, holds a span of code together.
    parts = textwrap.wrap(
        CODE_SPAN.sub(lambda span: span[0].replace(" ", "\0"), line),
        WIDTH - len(MARGIN),
        subsequent_indent=re.sub(r"[^>]", " ", _lead(line)),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [part.replace("\0", " ") for part in parts]


def _lead(line: str) -> str:
    """Its indent, with the marks of a quotation or a list."""
    found = LEAD.match(line)
    return found[0] if found else ""
