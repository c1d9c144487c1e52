"""Git's binary patches: deflated data in base 85, as a whole file or as a delta."""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Iterator

from patchdiff.edits.patches.budget import Budget
from patchdiff.edits.patches.cursor import Cursor
from patchdiff.edits.patches.model import BinaryHunk, malformed, truncated
from patchdiff.errors import TooLarge
from patchdiff.limits import MAX_FILE_BYTES

# A line's first letter gives its length in bytes, from 1 to 52.
LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()
DATA_LINE = re.compile(rb"[A-Za-z]\S{5,65}")


def object_id(content: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(algorithm, b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def has_id(content: bytes, stated: str) -> bool:
    """Whether `stated` is the id of `content`, whole or shortened, in either kind of repository."""
    return len(stated) >= 4 and any(object_id(content, name).startswith(stated) for name in ("sha1", "sha256"))


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge("file_too_large", f"A binary patch makes {size:,} bytes.", "Leave the file out of the change.")


def read_binary(cursor: Cursor, budget: Budget) -> BinaryHunk:
    """Read from the `GIT binary patch` line to the end of its first half. The second only undoes the first."""
    cursor.take()
    header = re.fullmatch(rb"(literal|delta) (\d{1,18})\s*", cursor.take())
    if not header:
        raise truncated("before its binary data")
    size = int(header[2])
    _check_size(size)
    budget.handle(size)
    lines = []
    while DATA_LINE.fullmatch(line := cursor.peek().strip()) and len(line) % 5 == 1:
        lines.append(line)
        cursor.take()
    return BinaryHunk(header[1] == b"delta", _inflate(lines, size, cursor.number))


def _inflate(lines: list[bytes], size: int, patch_line: int) -> bytes:
    inflater = zlib.decompressobj()
    try:
        packed = b"".join(base64.b85decode(line[1:])[: LENGTHS.index(line[0]) + 1] for line in lines)
        data = inflater.decompress(packed, size + 1)
    except (ValueError, zlib.error):
        raise malformed(f"The binary data above line {patch_line} of the patch is damaged.") from None
    if len(data) > size or (inflater.eof and len(data) != size):
        raise malformed(f"The binary data above line {patch_line} of the patch does not have its stated size.")
    if not inflater.eof:
        raise truncated(f"in binary data, at its line {patch_line}")
    return data


def encode_literal(content: bytes) -> bytes:
    packed = zlib.compress(content)
    chunks = (packed[start : start + 52] for start in range(0, len(packed), 52))
    lines = b"".join(bytes([LENGTHS[len(chunk) - 1]]) + base64.b85encode(chunk, pad=True) + b"\n" for chunk in chunks)
    return b"literal %d\n%s\n" % (len(content), lines)


def apply_binary(old: bytes, hunk: BinaryHunk) -> bytes:
    if not hunk.is_delta:
        return hunk.data
    try:
        return _apply_delta(old, iter(hunk.data))
    except (StopIteration, ValueError):
        raise malformed("A binary delta does not fit its file.") from None


def _apply_delta(old: bytes, delta: Iterator[int]) -> bytes:
    old_size, new_size = _varint(delta), _varint(delta)
    _check_size(new_size)
    new = bytearray()
    for command in delta:
        if command & 0x80:
            # The low seven bits say which bytes of the offset (four) and of the length (three) follow.
            parts = [next(delta) if command >> bit & 1 else 0 for bit in range(7)]
            offset = int.from_bytes(parts[:4], "little")
            new += old[offset : offset + (int.from_bytes(parts[4:], "little") or 0x10000)]
        else:
            new += bytes([next(delta) for _ in range(command)])
        if len(new) > new_size:
            raise ValueError
    if (len(old), len(new)) != (old_size, new_size):
        raise ValueError
    return bytes(new)


def _varint(delta: Iterator[int]) -> int:
    value = 0
    for shift in range(0, 64, 7):
        byte = next(delta)
        value |= (byte & 0x7F) << shift
        if not byte & 0x80:
            return value
    raise ValueError
