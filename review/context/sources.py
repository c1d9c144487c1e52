"""The lines of a snapshot's files, as a pack may show them: without credentials."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

from index.store.parse import MAX_SOURCE_BYTES
from index.store.view import Index
from patchdiff.credentials import redacted
from patchdiff.edits.files import EXECUTABLE, REGULAR
from patchdiff.edits.text import bare_lines, text_view
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.models import Purged
from patchdiff.limits import MIB

MAX_KEPT_CHARACTERS = 12 * MIB


def lines_of(content: bytes | None) -> list[str] | None:
    """Without their ends. None for what is absent or binary."""
    view = text_view(content) if content is not None else None
    return bare_lines(view.text) if view else None


class _Kept:
    """Looking for credentials is the slow part of showing a file, so a process keeps the outcome by blob."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.texts: OrderedDict[str, str] = OrderedDict()
        self.characters = self.purges = 0

    def get(self, blobs: set[str], purges: int) -> dict[str, str]:
        with self.lock:
            if purges != self.purges:
                self.texts.clear()
                self.characters, self.purges = 0, purges
            found = {blob: self.texts[blob] for blob in blobs if blob in self.texts}
        for blob, content in read_blobs(blobs - found.keys()) if len(found) < len(blobs) else ():
            if content is not None and len(content) <= MAX_SOURCE_BYTES and (view := text_view(content)):
                found[blob] = redacted(view.text)
        with self.lock:
            for blob, text in found.items() if purges == self.purges else ():
                self.characters += 0 if blob in self.texts else len(text)
                self.texts[blob] = text
                self.texts.move_to_end(blob)
            while self.characters > MAX_KEPT_CHARACTERS:
                self.characters -= len(self.texts.popitem(last=False)[1])
        return found


_kept = _Kept()


class Sources:
    """For one pack."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self._purges = Purged.objects.count()
        self._lines: dict[str, list[str] | None] = {}

    def read_ahead(self, paths: Iterable[str]) -> None:
        entries = {path: self.index.catalogue.entries.get(path) for path in paths if path not in self._lines}
        blobs = {path: entry.blob for path, entry in entries.items() if entry and entry.mode in (REGULAR, EXECUTABLE)}
        texts = _kept.get(set(blobs.values()), self._purges)
        for path in entries:
            text = texts.get(blobs.get(path, ""))
            self._lines[path] = None if text is None else bare_lines(text)

    def is_text(self, path: str) -> bool:
        self.read_ahead([path])
        return self._lines[path] is not None

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self.read_ahead([path])
        return self._lines[path] or []

    def blob(self, path: str) -> str:
        return self.index.catalogue.entries[path].blob
