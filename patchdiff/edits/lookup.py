"""Getting the file that an edit names, or the refusal that says why not."""

from patchdiff.edits import paths
from patchdiff.edits.files import SUBMODULE, SYMLINK, File, Tree
from patchdiff.errors import Refusal


def existing_file(tree: Tree, path: str) -> File:
    file = tree.file(path)
    if file is None:
        paths.check_place(tree, path)
        advice = "Check the path, or create the file. Files that git ignores are not part of a change."
        raise Refusal("path_absent", f"There is no file {path}.", advice, path=path)
    if file.mode == SUBMODULE:
        raise paths.invalid(path, "is a submodule", "Register the submodule as a repository of its own.")
    return file


def editable_file(tree: Tree, path: str) -> File:
    file = existing_file(tree, path)
    if file.mode == SYMLINK:
        real = paths.link_destination(path, file)
        raise paths.invalid(path, f"is a symlink to {real}", f"Edit {real} instead.", real_path=real)
    return file


def require_vacant(tree: Tree, path: str) -> None:
    if tree.file(path):
        raise Refusal("path_exists", f"{path} already exists.", "Edit that file, or choose another name.", path=path)
