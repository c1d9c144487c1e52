"""Comments that stand in for code which their writer left out, such as `# ... rest of the file unchanged ...`."""

import re
from collections import Counter
from typing import NamedTuple

from patchdiff.syntax.grammars import COMMENTS, ParseTimeout, format_of, nodes_of, parse
from patchdiff.syntax.markdown import html_comments

DOTS = r"(?:\.{3,}|\u2026)"
CODE = (
    r"(?:code|file|class(?:es)?|functions?|methods?|implementations?|logic|imports|tests?|test cases|content"
    r"|module|body|components?|config(?:uration)?|settings|fields|properties|routes|handlers|definitions|members"
    r"|script|stuff|lines|helpers|endpoints|dependencies|keys|jobs|steps|cases|styles|props|options|sections?)"
)
OTHER = r"(?:rest of|remainder of|remaining|existing|previous|original|other|unchanged)"
SUBJECT = (
    rf"(?:(?:all|the|your) )*(?:{OTHER} (?:[\w.()`'-]+ ){{0,3}}?{CODE}(?:(?:,| and|, and) {CODE})*"
    r"|rest|everything else)"
)
SAME = r"(?:unchanged|unmodified|untouched|the same|same|as is|as-is|as before|as they (?:are|were)|as it (?:is|was))"
LEFT_OUT = (
    rf"(?:(?:(?:remains?|stays?|is|are|kept|left) )?(?:exactly )?{SAME}(?: as before)?|(?:(?:go|goes|continues?) )?here"
    r"|(?:(?:is|are) )?(?:omitted|elided|truncated|not shown)(?: for brevity)?)"
)
# Each pattern must cover a whole line of a comment: prose that merely holds these words is no placeholder.
ALWAYS = re.compile(
    rf"{SUBJECT},? {LEFT_OUT}"
    rf"|(?:{CODE} )?(?:omitted|elided|truncated) for brevity"
    rf"|(?:keep|insert|paste) {SUBJECT} {LEFT_OUT}"
    rf"|keep (?:the |all )?existing (?:code|implementation)"
    rf"|(?:the )?rest of (?:the |your |this )?(?:code|file|class|function|method|implementation|component)"
    rf"|(?:your )?(?:existing|unchanged) code"
    rf"|(?:code|implementation|body) (?:remains |stays )?(?:unchanged|the same|(?:same )?as before)"
)
WITH_DOTS = re.compile(
    rf"(?:keep )?{SUBJECT}(?: (?:above|below))?|(?:[\w.()`]+,? ){{1,4}}(?:remains? |stays? )?(?:unchanged|omitted)"
    rf"|{SAME}|same as before|no changes(?: here)?|more (?:code|methods|functions)(?: here)?"
)
# Only a file with one of these words in a new line is parsed at all.
HINT = re.compile(
    rf"{DOTS}|\b(?:{OTHER}|rest|same|omitted|elided|truncated|everything else|as before)\b", re.IGNORECASE
)
MARKS = "#/*!<>-=~[](){}.:\u2026 \t"
MAX_LINE = 200


class Placeholder(NamedTuple):
    line: int
    comment: str


def added_placeholders(path: str, before: str, after: str) -> list[Placeholder]:
    """Placeholder comments of `after` that `before` did not have. Raises `ParseTimeout`."""
    language = format_of(path)
    if language is None:
        return []
    lines, old_lines = after.split("\n"), before.split("\n")
    suspects = {
        line.strip()
        for line in Counter(lines) - Counter(old_lines)
        if len(line) <= MAX_LINE and HINT.search(line) and any(map(_is_placeholder, _endings(line)))
    }
    if not suspects:
        return []
    known = Counter(line.strip() for line in old_lines)
    added = []
    for found in _comment_lines(language, after):
        line = lines[found.line - 1].strip()
        if line in suspects and _is_placeholder(found.comment):
            known[line] -= 1
            if known[line] < 0:
                added.append(found)
    return added


def _endings(line: str) -> list[str]:
    """Every end of the line that could be a comment."""
    return [line, *(line[mark.start() :].partition("*/")[0] for mark in re.finditer(r"#|//|/\*", line))]


def _is_placeholder(comment: str) -> bool:
    words = " ".join(comment.strip(MARKS).lower().split())
    words = re.sub(r" \((?=[\w ]+$)", " ", words)
    dotted = re.search(DOTS, comment)
    return bool(ALWAYS.fullmatch(words) or (dotted and WITH_DOTS.fullmatch(words)))


def _comment_lines(language: str, text: str) -> list[Placeholder]:
    """The lines of comments that could be placeholders. A line amid other comment lines is prose or an example."""
    if language == "markdown":
        return [Placeholder(line, comment) for line, comment in html_comments(text)]
    tree = parse(language, text.encode(errors="replace"))
    if tree is None:
        raise ParseTimeout
    worded = {}
    for node in nodes_of(language, tree.root_node, COMMENTS):
        comment = (node.text or b"").decode(errors="replace")
        for line, part in enumerate(comment.split("\n"), node.start_point.row + 1):
            if part.strip(MARKS):
                worded[line] = part.strip()
    return [
        Placeholder(line, part)
        for line, part in worded.items()
        if _stands_out(part, line - 1 in worded, line + 1 in worded)
    ]


def _stands_out(comment: str, comment_above: bool, comment_below: bool) -> bool:
    if not comment_above and not comment_below:
        return True
    # Beside another comment it needs its dots, and must not be indented within the comment as examples are.
    return not (comment_above and comment_below) and bool(re.match(rf"(?:#|//|/\*) ?{DOTS}", comment))
