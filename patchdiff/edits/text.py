"""The text view of a file: LF line ends and no BOM to read and match, the file's own form to write back."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from patchdiff.edits.lines import differences
from patchdiff.errors import Refusal

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# In a comment on one of the first two lines, as Python, Ruby and editors read it; or as XML, CSS and HTML say it.
DECLARED_ENCODING = re.compile(
    rb"""\A(?:.*\n)?[ \t\f]*(?:#|//|/\*|;|--|%|<\?xml).*?coding[:=][ \t]*["']?([-\w.]+)"""
    rb"""|(?:\A@charset |<meta [^>]*charset=)["']?([-\w.]+)"""
)
# Python also has codecs for escapes, host names and the like, which no file is written in.
LEGACY_CODEC = re.compile(r"iso8859|cp\d|mac-|koi8|euc_|shift_jis|gb|big5|tis-|johab")
DECLARATION_BYTES = 1024
# For a file that declares nothing: an encoding, the characters that tell its language, and their least share of
# all beyond ASCII. Western text fits none, since its accented letters stand alone among ASCII ones.
KANA = re.compile("[\u3041-\u30fc]")
EAST_ASIAN = (("cp932", KANA, 0.2), ("euc_jp", KANA, 0.2), ("euc_kr", re.compile("[\uac00-\ud7a3]"), 0.9))
# The punctuation and the common characters of GB 2312.
COMMON_CHINESE = re.compile(rb"(?:[\x00-\x7f]|[\xa1-\xa3\xb0-\xd7][\xa1-\xfe])*+")
CONTROL = re.compile("[\x00-\x08\x0e-\x1f]")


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
        return self.encode(self.spliced_text(splices))

    def spliced_text(self, splices: Iterable[Splice]) -> str:
        pieces, position = [], 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            start, end = (offset + bisect_left(self._crlf_offsets, offset) for offset in (start, end))
            pieces += [self.stored[position:start], self._with_line_ends(to_lf(text), start, end)]
            position = end
        return "".join([*pieces, self.stored[position:]])

    def _with_line_ends(self, text: str, start: int, end: int) -> str:
        """Lines that stay keep their endings. New ones take those of the lines they replace, or a neighbour's."""
        if self.eol != "mixed" or "\n" not in text:
            return text.replace("\n", "\r\n") if self.eol == "crlf" else text
        old, new = split_lines(self.stored[start:end]), split_lines(text)
        endings = ["\r\n" if line.endswith("\r\n") else "\n" for line in old if line.endswith("\n")]
        endings = endings or [self._ending_near(start)]
        pieces, position = [], 0
        for old_start, old_end, new_start, new_end in differences([to_lf(line) for line in old], new):
            pieces += old[position:old_start]
            for index, line in enumerate(new[new_start:new_end], old_start):
                pieces.append(line.replace("\n", endings[max(min(index, old_end - 1, len(endings) - 1), 0)]))
            position = old_end
        return "".join(pieces + old[position:])

    def _ending_near(self, offset: int) -> str:
        near = self.stored.find("\n", offset)
        near = near if near >= 0 else self.stored.rfind("\n")
        return "\r\n" if self.stored[near - 1 : near] == "\r" else "\n"

    def encode(self, stored: str) -> bytes:
        encoding = self.encoding
        if self.stored and not self.bom and not encoding.startswith(("utf-16", "utf-32")) and self.stored.isascii():
            # ASCII is the same in them all, so an edit is free to declare another encoding.
            encoding = _declared(stored[:DECLARATION_BYTES].encode(errors="replace")) or "utf-8"
        try:
            return self.bom + stored.encode(encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise Refusal(
                "text_unencodable",
                f"The file's encoding, {encoding}, cannot hold U+{ord(character):04X}.",
                "Write the character as an escape, or send the whole file as base64 in another encoding.",
                encoding=encoding,
            ) from None


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    """Lines with their ends, split at LF only: `str.splitlines` also breaks at form feeds and U+2028."""
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def bare_lines(text: str) -> list[str]:
    """Those of `split_lines`, without their ends."""
    return text.removesuffix("\n").split("\n") if text else []


def split_byte_lines(content: bytes) -> list[bytes]:
    *whole, rest = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def is_utf_8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def text_view(content: bytes) -> TextView | None:
    """None for a binary file. An encoding counts only if it gives the same bytes back."""
    if view := wide_view(content):
        return view
    if b"\0" in content or content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    content = content[len(bom) :]
    declared = None if bom else _declared(content[:DECLARATION_BYTES])
    for encoding in filter(None, (declared, "utf-8")):
        if view := _decoded(content, encoding, bom):
            return view
    if not bom and (view := _east_asian(content)):
        return view
    # Without a byte that only Windows uses, keep to the characters that both encodings read alike.
    windows = re.search(rb"[\x80-\x9f]", content) and _decoded(content, "cp1252", bom)
    return windows or _decoded(content, "latin-1", bom)


def _east_asian(content: bytes) -> TextView | None:
    """Japanese shows in two kana side by side. Korean and Chinese share their bytes, so they need eight characters."""
    for encoding, telling, share in EAST_ASIAN:
        if view := _decoded(content, encoding):
            wide = len(view.stored) - len(view.stored.encode("ascii", "ignore"))
            is_enough = re.search(KANA.pattern * 2, view.stored) if telling is KANA else wide >= 8
            if is_enough and len(telling.findall(view.stored)) >= share * wide:
                return view
    is_chinese = len(content) - len(content.decode("ascii", "ignore")) >= 16 and COMMON_CHINESE.fullmatch(content)
    return _decoded(content, "gbk") if is_chinese else None


def wide_view(content: bytes) -> TextView | None:
    """For UTF-16 and UTF-32. Without a BOM, UTF-16 shows in text whose every other byte is mostly zero."""
    for bom, encoding in BOMS[1:]:
        if content.startswith(bom) and (view := _decoded(content[len(bom) :], encoding, bom)):
            return view
    sample = content[:4096]
    for high_bytes, encoding in ((sample[1::2], "utf-16-le"), (sample[::2], "utf-16-be")):
        if high_bytes.count(0) > max(len(high_bytes) * 0.6, 3) and (view := _decoded(content, encoding)):
            return None if CONTROL.search(view.stored) else view
    return None


def _declared(head: bytes) -> str | None:
    """The legacy encoding that a file names for itself."""
    if not (found := DECLARED_ENCODING.search(head)):
        return None
    name = (found[1] or found[2]).decode()
    try:
        return name if LEGACY_CODEC.match(codecs.lookup(name).name) else None
    except LookupError:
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
