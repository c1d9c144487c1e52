"""Naming one scope of a file, and the refusals for a name that fits none or several."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import Any

from rapidfuzz import fuzz, process

from patchdiff.canonical import sha256_of
from patchdiff.edits.match import MAX_CANDIDATES
from patchdiff.errors import Refusal
from patchdiff.limits import MIB
from patchdiff.syntax.grammars import ParseTimeout, format_of
from patchdiff.syntax.scopes import scopes_of
from patchdiff.syntax.scopes.model import FUNCTIONS, Scope, line_end, line_start

MAX_OUTLINED = 4 * MIB
MAX_SIGNATURE = 160
# These share a name with the definition that people mean by it.
SECONDARY = ("constructor", "impl", "declaration")
# A wanted kind also takes these, unless a scope has the very kind.
WIDER = {
    "function": FUNCTIONS,
    "method": FUNCTIONS,
    "class": {"struct", "interface", "trait", "enum", "object"},
    "type": {"class", "struct", "interface", "enum"},
    "variable": {"constant", "field", "property"},
    "constant": {"variable", "field"},
    "property": {"field", "key"},
    "key": {"table"},
}
PACKAGE = re.compile(r"^(?:<\?php +)?(?:package|namespace) +([\w.\\]+) *(?:;|$)", re.MULTILINE)
USE_MATCH = "Edit it with `match` or `span` instead."


def extent(text: str, scope: Scope) -> tuple[int, int]:
    """The scope with its comments; whole lines, where it has them to itself."""
    start, end = scope.lead, scope.tail
    if starts_line(text, start):
        start = line_start(text, start)
    if ends_line(text, end):
        end = min(line_end(text, end) + 1, len(text))
    return start, end


def starts_line(text: str, offset: int) -> bool:
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return not offset or text[offset - 1] == "\n"


def ends_line(text: str, offset: int) -> bool:
    while offset < len(text) and text[offset] in " \t":
        offset += 1
    return offset == len(text) or text[offset] == "\n"


def scope_hash(text: str, scope: Scope) -> str:
    """The comma after a member is left out, since it comes and goes with the member's neighbours."""
    remark = text[scope.end : scope.tail].lstrip(" \t,")
    return sha256_of((text[extent(text, scope)[0] : scope.end] + remark).encode(errors="replace"))


class Outline:
    """The scopes of one text."""

    def __init__(self, path: str, text: str) -> None:
        language = format_of(path)
        if language is None:
            raise Refusal("symbols_unsupported", f"{path} is not in a language with symbols.", USE_MATCH, path=path)
        try:
            if len(text) > MAX_OUTLINED:
                raise ParseTimeout
            self.scopes = scopes_of(language, text)
        except ParseTimeout:
            message = f"{path} is too large or too intricate to be read for symbols."
            raise Refusal("symbols_unsupported", message, USE_MATCH, path=path) from None
        self.path, self.text, self.language = path, text, language

    @cached_property
    def _namesakes(self) -> dict[str, list[Scope]]:
        groups = defaultdict(list)
        for scope in self.scopes:
            groups[scope.symbol].append(scope)
        return dict(groups)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def selector(self, scope: Scope) -> str:
        """A `symbol` that selects this scope and no other."""
        group = self._namesakes[scope.symbol]
        return scope.symbol if _preferred(group, "") == [scope] else f"{scope.symbol}#{group.index(scope) + 1}"

    def describe(self, scope: Scope) -> dict[str, Any]:
        start, end = extent(self.text, scope)
        return {
            "symbol": self.selector(scope),
            "name": scope.names[-1],
            "kind": scope.kind,
            "line": self.line(start),
            "end_line": self.line(scope.end),
            "start": start,
            "end": end,
            "signature": self.text[scope.head : min(scope.end, scope.head + MAX_SIGNATURE)].partition("\n")[0],
            "scope_hash": scope_hash(self.text, scope),
        }

    def select(self, symbol: str, kind: str = "") -> Scope:
        named = self._named(symbol, kind)
        found = _preferred(named, kind)
        if len(found) == 1:
            return found[0]
        if not found:
            raise self._not_found(symbol, kind)
        listed = ", ".join(f"`{self.selector(scope)}` at line {self.line(scope.name_at)}" for scope in found[:5])
        raise Refusal(
            "symbol_ambiguous",
            f"`{symbol[:200]}` fits {len(found)} scopes of {self.path}: {listed}{' and more' * (len(found) > 5)}.",
            "Send it again with the `symbol` of the candidate you mean.",
            path=self.path,
            total=len(found),
            candidates=[self._candidate(scope) for scope in found[:MAX_CANDIDATES]],
        )

    def _candidate(self, scope: Scope) -> dict[str, Any]:
        # No hash: a guard must come from reading the scope, not from a refusal.
        described = self.describe(scope)
        return {name: described[name] for name in ("symbol", "kind", "signature")} | {"line": self.line(scope.name_at)}

    def _named(self, symbol: str, kind: str) -> list[Scope]:
        """A full name wins over the end of a longer one, or the outer scope could never be named."""
        if kind and (exact := [scope for scope in self._ending_in(symbol) if scope.kind == kind]):
            return [scope for scope in self._namesakes.get(symbol, []) if scope.kind == kind] or exact
        for spelling in dict.fromkeys((symbol, self._dotted(symbol))):
            if found := _of_kind(self._namesakes.get(spelling, []), kind):
                return found
            if numbered := re.fullmatch(r"(.*)#([1-9][0-9]{0,8})", spelling, re.DOTALL):
                number = int(numbered[2])
                if group := self._namesakes.get(numbered[1]) or self._ending_in(numbered[1]):
                    return _of_kind(group[number - 1 : number], kind)
            if found := _of_kind(self._ending_in(spelling), kind):
                return found
        return _of_kind(self._as_its_language_names_it(self._dotted(symbol)), kind)

    def _as_its_language_names_it(self, symbol: str) -> list[Scope]:
        """With its package in front, without Kotlin's `Companion`, or by its number among TOML's `[[tables]]`."""
        if self.language == "toml":
            return self._in_table_array(symbol)
        if package := PACKAGE.search(self.text):
            symbol = symbol.replace("\\", ".").lstrip(".").removeprefix(package[1].replace("\\", ".") + ".")
        symbol = symbol.removesuffix("()")
        owner, _, name = symbol.rpartition(".")
        if self.language == "ruby" and owner == "self":
            return [scope for scope in self._ending_in(name) if self.text.endswith("self.", 0, scope.name_at)]
        spellings = [symbol, *([f"{owner}.Companion.{name}"] if self.language == "kotlin" else [])]
        found = [scope for one in spellings for scope in self._namesakes.get(one) or self._ending_in(one)]
        extensions = self._namesakes.get(name, []) if self.language == "kotlin" else []
        return found or [scope for scope in extensions if self.text.endswith(f" {owner}.", 0, scope.name_at)]

    def _in_table_array(self, symbol: str) -> list[Scope]:
        if not (found := re.fullmatch(r"(.+?)\.(\d{1,9})(\..+)?", symbol)):
            return []
        starts = [table.head for table in self._namesakes.get(found[1], []) if self.text.startswith("[[", table.head)]
        start, end, *_ = [*starts[int(found[2]) :], len(self.text), len(self.text)]
        return [scope for scope in self._namesakes.get(found[1] + (found[3] or ""), []) if start <= scope.head < end]

    def _ending_in(self, spelling: str) -> list[Scope]:
        return [
            scope
            for scope in self.scopes
            if spelling.endswith(scope.names[-1])
            and any(".".join(scope.names[skip:]) == spelling for skip in range(1, len(scope.names)))
        ]

    def _dotted(self, symbol: str) -> str:
        """`A::b`, `A#b`, `(*A).b`, `a[0]` and `## Title`, as each language's users write them."""
        if self.language == "markdown":
            return symbol.lstrip("# ").replace(" > ", ".")
        symbol = re.sub(r"^\(\*?(\w+)\)", r"\1", re.sub(r"\[(\d+)\]", r".\1", symbol.strip()))
        symbol = symbol.strip("[]") if self.language == "toml" else symbol
        return re.sub(r"::\$?|(?<=\w)#(?!\d)", ".", symbol).lstrip(".$")

    def _not_found(self, symbol: str, kind: str) -> Refusal:
        last = self._dotted(symbol[:200]).rpartition(".")[2].partition("#")[0].casefold()
        names = [scope.names[-1].casefold() for scope in self.scopes]
        similar = process.extract(last, names, scorer=fuzz.ratio, score_cutoff=60, limit=5)
        near = self._named(symbol, "")[:5] or [self.scopes[index] for _, _, index in similar]
        listed = ", ".join(f"the {scope.kind} `{self.selector(scope)}`" for scope in near)
        return Refusal(
            "symbol_not_found",
            f"{self.path} has no {kind[:40] or 'symbol'} `{symbol[:200]}`." + (f" Nearest: {listed}." if near else ""),
            "Send the `symbol` and `kind` of a candidate, or list the file's scopes. "
            "A definition with a syntax error may be unreadable: edit that with `match`.",
            path=self.path,
            candidates=[self._candidate(scope) for scope in near or self.scopes[:MAX_CANDIDATES]],
        )


def has_kind(scope: Scope, kind: str) -> bool:
    return kind in ("", scope.kind) or scope.kind in WIDER.get(kind, ())


def _of_kind(scopes: list[Scope], kind: str) -> list[Scope]:
    return [scope for scope in scopes if has_kind(scope, kind)]


def _preferred(scopes: list[Scope], kind: str) -> list[Scope]:
    exact = [scope for scope in scopes if scope.kind == kind]
    return exact or [scope for scope in scopes if scope.kind not in SECONDARY] or scopes
