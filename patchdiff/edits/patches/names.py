"""Which file of the repository a diff's two names mean."""

from collections.abc import Callable

from patchdiff.edits.paths import check_spelling

Exists = Callable[[str], bool]

NO_FILE = "/dev/null"
# git's own, and those of `diff.mnemonicPrefix`.
PREFIXES = ("a/", "b/", "c/", "i/", "o/", "w/")


def tidy(name: str) -> str:
    return name.removeprefix("./")


def resolve_names(old: str, new: str, exists: Exists) -> tuple[str | None, str | None]:
    """The paths before and after, for a diff without git's header. None is a side without a file."""
    if old == NO_FILE:
        return None, None if new == NO_FILE else tidy(new.removeprefix("b/"))
    if new == NO_FILE:
        return _unprefixed(old, exists), None
    if old == new:
        path = _unprefixed(old, exists)
        return path, path
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
    if old_top and new_top and old_rest and old_rest == new_rest:
        # Two copies of the tree, as in `diff -ru old new`, unless the names are real paths as they stand.
        check_spelling(tidy(new))
        is_prefixed = (old_top, new_top) == ("a", "b")
        real = [] if is_prefixed else [path for path in (old_rest, tidy(new), tidy(old)) if exists(path)]
        path = real[0] if real else tidy(old_rest)
        return path, path
    if old.startswith("a/") and new.startswith("b/"):
        old, new = tidy(old_rest), tidy(new_rest)
        if not old.startswith(new) and not new.startswith(old):
            return old, new
    # A file and its copy, as in `diff -u app.py.orig app.py` or `diff -u app.py app.py.new`.
    old, new = _unprefixed(old, exists), _unprefixed(new, exists)
    path = old if exists(old) and (new.startswith(old) or not exists(new)) else new
    if path == old and not new.startswith("/"):
        check_spelling(new)
    return path, path


def _unprefixed(name: str, exists: Exists) -> str:
    name = tidy(name)
    return name[2:] if name.startswith(("a/", "b/")) and (exists(name[2:]) or not exists(name)) else name


def strip_git_prefixes(old: str, new: str) -> tuple[str, str]:
    """For the names of a `diff --git` line. They are equal only if it was made with `--no-prefix`."""
    if old == new:
        return old, new
    if old.partition("/")[2] == new.partition("/")[2] != "" or (old[:2] in PREFIXES and new[:2] in PREFIXES):
        return tidy(old.partition("/")[2]), tidy(new.partition("/")[2])
    return old, new
