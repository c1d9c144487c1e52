"""The files that a folder or a pattern in a manifest stands for."""

# pathlib globs hidden files too, follows symlinks to make a path absolute, and raises on a name that is too long.
# ruff: noqa: PTH100, PTH112, PTH113, PTH118, PTH207

import glob
import os
import re
from pathlib import Path

from patchdiff.git import GitFailed, git_records

WILDCARD = re.compile(r"[*?[]")


def files_matching(folder: Path, name: str) -> list[str] | None:
    """None if `name` is neither. Hidden and ignored files stay out, since a prompt leaves the machine."""
    if os.path.isdir(folder / name):
        pattern = os.path.join(glob.escape(name), "**")
    elif WILDCARD.search(name) and "\0" not in name and not os.path.lexists(folder / name):
        pattern = name
    else:
        return None
    found = {os.path.normpath(path) for path in glob.iglob(pattern, root_dir=folder, recursive=True)}
    return sorted(path for path in _not_ignored(folder, found) if os.path.isfile(folder / path))


def _not_ignored(folder: Path, paths: set[str]) -> set[str]:
    try:
        listed = git_records(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":/")
    except GitFailed:
        return paths
    known = {os.path.abspath(folder / path) for path in listed}
    return {path for path in paths if os.path.abspath(folder / path) in known}
