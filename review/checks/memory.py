"""A change between two sets of files that are held in memory, with no stored index behind them."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

from index.languages.facts import Facts
from index.languages.registry import Unreadable, extract, indexed_language
from index.resolve.model import MemorySource
from index.resolve.resolver import Resolver
from patchdiff.edits.files import REGULAR
from review.checks.view import ChangeView, FileChange, Hits, Version


@lru_cache(maxsize=256)
def _facts(language: str, content: bytes) -> Facts | None:
    try:
        return extract(language, content)
    except Unreadable:
        return None


class MemorySnapshot(MemorySource):
    def __init__(self, contents: Mapping[str, bytes]) -> None:
        facts = {path: _facts(language, contents[path]) for path in contents if (language := indexed_language(path))}
        super().__init__(contents, {path: found for path, found in facts.items() if found})

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self)

    def content(self, path: str) -> bytes | None:
        return self._contents.get(path)

    def search(self, text: str) -> Hits:
        holders = (path for path in sorted(self.paths()) if text.encode() in self._contents[path])
        lines = ((path, *line) for path in holders for line in enumerate((self.text(path) or "").split("\n"), 1))
        return Hits([line for line in lines if text in line[2]])


def view_between(
    old: Mapping[str, bytes], new: Mapping[str, bytes], moved_from: Mapping[str, str], **more: Any
) -> ChangeView:
    before, after = MemorySnapshot(old), MemorySnapshot(new)
    paths = {*old, *new} - {source for source in moved_from.values() if source not in new}
    files = [
        FileChange(
            Version(before, source, REGULAR if source in old else ""),
            Version(after, path, REGULAR if path in new else ""),
        )
        for path in sorted(paths)
        if (source := moved_from.get(path, path)) != path or old.get(path) != new.get(path)
    ]
    return ChangeView(before=before, after=after, files=files, search=after.search, **more)
