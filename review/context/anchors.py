"""What a requirement names exactly, and which kind of task it is. Pure."""

import re
from typing import Literal, NamedTuple

from review.context.words import terms_of

MAX_ANCHORS = 40
MAX_TERMS = 80
MAX_POINTS = 4
POINT_END = re.compile(r"\n(?=[ \t]{0,8}(?:\n|[-*] |\d+[.)] ))|(?<=[.!?) ])\n(?=[A-Z`])")
# Links, issue numbers and thanks say nothing of the code.
NOISE = re.compile(r"https?://\S+|:(?:issue|pr|pull|user|ticket|cve|gh\w*):`[^`\n]*`|(?<!\w)#\d+|:\w+:(?=`)")
FRAME = re.compile(r'File "([^"\n]+)", line (\d+)')
QUOTED = re.compile(
    r"`{1,3}([^`\n]{2,200})`{1,3}|\"([^\"\n]{2,200})\"|(?<!\w)'([^'\n]{2,200})'(?!\w)|“([^”\n]{2,200})”"
)
MESSAGE = re.compile(r"(?:Error|Exception|Warning|panic|error): ([^\n]{8,200})")
TOKEN = re.compile(r"(?:--)?[\w./][\w./\\-]*(?:::?\w[\w.]*)*\(?")
NAME = re.compile(r"[^\W\d]\w*(?:(?:\.|::)[^\W\d]\w*)*")
CODE_LIKE = re.compile(r"_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|\w\w(?:\.|::)\w\w")
PATH = re.compile(r"([\w./-]*(?:/[\w.-]+|\w\.[a-z]\w{0,4}))(?::(\d{1,7})(?::\d+)?|::?([\w.:]+))?")
# Words of the trade that any requirement may have.
COMMONPLACE = frozenset(
    terms_of(
        """fix bug issue regression thanks report cause introduce previously properly correctly incorrectly avoid ensure
        make allow support use add change handle instead certain case work please need want implement"""
    )
)
KINDS = {
    "test": re.compile(r"^\W*(add|write|extend)\b[^.\n]{0,30}\btests?\b", re.IGNORECASE),
    "fix": re.compile(r"^\W*(fix|bug|correct|repair)", re.IGNORECASE),
    "interface": re.compile(r"^\W*rename|\bchange.{0,40}\bsignature|\b(every|all) call(er|\W?site)", re.IGNORECASE),
    "refactor": re.compile(r"\b(refactor\w*|simplify|clean up|restructure)\b|^\W*(extract|split|move)", re.IGNORECASE),
    "feature": re.compile(r"^\W*(add|implement|introduce|support|create|new)\b", re.IGNORECASE),
}


class Anchor(NamedTuple):
    # A "text" is a key, an option or a message. A "path" may turn out to be a dotted name or a route.
    kind: Literal["name", "path", "text"]
    text: str
    # What follows a path: a line, or a name in that file.
    line: int = 0
    name: str = ""


def kind_of_task(requirement: str) -> str:
    return next((kind for kind, pattern in KINDS.items() if pattern.search(requirement)), "fix")


def anchors_in(requirement: str) -> list[Anchor]:
    text = NOISE.sub(" ", requirement)
    found = [Anchor("path", path.replace("\\", "/"), int(line[:7])) for path, line in FRAME.findall(text)]
    text = FRAME.sub(" ", text)
    found += [Anchor("text", message.strip(" .`\"'")) for message in MESSAGE.findall(text)]
    for quote in QUOTED.finditer(text):
        inner = quote[quote.lastindex or 0].strip("~!. ")
        is_code = quote[0].startswith("`")
        if is_code and (called := NAME.fullmatch(inner.partition("(")[0])):
            found.append(Anchor("name", called[0]))
        else:
            found.append(Anchor("text", inner))
    for token in TOKEN.findall(text):
        word = token.rstrip("(.-").replace("\\", "/")
        if len(word) > 300:
            continue
        if path := PATH.fullmatch(word):
            found.append(Anchor("path", path[1], int(path[2] or 0), (path[3] or "").replace("::", ".")))
        if word.startswith(("--", "/")):
            found.append(Anchor("text", word))
        elif NAME.fullmatch(name := word.lstrip(".")) and (token.endswith("(") or CODE_LIKE.search(name)):
            found.append(Anchor("name", name))
    return [anchor for anchor in dict.fromkeys(found) if len(anchor.text) > 1][:MAX_ANCHORS]


def points_in(requirement: str) -> list[str]:
    """Its separate items or paragraphs, if it has a few. Each may concern other code."""
    points = [point for point in POINT_END.split(NOISE.sub(" ", requirement)) if len(terms_of(point)) >= 3]
    return points if 1 < len(points) <= MAX_POINTS else []


def weighted_terms(requirement: str, anchors: list[Anchor]) -> dict[str, float]:
    """For the text search. What is written as code counts for more than prose."""
    exact = terms_of(" ".join(anchor.text for anchor in anchors if anchor.kind != "path"))
    weights = {
        term: (1.5 if term in exact else 0.25 if term in COMMONPLACE else 1.0) * min(count, 3) ** 0.3
        for term, count in terms_of(NOISE.sub(" ", requirement)).items()
    }
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:MAX_TERMS])
