"""Paths as a snapshot spells them, in which the top folder is empty."""

import posixpath
from collections.abc import Iterator


def join(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def enclosing_folders(path: str) -> Iterator[str]:
    """Nearest first, down to the root, which is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path
