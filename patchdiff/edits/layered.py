"""A tree with some of its paths replaced or deleted."""

from collections.abc import Mapping

from patchdiff.edits.files import FOLDER, File, Tree


class LayeredListing:
    """The folders of `below` as they look after some paths were written or deleted."""

    def __init__(self, below: Tree) -> None:
        self.below = below
        self._own: dict[str, dict[str, str | None]] = {}
        self._folders: dict[str, set[str]] = {}
        self._merged: dict[str, dict[str, str]] = {}

    def note(self, path: str, mode: str | None) -> None:
        folder, _, name = path.rpartition("/")
        self._own.setdefault(folder, {})[name] = mode
        if mode and folder in self._merged:
            self._merged[folder][name] = mode
        else:
            self._merged.pop(folder, None)
        while folder:
            folder, _, name = folder.rpartition("/")
            self._folders.setdefault(folder, set()).add(name)
            if mode and folder in self._merged:
                self._merged[folder][name] = FOLDER
            else:
                self._merged.pop(folder, None)

    def listing(self, folder: str) -> Mapping[str, str]:
        if folder not in self._merged:
            self._merged[folder] = self._merge(folder)
        return self._merged[folder]

    def _merge(self, folder: str) -> dict[str, str]:
        names = dict(self.below.listing(folder))
        for name, mode in self._own.get(folder, {}).items():
            if mode:
                names[name] = mode
            elif names.get(name) != FOLDER:
                names.pop(name, None)
        for name in self._folders.get(folder, ()):
            if self.listing(f"{folder}/{name}" if folder else name):
                names[name] = FOLDER
            elif names.get(name) == FOLDER:
                del names[name]
        return names


class Draft(LayeredListing):
    """The state that a transaction has reached so far."""

    def __init__(self, below: Tree) -> None:
        super().__init__(below)
        self.written: dict[str, File | None] = {}
        self.moved_from: dict[str, str] = {}

    def file(self, path: str) -> File | None:
        return self.written[path] if path in self.written else self.below.file(path)

    def write(self, path: str, file: File | None) -> None:
        self.written[path] = file
        self.note(path, file.mode if file else None)

    def note_move(self, old: str, new: str) -> None:
        self.moved_from[new] = self.moved_from.pop(old, old)
