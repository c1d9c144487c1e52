"""A file's text view as whole lines, to match a patch against and to write its changes back."""

from itertools import accumulate

from patchdiff.edits.patches.model import Run
from patchdiff.edits.text import Splice, TextView, split_byte_lines, to_lf
from patchdiff.errors import Refusal


class Linewise:
    """Lines in UTF-8, each with an LF: also the last one, where the file itself has none."""

    def __init__(self, view: TextView) -> None:
        self.is_open = view.stored != "" and not view.stored.endswith("\n")
        if self.is_open:
            last = view.stored.rfind("\n")
            crlf = view.stored.endswith("\r") or (last > 0 and view.stored[last - 1] == "\r")
            view = TextView(view.stored + ("\r\n" if crlf else "\n"), view.encoding, view.bom)
        self.view = view
        self.lines = split_byte_lines(view.text.encode())

    def converted(self, lines: list[bytes], path: str) -> list[bytes]:
        """A patch's lines in the same form. They come in UTF-8, or else in the file's own legacy encoding."""
        for encoding in ("utf-8", self.view.encoding) if not self.view.encoding.startswith("utf") else ("utf-8",):
            try:
                texts = [to_lf(line.decode(encoding)).removesuffix("\n") for line in lines]
            except UnicodeError:
                continue
            return [(text.removeprefix("\ufeff") if self.view.bom else text).encode() + b"\n" for text in texts]
        raise not_utf_8(path)

    def rewritten(self, runs: list[Run], leave_open: bool) -> bytes:
        offsets = [0, *accumulate(len(line.decode()) for line in self.lines)]
        splices = (Splice(offsets[start], offsets[end], b"".join(new).decode()) for start, end, new in runs)
        stored = self.view.spliced_text(splices)
        if leave_open and stored.endswith("\n"):
            stored = stored[:-1].removesuffix("\r")
        return self.view.encode(stored)


def not_utf_8(path: str) -> Refusal:
    message = f"The patch's lines for {path} are neither UTF-8 nor in that file's encoding."
    return Refusal("text_unencodable", message, "Save the patch as UTF-8, and send it again.", path=path)
