"""Lines that a change only lays out anew, and the way back for them."""

import json
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from patchdiff.edits.files import File
from patchdiff.edits.lines import Difference, differences
from patchdiff.edits.text import split_lines
from patchdiff.syntax.grammars import COMMENTS, ParseTimeout, nodes_of, parse
from patchdiff.wording import counted
from review.checks.nodes import STRINGS, ancestors, text_of, unquoted
from review.checks.rule import Kind, Results, rule
from review.checks.view import ChangeView, FileChange, Version, shared
from review.wording import listed

FIX = "restore_formatting"
MIN_LINES = 10
# Each proof parses the file once more.
MAX_PROOFS = 24
# gofmt realigns the neighbours of a line that changes.
ALIGNED_LINES = 12
LITERAL = STRINGS | {"regex", "jsx_text", "string_literal", "char_literal", "character_literal", "rune_literal"}
LITERAL |= {"heredoc_body", "heredoc", "text", "preproc_arg", "verbatim_string_literal", "encapsed_string"}

ADVICE = f"Restore the lines with the fix `{FIX}`, and reformat in a change of its own."
NOISY = Kind("format_noise", "confirm", "Ten lines or more differ only in layout, and pass the policy's share.", ADVICE)
SOME_NOISE = Kind("format_noise", "note", "Fewer lines differ only in layout.", ADVICE)
SWITCHED = Kind(
    "format_noise",
    "confirm",
    "A file switches its line ends, encoding or indentation.",
    "Write the file in the form that it had, unless the switch is the purpose.",
)


class Noise(NamedTuple):
    pieces: list[Difference]

    @property
    def lines(self) -> int:
        return sum(b - a + d - c for a, b, c, d in self.pieces)


@shared
def noise(change: ChangeView) -> dict[FileChange, Noise]:
    edited = (file for file in change.files if file.old.text and file.new.text and file.is_written_by_hand)
    found = {file: _harmless(change, file) for file in change.in_time(edited) if _can_be_proven(file)}
    return {file: Noise(pieces) for file, pieces in found.items() if pieces}


def _can_be_proven(file: FileChange) -> bool:
    """In YAML, Markdown, a Makefile or plain text, any white space can carry meaning."""
    return file.old.language == file.new.language and bool(file.new.language or file.path.endswith(".json"))


def _words(lines: list[str]) -> tuple[str, ...]:
    text = re.sub(r",(?=\s*[)\]}])", "", "\n".join(lines)).replace("'", '"')
    return tuple(re.findall(r"\w+|\S", text))


def _candidates(file: FileChange) -> list[Difference]:
    found = []
    for a, b, c, d in file.differences:
        old, new = file.old.lines[a:b], file.new.lines[c:d]
        if _words(old) == _words(new):
            found.append(Difference(a, b, c, d))
            continue
        steps = differences([_words([line]) for line in old], [_words([line]) for line in new])
        for above, below in pairwise([Difference(0, 0, 0, 0), *steps, Difference(b - a, b - a, d - c, d - c)]):
            same = zip(range(a + above.old_end, a + below.old_start), range(c + above.new_end, d), strict=False)
            found += [Difference(i, i + 1, j, j + 1) for i, j in same if file.new.lines[j].strip()]
    return [piece for piece in found if not _follows_the_edit(file, piece, found)]


def _follows_the_edit(file: FileChange, piece: Difference, candidates: list[Difference]) -> bool:
    """A block that is wrapped in another has to be indented, and Go's columns have to be aligned."""
    a, b, c, d = piece
    if a == b or c == d or not file.new.language:
        return False
    if _indentation(file.old.lines[a]) != _indentation(file.new.lines[c]):
        return _depth(file.old, a) != _depth(file.new, c)
    if file.new.language != "go":
        return False
    near = [span for span in file.differences if span.new_start - ALIGNED_LINES < c < span.new_end + ALIGNED_LINES]
    return any(span not in candidates for span in near)


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _depth(version: Version, row: int) -> int:
    point = (row, len(_indentation(version.lines[row])))
    node = version.root.descendant_for_point_range(point, point) if version.root else None
    return sum(outer.start_point.row < row for outer in ancestors(node)) if node else 0


def _harmless(change: ChangeView, file: FileChange) -> list[Difference]:
    """The candidates that can be restored together, and leave the same program."""
    if not (candidates := _candidates(file)) or (meaning := _meaning(file, file.new.text)) is None:
        return []
    kept: list[Difference] = []
    waiting = [candidates]
    for _ in change.in_time(range(MAX_PROOFS)):
        if not waiting:
            break
        group = waiting.pop(0)
        if _meaning(file, _restored(file.old.text, file.new.text, kept + group)) == meaning:
            kept += group
        elif len(group) > 1:
            waiting += [group[: len(group) // 2], group[len(group) // 2 :]]
    return sorted(kept)


def _restored(old_text: str, new_text: str, pieces: list[Difference]) -> str:
    old, new = split_lines(old_text), split_lines(new_text)
    for a, b, c, d in sorted(pieces, reverse=True):
        new[c:d] = old[a:b]
    return "".join([line if line.endswith("\n") else f"{line}\n" for line in new[:-1]] + new[-1:])


def _meaning(file: FileChange, text: str) -> object:
    """Equal for two texts with the same words only if they are the same program. None if that cannot be told."""
    if not (language := file.new.language):
        try:
            return [json.loads(text)]
        except (ValueError, RecursionError):
            return None
    if not (tree := parse(language, text.encode(errors="replace"))):
        raise ParseTimeout
    if tree.root_node.has_error:
        return None
    nodes = nodes_of(language, tree.root_node, LITERAL | COMMENTS)
    # Only there do both kinds of quotes mean the same.
    quotes_are_free = language in ("python", "javascript", "typescript", "tsx")
    literals = [
        unquoted(text_of(node)) if node.type == "string" and quotes_are_free else text_of(node)
        for node in nodes
        if node.type not in COMMENTS
    ]
    directives = [text_of(node) for node in nodes if re.match(r"#!|//(go:|export |line )", text_of(node))]
    return str(tree.root_node), literals, directives


@rule("formatting noise", NOISY, SOME_NOISE)
def formatting_noise(change: ChangeView) -> Results:
    if not (noisy := noise(change)):
        return
    lines = sum(found.lines for found in noisy.values())
    total = sum(len(file.added) + len(file.removed) for file in change.files if file.is_written_by_hand)
    kind = NOISY if lines >= MIN_LINES and 100 * lines >= change.policy.noise_percent * total else SOME_NOISE
    headline = f"{lines:,} of {counted(total, 'changed line')} ({lines / total:.0%}) differ only in layout."
    first = next(iter(noisy))
    message = listed(headline, [f"{file.path}: {counted(found.lines, 'line')}" for file, found in noisy.items()])
    line = min(noisy[first].pieces[0].new_start + 1, len(first.new.lines))
    yield kind.found(message, first.path, line, ratio=round(lines / total, 3), named_fix=FIX)


@rule("line ends and indentation", SWITCHED)
def switched_style(change: ChangeView) -> Results:
    switches = {file: how for file in change.in_time(change.files) if (how := _switches(file))}
    if switches:
        lines = [f"{file.path}: {', '.join(how)}" for file, how in switches.items()]
        first = next(iter(switches))
        message = listed(f"{counted(len(lines), 'file')} switched form.", lines) if lines[1:] else f"{lines[0]}."
        fix = {"named_fix": FIX} if any(map(_has_switched_ends, switches)) or switches.keys() & noise(change) else {}
        yield SWITCHED.found(message, first.path, None, subject="", next_action="", **fix)


def _switches(file: FileChange) -> list[str]:
    old, new = file.old.view, file.new.view
    if not old or not new or "\n" not in old.stored or "\n" not in new.stored or not file.is_written_by_hand:
        return []
    forms = {
        "line ends": (old.eol.upper(), new.eol.upper()),
        "encoding": tuple(view.encoding + " with a BOM" * bool(view.bom) for view in (old, new)),
        # Of a file whose lines mostly stay, the indentation stays too.
        "indentation": (_unit(file.old), _unit(file.new)) if file.new.language and file.removed else ("", ""),
    }
    return [f"{what} from {was} to {now}" for what, (was, now) in forms.items() if was and now and was != now]


def _unit(version: Version) -> str:
    """The step by which most blocks are indented."""
    steps: Counter[str] = Counter()
    for above, line in pairwise(line for line in version.lines if line.strip()):
        if above.rstrip().endswith((":", "{")) and (step := _indentation(line).removeprefix(_indentation(above))):
            steps["tabs" if "\t" in step else counted(len(step), "space")] += 1
    return next((unit for unit, count in steps.most_common(1) if count > 0.75 * steps.total()), "")


def _has_switched_ends(file: FileChange) -> bool:
    """And they can be switched back: a script's first line must not end in CR."""
    old, new = file.old.view, file.new.view
    is_safe = _can_be_proven(file) and not file.new.text.startswith("#!")
    return bool(old and new and "\n" in old.stored and old.eol not in (new.eol, "mixed") and is_safe)


def restore_formatting(change: ChangeView) -> dict[str, File | None]:
    files: dict[str, File | None] = {}
    for file in change.files:
        old, new, found = file.old.view, file.new.view, noise(change).get(file)
        if old and new and (found or _has_switched_ends(file)):
            stored = _restored(old.stored, new.stored, found.pieces if found else [])
            if _has_switched_ends(file):
                stored = re.sub(r"\r?\n", "\r\n" if old.eol == "crlf" else "\n", stored)
            files[file.path] = File(new.encode(stored), file.new.mode)
    return files
