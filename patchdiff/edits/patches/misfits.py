"""The refusals for a hunk or block that fits nowhere, or in several places."""

from patchdiff.edits.nearest import nearest
from patchdiff.errors import Refusal

MAX_CANDIDATES = 20


def _text(lines: list[bytes]) -> str:
    return b"".join(lines).decode(errors="replace")


def absent(part: str, patch_line: int, path: str, lines: list[bytes], old: list[bytes], remark: str = "") -> Refusal:
    """`part` is "hunk" or "block", and `old` the lines that it expects among `lines`."""
    text, wanted = _text(lines), _text(old)
    near = nearest(text, wanted)
    if not remark and wanted.strip() and (offset := text.find(wanted.removesuffix("\n"))) >= 0:
        line = text.count("\n", 0, offset) + 1
        remark = f"Its text stands at line {line}, but not as whole lines: quote each line from start to end."
    remark = remark or (near.sentence() if near else "Nothing in the file resembles it.")
    return Refusal(
        "match_absent",
        f"The {part} at line {patch_line} of the patch does not match {path}. {remark}",
        f"Read {path} again, copy its lines exactly, with their white space, and send the whole patch again.",
        path=path,
        patch_line=patch_line,
        nearest=near.as_json() if near else None,
    )


def ambiguous(part: str, patch_line: int, path: str, lines: list[bytes], places: list[int], length: int) -> Refusal:
    """Each candidate has a header that selects it, and the lines around it for more context."""
    shown = places[:MAX_CANDIDATES]
    candidates = [
        {
            "line": place + 1,
            "before": _text(lines[max(place - 2, 0) : place])[-400:],
            "after": _text(lines[place + length : place + length + 2])[:400],
        }
        | ({"header": f"@@ -{place + bool(length)},{length} @@"} if part == "hunk" else {})
        for place in shown
    ]
    numbers = ", ".join(str(place + 1) for place in shown) + (" and more" if len(places) > len(shown) else "")
    choose = "Begin the hunk with the `header` of the candidate you mean, or add" if part == "hunk" else "Add"
    return Refusal(
        "match_ambiguous",
        f"The {part} at line {patch_line} of the patch fits {path} at lines {numbers}.",
        f"{choose} the lines `before` or `after` that place as context, and send the whole patch again.",
        path=path,
        patch_line=patch_line,
        candidates=candidates,
    )
