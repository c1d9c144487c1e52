"""What edits work on: files, and a read-only tree of them."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, Protocol

REGULAR = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"
FOLDER = "040000"


class File(NamedTuple):
    """A symlink's content is the path that it points to."""

    content: bytes
    mode: str = REGULAR


class Tree(Protocol):
    def file(self, path: str) -> File | None: ...

    def listing(self, folder: str) -> Mapping[str, str]:
        """Name to mode for everything directly inside `folder`; the top folder is ""."""


class MemoryTree:
    def __init__(self, files: Mapping[str, File]) -> None:
        self.files = files

    def file(self, path: str) -> File | None:
        return self.files.get(path)

    def listing(self, folder: str) -> Mapping[str, str]:
        return self._folders.get(folder, {})

    @cached_property
    def _folders(self) -> dict[str, dict[str, str]]:
        folders: dict[str, dict[str, str]] = {}
        for path, file in self.files.items():
            mode = file.mode
            while path:
                path, _, name = path.rpartition("/")
                folders.setdefault(path, {})[name] = mode
                mode = FOLDER
        return folders
