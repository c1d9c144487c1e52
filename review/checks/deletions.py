"""Files that a change deletes or renames."""

import posixpath
import re
from collections.abc import Iterator

from index.resolve.model import Symbol
from patchdiff.wording import counted
from review.checks.finding import Gap
from review.checks.manifests import manifest_kind
from review.checks.reshaping import reshaping
from review.checks.rule import Kind, Results, rule
from review.checks.view import ChangeView, FileChange, Hits
from review.checks.weakened_tests import pairing
from review.wording import listed, quoted

# Each one reads the whole repository.
MAX_SEARCHES = 20

STILL_USED = Kind(
    "file_deleted",
    "block",
    "A deleted file is still imported, or a definition in it is still referred to.",
    "Update each of these places, or keep the file.",
)
DELETED = Kind(
    "file_deleted",
    "confirm",
    "A file is deleted. The finding holds what the import graph and a text search say about it.",
    "Check that nothing outside the repository needs it.",
)
BULK_DELETE = Kind("bulk_delete", "confirm", "Many files are deleted. They are one finding.", DELETED.next_action)
BULK_RENAME = Kind(
    "bulk_rename",
    "confirm",
    "Many files are renamed, or one symbol is renamed across many files.",
    "Check that the renaming was asked for, and keep it apart from other work.",
)


def _moved_whole(change: ChangeView) -> dict[FileChange, FileChange]:
    """Deleted files that are added again, byte for byte, under another name."""
    added = {file.new.content: file for file in change.files if file.status == "added" and file.new.content}
    return {file: added[file.old.content] for file in change.files if not file.new.exists and file.old.content in added}


@rule("deleted files", STILL_USED, DELETED, BULK_DELETE)
def deleted_files(change: ChangeView) -> Results:
    if not (deleted := [file for file in change.files if not file.new.exists]):
        return
    # Tests are judged one by one, wherever they went.
    spoken_for = {pair.file for pair in pairing(change).pairs if pair.old.is_test} | set(_moved_whole(change))
    searches: dict[str, Hits] = {}
    unused: dict[str, list[str]] = {}
    for file in change.in_time(deleted):
        if (name := _known_as(file.path)) not in searches and len(searches) < MAX_SEARCHES:
            searches[name] = change.search(name)
        hits = searches.get(name, Hits([], "Too many files are deleted to search for each."))
        if places := sorted({*_surviving_uses(change, file), *_surviving_imports(change, file, hits)}):
            headline = f"{file.path} is deleted, but still used in {counted(len(places), 'place')}."
            message = listed(headline, [f"{path}:{line}" for path, line in places])
            yield STILL_USED.found(message, file.path, references=[{"path": p, "line": n} for p, n in places[:200]])
        elif file not in spoken_for:
            unused[file.path] = _evidence(change, file, hits)
    if len(searches) < len({_known_as(file.path) for file in deleted}):
        yield Gap("mentions of deleted files", f"The text search covered the first {MAX_SEARCHES} names.")
    if len(deleted) >= change.policy.bulk_files and unused:
        lines = [f"{path}: {' '.join(evidence[:2])}" for path, evidence in unused.items()]
        yield BULK_DELETE.found(listed(f"{counted(len(deleted), 'file')} are deleted.", lines, 100))
    else:
        yield from (DELETED.found(listed(f"{path} is deleted.", lines), path) for path, lines in unused.items())


def _known_as(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    return posixpath.basename(folder) or stem if stem in ("__init__", "index") else stem


def _surviving_uses(change: ChangeView, file: FileChange) -> Iterator[tuple[str, int]]:
    tops = [number for number, definition in enumerate(file.old.definitions) if definition.parent <= 0]
    for number in change.in_time(tops):
        for use in change.before.resolver.references(Symbol(file.path, number)):
            user = change.by_old_path.get(use.path)
            if use.resolution.kind != "static" or use.reference.kind == "string":
                continue
            if user and (not user.new.exists or use.reference.line in user.removed):
                continue
            path, line = (user.path, user.new_line(use.reference.line)) if user else (use.path, use.reference.line)
            facts = change.after.facts(path)
            for at, reference in enumerate(facts.references if facts else ()):
                if (reference.line, reference.name) == (line, use.reference.name):
                    now = change.after.resolver.resolve(path, at)
                    # The name may come from elsewhere now, by an import that the change rewrote.
                    if not now.targets and (now.kind == "unresolved" or (not user and reference.kind == "import")):
                        yield path, line


def _surviving_imports(change: ChangeView, file: FileChange, hits: Hits) -> Iterator[tuple[str, int]]:
    """Also those that bind no name, such as a style sheet's."""
    for path in change.in_time(dict.fromkeys(path for path, *_ in hits.lines)):
        old, new = change.before.facts(path), change.after.facts(path)
        if not old or not new:
            continue
        gone = {
            (found.module, found.name)
            for number, found in enumerate(old.imports)
            if change.before.resolver.imported(path, number) == ("static", (file.path,))
        }
        for number, found in enumerate(new.imports):
            is_needed = (found.module, found.name) in gone and not found.optional
            if is_needed and change.after.resolver.imported(path, number).kind not in ("static", "ambiguous"):
                yield path, found.line


def _evidence(change: ChangeView, file: FileChange, hits: Hits) -> list[str]:
    name = _known_as(file.path)
    whole_word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    # A lock file speaks of other projects, and would crowd out the rest.
    own = (hit for hit in hits.lines if not ((kind := manifest_kind(hit[0])) and kind.is_lock))
    mentions = [f"{path}:{line}: {quoted(text)}" for path, line, text in own if whole_word.search(text)]
    graph = (
        "Import graph: no static reference survives." if file.old.facts else "Import graph: the file is not indexed."
    )
    return [graph, f"Text search: {counted(len(mentions), 'line')} with `{name}`. {hits.cut}".strip(), *mentions]


@rule("renames", BULK_RENAME)
def renames(change: ChangeView) -> Results:
    moves = [f"{file.old.path} → {file.path}" for file in change.files if file.status == "renamed"]
    moves += [f"{old.path} → {new.path}" for old, new in _moved_whole(change).items()]
    if len(moves) >= change.policy.bulk_files:
        yield BULK_RENAME.found(listed(f"{counted(len(moves), 'file')} are renamed.", moves, 100))
    if len(change.files) < change.policy.bulk_files or not (renamed := reshaping(change).renamed):
        return
    words = {
        file.path: [set(re.findall(r"\w+", "\n".join(side.values()))) for side in (file.removed, file.added)]
        for file in change.in_time(change.files)
    }
    for old, new in change.in_time(renamed.items()):
        paths = [path for path, (went, came) in words.items() if old in went and new in came]
        if len(paths) >= change.policy.bulk_files:
            yield BULK_RENAME.found(listed(f"`{old}` is renamed to `{new}` in {counted(len(paths), 'file')}.", paths))
