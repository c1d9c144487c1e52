"""What edits work on: files, and a read-only tree of them."""

from collections.abc import Mapping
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
        prefix = f"{folder}/" if folder else ""
        names = {}
        for path, file in self.files.items():
            if path.startswith(prefix):
                name, slash, _ = path[len(prefix) :].partition("/")
                names[name] = FOLDER if slash else file.mode
        return names
