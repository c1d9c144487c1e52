"""The text view of a file: LF line ends and no BOM to read and match, the file's own form to write back."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from patchdiff.errors import Refusal

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
DECLARED_ENCODING = re.compile(rb"""\A(?:.*\n)?.*?coding[:=][ \t]*["']?([-\w.]+)""")


class Splice(NamedTuple):
    """Replace the code points from `start` to `end` of a text view."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class TextView:
    stored: str
    encoding: str
    bom: bytes = b""

    @cached_property
    def text(self) -> str:
        return to_lf(self.stored)

    @cached_property
    def eol(self) -> str:
        crlf = self.stored.count("\r\n")
        return "lf" if not crlf else "crlf" if crlf == self.stored.count("\n") else "mixed"

    @cached_property
    def _crlf_offsets(self) -> list[int]:
        return [found.start() - count for count, found in enumerate(re.finditer("\r\n", self.stored))]

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The file's bytes after disjoint splices. Nothing outside them changes."""
        pieces, position = [], 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            start, end = (offset + bisect_left(self._crlf_offsets, offset) for offset in (start, end))
            pieces += [self.stored[position:start], self._with_line_ends(to_lf(text), start, end)]
            position = end
        return self.encode("".join([*pieces, self.stored[position:]]))

    def _with_line_ends(self, text: str, start: int, end: int) -> str:
        """New lines take the endings of the lines they replace, and further ones that of their neighbour."""
        if self.eol != "mixed":
            return text.replace("\n", "\r\n") if self.eol == "crlf" else text
        replaced = re.findall("\r?\n", self.stored[start:end])
        near = self.stored.find("\n", start)
        near = near if near >= 0 else self.stored.rfind("\n")
        fallback = replaced[-1] if replaced else "\r\n" if self.stored[near - 1 : near] == "\r" else "\n"
        endings = iter(replaced)
        return re.sub("\n", lambda _: next(endings, fallback), text)

    def encode(self, stored: str) -> bytes:
        try:
            return self.bom + stored.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise Refusal(
                "text_unencodable",
                f"The file's encoding, {self.encoding}, cannot hold U+{ord(character):04X}.",
                "Write the character as an escape, or send the whole file as base64 in another encoding.",
                encoding=self.encoding,
            ) from None


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    """Lines with their ends, split at LF only: `str.splitlines` also breaks at form feeds and U+2028."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def split_byte_lines(content: bytes) -> list[bytes]:
    *whole, rest = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def text_view(content: bytes) -> TextView | None:
    """None for a binary file. An encoding counts only if it gives the same bytes back."""
    for bom, encoding in BOMS:
        if content.startswith(bom) and (view := _decoded(content[len(bom) :], encoding, bom)):
            return view
    if b"\0" in content:
        return None
    declared = DECLARED_ENCODING.match(content[:400])
    for encoding in (*([declared[1].decode()] if declared else []), "utf-8", "cp1252", "latin-1"):
        if view := _decoded(content, encoding):
            return view
    return None


def _decoded(content: bytes, encoding: str, bom: bytes = b"") -> TextView | None:
    try:
        stored = content.decode(encoding)
        return TextView(stored, encoding, bom) if stored.encode(encoding) == content else None
    except (UnicodeError, LookupError):
        return None


def require_text(path: str, content: bytes) -> TextView:
    view = text_view(content)
    if view is None:
        raise Refusal("file_binary", f"{path} is a binary file.", "Replace it whole, with base64.", path=path)
    return view
