"""Which paths an edit may name."""

import posixpath
import re
import unicodedata

from patchdiff.edits.files import SUBMODULE, SYMLINK, File, Tree
from patchdiff.errors import Refusal
from patchdiff.limits import MAX_NAME_BYTES, MAX_PATH_BYTES

# Windows also reaches .git as "GIT~1" and with trailing dots or spaces; macOS ignores these invisible marks.
GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)
IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
MAX_DEPTH = 100
MAX_LINK_HOPS = 40


def invalid(path: str, why: str, next_action: str = "", **details: str) -> Refusal:
    next_action = next_action or "Name the file from the repository's top folder, such as src/app.py."
    shown = path[:300].encode(errors="replace").decode().replace("\0", "?")
    return Refusal("path_invalid", f"The path {path[:300]!r} {why}.", next_action, path=shown, **details)


def is_well_spelled(path: str) -> bool:
    try:
        check_spelling(path)
    except Refusal:
        return False
    return True


def _is_git_folder(name: str) -> bool:
    return GIT_FOLDER.fullmatch(IGNORED_BY_MACOS.sub("", name)) is not None


def check_spelling(path: str) -> None:
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise invalid(path, "is not valid Unicode") from None
    if "\0" in path:
        raise invalid(path, "holds a NUL")
    if path.startswith(("/", "\\")) or re.match(r"[A-Za-z]:[/\\]", path):
        raise invalid(path, "is absolute")
    if len(encoded) > MAX_PATH_BYTES or any(len(name) > MAX_NAME_BYTES for name in encoded.split(b"/")):
        limits = f"Keep each name within {MAX_NAME_BYTES} bytes and the path within {MAX_PATH_BYTES}."
        raise invalid(path, "is too long", limits)
    if path.count("/") > MAX_DEPTH:
        raise invalid(path, "is too deep", f"Keep it within {MAX_DEPTH} folders.")
    if {"", "."} & set(path.split("/")):
        raise invalid(path, "has an empty or '.' part")
    for name in re.split(r"[/\\]", path):
        if name == "..":
            raise invalid(path, "goes through '..'")
        if _is_git_folder(name):
            raise invalid(path, "is inside git's own folder", "Edit only the repository's files.")


def check_place(tree: Tree, path: str) -> None:
    """Refuse a file at `path` that a checkout could not hold beside the rest of `tree`."""
    folder = ""
    for name in path.split("/"):
        here = posixpath.join(folder, name)
        if here == path and (inside := tree.listing(path)):
            if (link := tree.file(path)) and link.mode == SYMLINK:
                raise _blocked_by(f"{path}/{min(inside)}", path, link)
            raise Refusal("path_exists", f"{path} is a folder.", "Choose another name.", path=path)
        if here != path and (file := tree.file(here)):
            raise _blocked_by(path, here, file)
        folder = here


def _blocked_by(path: str, here: str, file: File) -> Refusal:
    if file.mode == SYMLINK:
        real = link_destination(here, file) + path[len(here) :]
        return invalid(path, f"goes through the symlink {here}", f"Use the real path, {real}.", real_path=real)
    kind = "a submodule" if file.mode == SUBMODULE else "a file"
    return invalid(path, f"goes through {here}, which is {kind}", "Choose a path in one of this repository's folders.")


def check_case(tree: Tree, paths: list[str]) -> None:
    """Refuse new names that macOS and Windows would take for a neighbour's."""
    folded: dict[str, dict[str, list[str]]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        if folder not in folded:
            folded[folder] = {}
            for neighbour in tree.listing(folder):
                folded[folder].setdefault(_fold(neighbour), []).append(neighbour)
        if twins := [twin for twin in folded[folder].get(_fold(name), []) if twin != name]:
            other = posixpath.join(folder, twins[0])
            raise invalid(path, f"differs from {other} only by case", f"Use {other}, or a different name.")


def _fold(name: str) -> str:
    return unicodedata.normalize("NFD", IGNORED_BY_MACOS.sub("", name)).casefold()


def link_destination(path: str, link: File) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link.content.decode(errors="replace")))


def check_link(tree: Tree, path: str) -> None:
    """Refuse a symlink that leads out of the repository, directly or by way of other links."""
    if posixpath.basename(path).lower() == ".gitmodules":
        raise invalid(path, "may not be a symlink, as git refuses that", "Make it a regular file.")
    place: list[str] = []
    pending = path.split("/")
    hops = 0
    while pending:
        name = pending.pop(0)
        if name in ("", "."):
            continue
        if (name == ".." and not place) or _is_git_folder(name):
            raise _leaves(path)
        if name == "..":
            place.pop()
        elif tree.listing("/".join(place)).get(name) == SYMLINK and (link := tree.file("/".join([*place, name]))):
            hops += 1
            if hops > MAX_LINK_HOPS or not _is_relative(link.content):
                raise _leaves(path)
            pending[:0] = link.content.decode(errors="replace").split("/")
        elif len(place) > MAX_DEPTH:
            raise _leaves(path)
        else:
            place.append(name)


def _is_relative(destination: bytes) -> bool:
    is_absolute = re.match(rb"[/\\]|[A-Za-z]:[/\\]", destination)
    return 0 < len(destination) <= MAX_PATH_BYTES and b"\0" not in destination and not is_absolute


def _leaves(path: str) -> Refusal:
    advice = "Point the link at a relative path inside the repository."
    return invalid(path, "is a symlink that does not lead to a place in the repository", advice)
