"""The bytes of a model server's answer, as JSON objects: server-sent events, or one whole reply.

The providers' SDKs end a stream without a word whether or not its terminator came, so we read the bytes ourselves.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from patchdiff.errors import Refusal

MAX_BYTES = 64 * 2**20
BOM = b"\xef\xbb\xbf"
TERMINATORS = ("[DONE]", "done")
LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")
FIELD = re.compile(rb"([A-Za-z_-]*)(?:: ?(.*))?", re.DOTALL)
FIELDS = (b"", b"data", b"event", b"id", b"retry", b"error")


class Event(NamedTuple):
    # The stream's own name for it, if any; or `[DONE]`; or `whole` for a reply that was not streamed.
    name: str
    data: dict[str, Any]


def malformed(why: str) -> Refusal:
    advice = "Nothing in it was used. Check that the endpoint speaks this protocol, and any proxy on the way."
    return Refusal("reply_malformed", f"The reply is malformed: {why}.", advice)


def incomplete(why: str, advice: str = "Send the request again.", **details: Any) -> Refusal:
    return Refusal(
        "reply_incomplete", f"The reply is incomplete: {why}.", f"Nothing in it was used. {advice}", **details
    )


def read_events(chunks: Iterable[bytes]) -> Iterator[Event]:
    """The form is told from the bytes, since servers ignore `stream` and mislabel what they send."""
    rest, start = _bounded(chunks), b""
    for chunk in rest:
        start = (start + chunk).lstrip()
        if len(start) > len(BOM):
            break
    start = start.removeprefix(BOM).lstrip()
    if start.startswith(b"{"):
        yield Event("whole", _whole(start + b"".join(rest)))
    else:
        yield from _streamed(_lines(itertools.chain([start], rest)))


def _bounded(chunks: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > MAX_BYTES:
            raise incomplete(f"it had not ended after {MAX_BYTES >> 20} MB", "Limit the reply's tokens.")
        yield chunk


def _whole(body: bytes) -> dict[str, Any]:
    if (data := _object(body)) is not None:
        return data
    if _is_cut(body.decode(errors="replace").rstrip()):
        raise incomplete("its JSON breaks off")
    raise malformed(f"it is not JSON: {_excerpt(body)}")


def _is_cut(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.pos >= len(text) or error.msg.startswith("Unterminated")
    except (ValueError, RecursionError):
        pass
    return False


def _lines(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether its end came."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if b"\n" in chunk or b"\r" in chunk:
            *lines, last = LINE_END.split(bytes(pending))
            pending = bytearray(last)
            yield from ((line, True) for line in lines)
    if pending:
        yield bytes(pending).removesuffix(b"\r"), pending.endswith(b"\r")


def _streamed(lines: Iterable[tuple[bytes, bool]]) -> Iterator[Event]:
    name, data, has_ended = "", b"", True
    for line, has_ended in lines:
        field = FIELD.fullmatch(line)
        if not field or field[1] not in FIELDS:
            if has_ended or not any(known.startswith(line) for known in FIELDS):
                raise malformed(f"this line is no part of an event: {_excerpt(line)}")
        elif field[1] == b"event":
            name = (field[2] or b"").decode(errors="replace").strip()
        elif field[1] == b"error":
            # llama.cpp's older form.
            yield Event("error", {"error": _object(field[2] or b"") or _excerpt(line)})
        elif field[1] == b"data":
            # An event is taken as soon as it is whole: some servers leave out the empty line after it.
            data = (data + b"\n" + (field[2] or b"")).strip()
            if event := _event(name, data):
                yield event
                name, data = "", b""
            elif data and has_ended and not _is_cut(data.decode(errors="replace")):
                break
        elif not line:
            if data:
                break
            name = ""
    if data and has_ended:
        raise malformed(f"a chunk is not a JSON object: {_excerpt(data)}")


def _event(name: str, data: bytes) -> Event | None:
    if (text := data.decode(errors="replace")) in TERMINATORS:
        return Event("[DONE]", {})
    if (found := _object(data)) is not None:
        return Event(name, found)
    return Event(name, {"message": text}) if data and name in ("error", "ping") else None


def _object(data: bytes) -> dict[str, Any] | None:
    try:
        found = json.loads(data.decode())
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _excerpt(data: bytes) -> str:
    return repr(data[:80].decode(errors="replace"))
