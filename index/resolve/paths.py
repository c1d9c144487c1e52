"""Paths as a snapshot spells them, in which the top folder is empty."""

import posixpath


def join(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path
