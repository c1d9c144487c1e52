"""A file's diff as table rows, unified or split. Written here because a template takes ten times as long over them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Literal, NamedTuple

from patchdiff.edits.lines import Difference
from patchdiff.edits.text import to_lf
from patchdiff.syntax.highlight import Piece, highlight
from patchdiff.syntax.markup import remark, text_html
from review.diff.files import FileDiff
from review.diff.markup import Span, line_html
from review.diff.words import Pair, changed_words, paired

Side = Literal["old", "new"]
LETTERS: dict[Side, str] = {"old": "L", "new": "R"}
CONTEXT = 3
STEP = 20
DEFINITION = re.compile(r"[A-Za-z_$].*[:{(]\s*$|\s*(\w+ )*(def|class|fn|func|fun|function|impl|interface|struct) \w")


class Annotation(NamedTuple):
    """Something that sits on a line."""

    side: Side
    line: int
    # Shown beneath the line. It must be escaped already.
    html: str = ""
    # A class for the line and those above it, from `first_line` on.
    mark: str = ""
    first_line: int | None = None
    # A few words at the line's end, and where they lead.
    label: str = ""
    link: str = ""


@dataclass
class Table:
    path: str
    diff: FileDiff
    # Starts every line's id.
    key: str
    # Addresses with a query, to which that of a line or of a gap is added.
    page_url: str
    gap_url: str
    is_split: bool = False
    annotations: list[Annotation] = field(default_factory=list)

    def rows(self) -> Iterator[str]:
        old = new = 0
        for difference in self.diff.differences:
            yield from self._unchanged(old, new, difference.old_start - old)
            yield from self._changed(difference)
            old, new = difference.old_end, difference.new_end
        yield from self._unchanged(old, new, len(self.diff.old) - old, is_last=True)

    def expanded(self, old: int, new: int, length: int, show: str) -> Iterator[str]:
        """What replaces a gap: its `top` or its `bottom` lines and a smaller gap, or else all of it."""
        length = min(length, len(self.diff.old) - old, len(self.diff.new) - new)
        shown = {"top": range(STEP), "bottom": range(length - STEP, length)}.get(show, range(length))
        return self._with_gaps(old, new, length, set(shown))

    def _unchanged(self, old: int, new: int, length: int, is_last: bool = False) -> Iterator[str]:
        after_change = bool(self.diff.differences) and (old, new) != (0, 0)
        shown = {*range(CONTEXT if after_change else 0), *range(length if is_last else length - CONTEXT, length)}
        for side, line in self._annotated:
            if 0 <= (offset := line - 1 - (old if side == "old" else new)) < length:
                shown.update(range(offset - CONTEXT, offset + CONTEXT + 1))
        return self._with_gaps(old, new, length, shown)

    def _with_gaps(self, old: int, new: int, length: int, shown: set[int]) -> Iterator[str]:
        reached = 0
        for offset in [*sorted(offset for offset in shown if 0 <= offset < length), length]:
            # A gap of a line or two would take as much room as they do.
            if offset - reached > 2:
                yield self._gap(old + reached, new + reached, offset - reached)
                reached = offset
            for index in range(reached, min(offset + 1, length)):
                yield self._row(old + index, new + index)
            reached = offset + 1

    def _changed(self, difference: Difference) -> Iterator[str]:
        pairs = paired(self.diff.old, self.diff.new, difference)
        words: dict[tuple[Side, int], list[Span]] = {}
        for old, new, are_alike in pairs:
            if are_alike and old is not None and new is not None:
                words["old", old], words["new", new] = changed_words(self.diff.old[old], self.diff.new[new])
        if not self.is_split:
            a, b, c, d = difference
            pairs = [Pair(old, None) for old in range(a, b)] + [Pair(None, new) for new in range(c, d)]
        for position, (old, new, _) in enumerate(pairs):
            yield self._row(old, new, words, "" if position else " stop")

    def _row(
        self, old: int | None, new: int | None, words: dict[tuple[Side, int], list[Span]] | None = None, stop: str = ""
    ) -> str:
        """`words` is None for an unchanged line."""
        left, right = ("", "") if words is None else (" removed", " added")
        if self.is_split:
            cells = self._number("old", old, left) + self._code("old", old, left, words)
            cells += self._number("new", new, right) + self._code("new", new, right, words)
            kind = ""
        else:
            kind = left if new is None else right
            cells = self._number("old", old, kind, True) + self._number("new", new, kind, True)
            cells += self._code("old", old, kind, words) if new is None else self._code("new", new, kind, words)
        return f'<tr class="row{kind}{stop}">{cells}</tr>{self._beneath(old, new)}'

    def _number(self, side: Side, index: int | None, kind: str, is_tinted: bool = False) -> str:
        if index is None:
            return f'<td class="number{kind if is_tinted else " absent"}"></td>'
        name = f"{self.key}{LETTERS[side]}{index + 1}"
        link = f'<a href="{escape(self.page_url)}&amp;at={name}#{name}" tabindex="-1">{index + 1}</a>'
        return f'<td id="{name}" class="number{kind}{self._marks.get((side, index + 1), "")}">{link}</td>'

    def _code(self, side: Side, index: int | None, kind: str, words: dict[tuple[Side, int], list[Span]] | None) -> str:
        if index is None:
            return '<td class="line absent"></td>'
        line = (self.diff.old if side == "old" else self.diff.new)[index]
        pieces = self._old_pieces if side == "old" else self._new_pieces
        html = line_html(pieces[index], (words or {}).get((side, index), ()))
        html += remark("CRLF") if line.endswith("\r\n") else "" if line.endswith("\n") else remark("no final newline")
        for note in self._annotated.get((side, index + 1), ()):
            if note.link:
                html += f'<a class="remark" href="{escape(note.link)}">{text_html(note.label)}</a>'
            elif note.label:
                html += remark(note.label)
        return f'<td class="line{kind}{self._marks.get((side, index + 1), "")}">{html}</td>'

    def _beneath(self, old: int | None, new: int | None) -> str:
        sides: tuple[tuple[Side, int | None], ...] = (("old", old), ("new", new))
        left, right = (
            "" if index is None else "".join(note.html for note in self._annotated.get((side, index + 1), ()))
            for side, index in sides
        )
        if not (left or right):
            return ""
        if self.is_split:
            return f'<tr class="notes"><td colspan="2">{left}</td><td colspan="2">{right}</td></tr>'
        return f'<tr class="notes"><td colspan="3">{left}{right}</td></tr>'

    def _gap(self, old: int, new: int, length: int) -> str:
        def button(show: str, text: str, name: str) -> str:
            url = escape(f"{self.gap_url}&old={old}&new={new}&length={length}&show={show}")
            return f'<button class="link" hx-get="{url}" title="{name}" aria-label="{name}">{text}</button>'

        is_last = new + length == len(self.diff.new)
        buttons = button("top", "↓", f"Show the next {STEP} lines") if new and length > STEP else ""
        buttons += button("bottom", "↑", f"Show the previous {STEP} lines") if not is_last and length > STEP else ""
        buttons += button("all", f"{length:,} unchanged lines", f"Show all {length:,} unchanged lines")
        scope = "" if is_last else f"<code>{text_html(self._scope(new + length))}</code>"
        return f'<tr class="gap"><td colspan="{4 if self.is_split else 3}"><div>{buttons}{scope}</div></td></tr>'

    def _scope(self, index: int) -> str:
        """The definition that a line seems to be in, judged by indentation."""
        depth = next((len(line) - len(line.lstrip()) for line in self.diff.new[index : index + 9] if line.strip()), 0)
        for line in reversed(self.diff.new[max(index - 2000, 0) : index]):
            if line.strip(" \t\r\n)]}:{") and (indent := len(line) - len(line.lstrip())) < depth:
                if DEFINITION.match(line[:200]):
                    return line.strip()[:100]
                depth = indent + line.lstrip().startswith(")")
        return ""

    @cached_property
    def _annotated(self) -> dict[tuple[Side, int], list[Annotation]]:
        annotated: dict[tuple[Side, int], list[Annotation]] = {}
        for note in self.annotations:
            annotated.setdefault((note.side, note.line), []).append(note)
        return annotated

    @cached_property
    def _marks(self) -> dict[tuple[Side, int], str]:
        marks: dict[tuple[Side, int], str] = {}
        for note in self.annotations:
            for line in range(note.first_line or note.line, note.line + 1) if note.mark else ():
                marks[note.side, line] = f"{marks.get((note.side, line), '')} {note.mark}"
        return marks

    @cached_property
    def _old_pieces(self) -> list[list[Piece]]:
        return highlight(self.path, to_lf("".join(self.diff.old)))

    @cached_property
    def _new_pieces(self) -> list[list[Piece]]:
        return highlight(self.path, to_lf("".join(self.diff.new)))
