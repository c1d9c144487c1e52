"""Applying operations to files in memory, and writing small patches."""

import base64

import pytest

from patchdiff.edits.apply import apply
from patchdiff.edits.files import File, MemoryTree
from patchdiff.edits.operations import read_operations
from patchdiff.errors import Refusal


def as_files(files):
    return {
        path: file if isinstance(file, File) else File(file if isinstance(file, bytes) else file.encode())
        for path, file in files.items()
    }


def patched(before, *edits):
    """The files after `edits`: operations, or patches as text or bytes."""
    tree = as_files(before)
    outcome = apply(MemoryTree(tree), read_operations([_operation(edit) for edit in edits]), {})
    return {path: file for path, file in (tree | outcome.files).items() if file}


def _operation(edit):
    if isinstance(edit, bytes):
        return {"op": "patch", "base64": base64.b64encode(edit).decode()}
    return {"op": "patch", "text": edit} if isinstance(edit, str) else {"expected_target_version": 0} | edit


def refused(before, *edits):
    with pytest.raises(Refusal) as caught:
        patched(before, *edits)
    return caught.value


def check(before, edit, expected):
    """`expected` is all the files afterwards, or a refusal's code."""
    if isinstance(expected, str):
        refusal = refused(before, edit)
        assert refusal.code == expected, refusal.message
    else:
        assert patched(before, edit) == as_files(expected)


def table(cases):
    return pytest.mark.parametrize(("before", "edit", "expected"), cases.values(), ids=cases.keys())


def diff(hunks, path="f"):
    return f"--- a/{path}\n+++ b/{path}\n{hunks}"


def envelope(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def update(hunks, path="f"):
    return envelope(f"*** Update File: {path}\n{hunks}")


def block(search, replace, name="f\n"):
    return f"{name}<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"
