"""The commands in a reply that has no tool calls: a patch, and JSON objects before it."""

import json
import re
from typing import Any, NamedTuple

from patchdiff.client.loop.replies import Call

THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
# The server's reader finds the patch among the prose. This only tells whether there is one, and where.
PATCH = re.compile(r"^[ \t]*(diff --git |--- \S.*\n[ \t]*\+\+\+ |\*\*\* Begin Patch|[<-]{5,9} ?SEARCH|@@ -\d)", re.M)
OBJECT = re.compile(r"(?:^[ \t]*|<tool_call>\s*|\[TOOL_CALLS\]\s*)(?=\[?\s*\{\s*\")", re.MULTILINE)
MAX_SUMMARY = 600


class Prose(NamedTuple):
    calls: list[Call]
    patch: str
    summary: str


def read_prose(text: str) -> Prose:
    text = THINKING.sub("", text)
    opening = PATCH.search(text)
    # A file's content may look like a command, so none is taken from the patch or after it.
    before = text[: opening.start()] if opening else text
    calls: list[Call] = []
    words, position = "", 0
    for found in OBJECT.finditer(before):
        if found.end() < position:
            continue
        try:
            value, end = json.JSONDecoder(strict=False).raw_decode(before, found.end())
        except (ValueError, RecursionError):
            continue
        calls += filter(None, map(_call, value if isinstance(value, list) else [value]))
        words, position = words + before[position : found.start()], end
    lines = (words + before[position:]).splitlines()
    # Fences, tags and the file name above a block have no space in them.
    summary = "\n".join(line for line in lines if " " in line.strip()) if opening or calls else before.strip()
    patch = (text if text.endswith("\n") else f"{text}\n") if opening else ""
    return Prose(calls, patch, summary[:MAX_SUMMARY] if opening else summary)


def _call(value: Any) -> Call | None:
    if not isinstance(value, dict):
        return None
    if "capabilities" in value:
        return Call("", "plan", value)
    name = value.get("name") or value.get("command") or value.get("tool")
    arguments = next((value[key] for key in ("arguments", "parameters", "input") if key in value), None)
    return Call("", name, arguments) if isinstance(name, str) and isinstance(arguments, dict) else None
