"""Paths as git writes them in a diff: bare, or in double quotes with C escapes."""

import re

ESCAPES = {b"a": b"\a", b"b": b"\b", b"t": b"\t", b"n": b"\n", b"v": b"\v", b"f": b"\f", b"r": b"\r"}
LETTERS = {value: key for key, value in ESCAPES.items()} | {b'"': b'"', b"\\": b"\\"}
QUOTED = rb'"(?:[^"\\]|\\.)*"'


def unquote(name: bytes) -> str:
    if re.fullmatch(QUOTED, name):
        name = re.sub(rb"\\([0-3][0-7]{2}|.)", _unescape, name[1:-1])
    return name.decode(errors="surrogateescape")


def _unescape(found: re.Match[bytes]) -> bytes:
    return bytes([int(found[1], 8)]) if len(found[1]) == 3 else ESCAPES.get(found[1], found[1])


def quote(path: str) -> bytes:
    name = path.encode(errors="surrogateescape")
    escaped = re.sub(rb'[\x00-\x1f"\\\x7f-\xff]', lambda c: b"\\" + LETTERS.get(c[0], b"%03o" % c[0][0]), name)
    return name if escaped == name else b'"' + escaped + b'"'
