"""Symbol operations, each lowered to splices of the file's text."""

import re
from collections.abc import Callable

from patchdiff.edits.match import absent, choose, occurrences
from patchdiff.edits.operations import Operation
from patchdiff.edits.selectors import USE_MATCH, Outline, ends_line, extent, starts_line
from patchdiff.edits.text import Splice, to_lf
from patchdiff.errors import Malformed, Refusal
from patchdiff.syntax.scopes.model import FUNCTIONS, Body, Scope, line_end, line_start

STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"""
JSON_MEMBER = re.compile(r'\s*"(?:[^"\\]|\\.)*"\s*:')
BLOCK_SCALAR = re.compile(r"[ \t]*(?:[&!]\S*[ \t]+)*[|>][-+\d]{0,2}[ \t]*(?:#.*)?$", re.MULTILINE)
HASH_COMMENTS = ("python", "ruby", "yaml", "toml")
# Lines that may stand as far left as the definition that holds them.
OUTDENTED = re.compile(
    r"\s*(?:$|[#/*{()>\]:]|(?:public|private|protected|case|default|where|rescue|ensure|else)\b|[\w ]+:\s*$)"
)


def locate_symbol_edit(text: str, operation: Operation) -> list[Splice]:
    outline = Outline(operation.path, text)
    scope = outline.select(operation.symbol, operation.kind)
    start, end = extent(text, scope)
    if (expected := to_lf(operation.expect_contains)) not in text[start:end]:
        message = f"`{scope.symbol}` does not hold the text of `expect_contains`."
        above = outline.line(start) - 1
        raise absent("expect_contains_mismatch", message, text[start:end], expected, above, path=operation.path)
    if operation.op != "insert_before_symbol":
        require_clear_end(outline, scope)
    return LOWERINGS[operation.op](outline, scope, operation)


def require_clear_end(outline: Outline, scope: Scope) -> None:
    """Around a syntax error a parser guesses. Its guess counts only where the indentation agrees."""
    if not scope.damaged:
        return
    text = outline.text
    depth = len(_indentation(text, scope.head))
    inside = text[scope.body.start if scope.body else scope.name_at : scope.end].split("\n")[1:]
    following = re.compile(r"\n([ \t]*)[^\s#/]").search(text, scope.tail)
    runs_on = scope.kind != "namespace" and any(
        len(_indentation(line, 0)) <= depth and not OUTDENTED.match(line) for line in inside[:-1]
    )
    stops_short = ends_line(text, scope.tail) and following and len(following[1]) > depth
    unclosed = scope.body and scope.body.style == "enclosed" and scope.body.end >= scope.end
    wrong_closer = inside and len(_indentation(inside[-1], 0)) < depth
    if runs_on or stops_short or unclosed or wrong_closer:
        message = f"The parser cannot read all of `{scope.symbol}` in {outline.path}, so its end is uncertain."
        raise Refusal("symbol_unreadable", message, USE_MATCH, path=outline.path, line=outline.line(scope.name_at))


def _indentation(text: str, offset: int) -> str:
    line = text[line_start(text, offset) : line_end(text, offset)]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _new_text(operation: Operation) -> str:
    """Without its last line end, which the file already has or lacks."""
    return to_lf(operation.text or "").removesuffix("\n")


def _put(text: str, start: int, end: int, new: str) -> Splice:
    """`new` brings its own indentation, unless other code precedes it on the line."""
    return Splice(line_start(text, start), end, new) if starts_line(text, start) else Splice(start, end, new.lstrip())


def _split_ending(new: str, language: str) -> tuple[str, str, str]:
    """`new` as its code, a last comma or semicolon, and the remark on its last line."""
    marker = r"(?<!\S)#" if language in HASH_COMMENTS else r"//|/\*(?=(?:(?!\*/).)*\*/\s*$)"
    last = line_start(new, len(new.rstrip()))
    remarks = (found for found in re.compile(f"{STRING}|({marker})").finditer(new, last) if found[1])
    cut = next((found.start() for found in remarks), len(new))
    code = new[:cut].rstrip()
    mark = code[-1] if code.endswith((",", ";")) else ""
    return code.removesuffix(mark), mark, new[len(code) :]


def _without_implied(new: str, scope: Scope) -> str:
    if not scope.implied:
        return new
    return re.sub(rf"\A((?:\s*//.*\n)*\s*){scope.implied}\s+(?!\()", r"\1", new)


def _replace_symbol(outline: Outline, scope: Scope, operation: Operation) -> list[Splice]:
    text, new = outline.text, _without_implied(_new_text(operation), scope)
    if not new.strip():
        raise Malformed("operation_malformed", "`text` is empty.", "Send the new text, or use `delete_symbol`.")
    if outline.language == "yaml" and scope.kind == "key" and not starts_line(text, scope.lead):
        # The first key of a list's member, sent as its whole line: the dash is there already.
        new = re.sub(r"\A\s*(?:- +)+", "", new)
    end, tail = scope.end, text[scope.end : scope.tail]
    if tail and new.rstrip(" \t").endswith(tail):
        new = new.rstrip(" \t").removesuffix(tail)
    elif ends_line(text, end) and (blanks := text[end : line_end(text, end)]):
        new = new.removesuffix(blanks)
    elif tail or scope.listed:
        code, mark, remark = _split_ending(new, outline.language)
        own_mark = tail.strip()[:1] if tail.strip().startswith((",", ";")) else ""
        own_remark = tail.partition(own_mark)[2] if own_mark else tail
        mark = own_mark or ("" if scope.listed else mark)
        new, end = code + mark + (remark if remark.strip() else own_remark), scope.tail
    whole = _put(text, scope.lead, end, new)
    return [_with_kept_parts(outline, scope, whole) if scope.lead < scope.core else whole]


def _with_kept_parts(outline: Outline, old: Scope, whole: Splice) -> Splice:
    """Comments, decorators and `export` each stay, unless the new definition brings its own."""
    text = outline.text
    trial = text[: whole.start] + whole.text + text[whole.end :]
    limit = whole.start + len(whole.text)
    inside = [scope for scope in Outline(outline.path, trial).scopes if whole.start <= scope.core < limit]
    outermost = [scope for scope in inside if len(scope.names) <= len(inside[0].names)]
    new = next((scope for scope in outermost if scope.names[-1] == old.names[-1]), outermost[0] if inside else None)
    if new is None:
        # The new text is no readable definition: it replaces from the first part that it begins like.
        parts = (at for at in (old.lead, old.start, old.head) if whole.text.lstrip()[:2] == text[at : at + 2])
        decorated = old.start < old.head and whole.text.lstrip()[:1] == text[old.start] == "@"
        return _put(text, next(parts, old.start if decorated else old.head), whole.end, whole.text)
    old_marks = (old.lead, old.start, old.head, old.core)
    new_marks = [max(mark, whole.start) for mark in (new.lead, new.start, new.head, new.core)]
    for part in (2, 1, 0):
        (first, last), at = old_marks[part : part + 2], new_marks[part]
        if first == last or at < new_marks[part + 1]:
            continue
        kept = text[first:last]
        if starts_line(text, last) and starts_line(text, first) and starts_line(trial, at):
            at, kept = line_start(trial, at), text[line_start(text, first) : line_start(text, last)]
            new_marks = [min(mark, at) for mark in new_marks]
        trial, limit = trial[:at] + kept + trial[at:], limit + len(kept)
    return Splice(whole.start, whole.end, trial[whole.start : limit])


def _replace_body(outline: Outline, scope: Scope, operation: Operation) -> list[Splice]:
    text, body, new = outline.text, scope.body, _new_text(operation)
    if body is None:
        message = f"The {scope.kind} `{scope.symbol}` has no body."
        raise Refusal("symbol_has_no_body", message, "Use `replace_symbol` instead.", path=outline.path)
    if outline.language == "json" and text[body.start] == "{" and JSON_MEMBER.match(new):
        body, new = Body(body.start + 1, body.end - 1, "enclosed"), new.rstrip().removesuffix(",")
    if body.style == "value":
        return [_value_body(outline, scope, body, new)]
    if body.style == "enclosed":
        return [_enclosed_body(outline, scope, body, new)]
    return [_body_in_lines(outline, scope, body, new)]


def _value_body(outline: Outline, scope: Scope, body: Body, new: str) -> Splice:
    code, mark, remark = _split_ending(new.strip(), outline.language)
    doubled = scope.listed or outline.text[body.end :].lstrip(" \t").startswith(mark)
    splice = Splice(body.start, body.end, code if doubled and not remark else new.strip())
    if scope.kind in FUNCTIONS and not _is_one_expression(outline, scope, splice, code):
        return _block_for_expression(outline, scope, body, new)
    return splice


def _is_one_expression(outline: Outline, scope: Scope, splice: Splice, code: str) -> bool:
    """Of several statements in an expression's place, all but the first would fall out of the function."""
    if not code or code.startswith("{") or re.match(r"return\b", code):
        return False
    trial = Outline(outline.path, outline.text[: splice.start] + splice.text + outline.text[splice.end :])
    found = next((other for other in trial.scopes if other.name_at == scope.name_at), None)
    return bool(found and found.body and not found.damaged and found.body.end >= splice.start + len(code))


def _block_for_expression(outline: Outline, scope: Scope, body: Body, new: str) -> Splice:
    text, indentation = outline.text, _indentation(outline.text, scope.head)
    header, end = text[: body.start].rstrip(), body.end
    # Only JavaScript's arrow stays in front of a block.
    if outline.language in ("csharp", "kotlin", "ruby"):
        header, end = header.removesuffix("=>").removesuffix("=").rstrip(), scope.end
    if outline.language == "ruby":
        return Splice(len(header), end, f"\n{new}\n{indentation}end")
    is_braced = new.lstrip().startswith("{") and new.rstrip().endswith("}")
    return Splice(len(header), end, f" {new.strip()}" if is_braced else f" {{\n{new}\n{indentation}}}")


def _header_end(outline: Outline, body: Body) -> int | None:
    """The end of the line that opens the body, if no more than a comment follows the opener."""
    end = line_end(outline.text, body.start)
    code, _, _ = _split_ending(outline.text[body.start : end], outline.language)
    return None if code.strip() or end > body.end else end


def _enclosed_body(outline: Outline, scope: Scope, body: Body, new: str) -> Splice:
    text = outline.text
    indentation, bare = _indentation(text, scope.head), new.strip()
    braced = text[body.start - 1] == "{" and bare.startswith("{") and bare.endswith("}")
    if braced and len(_indentation(new, 0)) <= len(indentation):
        return Splice(body.start - 1, body.end + 1, bare)
    old = text[body.start : body.end]
    if old.strip() and "\n" not in old + new and new == bare and not _split_ending(new, outline.language)[2]:
        start = body.start + len(old) - len(old.lstrip("; \t"))
        return Splice(
            start, max(body.start + len(old.rstrip("; \t" if outline.language == "ruby" else None)), start), new
        )
    start, lines = _header_end(outline, body) or body.start, f"\n{new}\n" if new else "\n"
    if starts_line(text, body.end):
        return Splice(start, line_start(text, body.end), lines)
    return Splice(start, body.end, lines + indentation)


def _body_in_lines(outline: Outline, scope: Scope, body: Body, new: str) -> Splice:
    text, start = outline.text, _header_end(outline, body)
    if outline.language == "yaml":
        header = BLOCK_SCALAR.match(text, body.start)
        if header and new.startswith(" ") and not BLOCK_SCALAR.match(new):
            # Without its `|`, a script's lines would fold into one.
            return Splice(header.end(), body.end, f"\n{new}")
        inline = not new.startswith((" ", "- ", "\n")) or (scope.kind == "item" and start is None)
    else:
        inline = outline.language == "python" and start is None and "\n" not in new and new == new.lstrip()
    if inline:
        return Splice(body.start, body.end, f" {new.lstrip()}" if new else "")
    if start is None and scope.end < scope.tail:
        return Splice(body.start, scope.tail, f"{text[scope.end : scope.tail]}\n{new}")
    start = body.start if start is None else start
    if outline.language == "markdown" and new.strip() and not new.startswith("\n"):
        # The blank line under a heading belongs to the heading.
        start += text.startswith("\n\n", start) and start < body.end
    return Splice(start, body.end, f"\n{new}" if new else "")


def _as_member(outline: Outline, scope: Scope, operation: Operation, comma: bool) -> str:
    new = _without_implied(_new_text(operation), scope)
    if not scope.listed:
        return new
    code, _, remark = _split_ending(new, outline.language)
    return code + "," * comma + remark


def _insert_before(outline: Outline, scope: Scope, operation: Operation) -> list[Splice]:
    text, new = outline.text, _as_member(outline, scope, operation, comma=True)
    if starts_line(text, scope.lead):
        at = line_start(text, scope.lead)
        return [Splice(at, at, f"{new}\n")]
    gap = " " if scope.listed else "\n" + " " * (scope.lead - line_start(text, scope.lead))
    return [Splice(scope.lead, scope.lead, new.strip() + gap)]


def _insert_after(outline: Outline, scope: Scope, operation: Operation) -> list[Splice]:
    text = outline.text
    comma_ends_line = scope.comma_after is not None and scope.comma_after < scope.tail
    new = _as_member(outline, scope, operation, comma=comma_ends_line and ends_line(text, scope.tail))
    if ends_line(text, scope.tail):
        comma = [Splice(scope.end, scope.end, ",")] if scope.listed and not comma_ends_line else []
        return [*comma, _after_line(text, scope.tail, new)]
    if scope.listed:
        return [Splice(scope.end, scope.end, f",\n{new}" if starts_line(text, scope.lead) else f", {new.strip()}")]
    return [Splice(scope.tail, scope.tail, f"\n{new}\n")]


def _after_line(text: str, offset: int, new: str) -> Splice:
    end = line_end(text, offset)
    return Splice(end + 1, end + 1, f"{new}\n") if end < len(text) else Splice(end, end, f"\n{new}")


def _delete_symbol(outline: Outline, scope: Scope, _operation: Operation) -> list[Splice]:
    text = outline.text
    if scope.filler:
        return [Splice(scope.lead, scope.tail, scope.filler)]
    # A comma goes with the member: its own, or the one before it if it is the last.
    comma = scope.comma_before if scope.comma_after is None else scope.comma_after
    if starts_line(text, scope.lead) and ends_line(text, scope.tail):
        start, end = _with_one_gap(text, *extent(text, scope))
    elif comma is not None and comma < scope.lead and not text[comma + 1 : scope.lead].strip():
        start, end = comma, scope.tail
    elif ends_line(text, scope.tail) and not _next_key_moves_up(outline, scope):
        start, end = len(text[: scope.lead].rstrip(" \t")), scope.tail
    else:
        start, end = scope.lead, len(text) - len(text[scope.tail :].lstrip())
    apart = [] if comma is None or start <= comma < end else [Splice(comma, comma + 1, "")]
    return [Splice(start, end, ""), *apart]


def _next_key_moves_up(outline: Outline, scope: Scope) -> bool:
    """In YAML's `- first: 1`, the second key takes the place after the dash."""
    column = scope.lead - line_start(outline.text, scope.lead)
    return outline.language == "yaml" and bool(re.compile(rf"\n {{{column}}}[^\s#]").match(outline.text, scope.tail))


def _with_one_gap(text: str, start: int, end: int) -> tuple[int, int]:
    """The blank lines above and below would add up, so one of the two gaps goes too."""
    above = text[:start]
    gap_above = max(len(above) - len(above.rstrip("\n")) - 1, 0)
    gap_below = len(text) - end - len(text[end:].lstrip("\n"))
    following = end + gap_below
    depth = len(_indentation(text, start))
    if following == len(text) or len(_indentation(text, following)) < depth:
        # A file that ended without a line end still does.
        return start - gap_above - (start > 0 and not text.endswith("\n") and end == len(text)), end
    is_first = not above.strip() or len(_indentation(text, start - gap_above - 1)) < depth
    return start, end + (gap_below if is_first else min(gap_above, gap_below))


def _insert_line(outline: Outline, scope: Scope, operation: Operation) -> list[Splice]:
    text, wanted = outline.text, to_lf(operation.line_contains).removesuffix("\n")
    if not wanted or "\n" in wanted:
        raise Malformed("operation_malformed", "`line_contains` must be a part of one line.", "Quote part of one line.")
    start, end = extent(text, scope)
    where = f"`{scope.symbol}` in {outline.path}"
    by_line: dict[int, int] = {}
    for offset in occurrences(text[start:end], wanted):
        by_line.setdefault(outline.line(start + offset), start + offset)
    if not by_line:
        message = f"No line of {where} holds the text of `line_contains`."
        raise absent("match_absent", message, text[start:end], wanted, outline.line(start) - 1, path=outline.path)
    place = choose(text, list(by_line.values()), len(wanted), operation, where)
    if operation.position == "before":
        return [Splice(line_start(text, place), line_start(text, place), _new_text(operation) + "\n")]
    return [_after_line(text, place, _new_text(operation))]


LOWERINGS: dict[str, Callable[[Outline, Scope, Operation], list[Splice]]] = {
    "replace_symbol": _replace_symbol,
    "replace_body": _replace_body,
    "insert_before_symbol": _insert_before,
    "insert_after_symbol": _insert_after,
    "delete_symbol": _delete_symbol,
    "insert_line": _insert_line,
}
