"""Merging a change's files with what its base has become, three ways."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from patchdiff import home
from patchdiff.edits.files import EXECUTABLE, REGULAR, File
from patchdiff.edits.text import Splice, TextView, text_view, to_lf
from patchdiff.errors import Refusal
from patchdiff.git import GitFailed, git
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.overlays import ChangedFile, file_of
from patchdiff.ledger.snapshots import Entry, difference, entry_at, folders_above, manifest

SIDES = ("change", "old_base", "new_base")
# Longer than any that a file is likely to hold itself.
MARKER = 41
HUNK = re.compile(
    rf"^<{{{MARKER}}} change\n(.*?)^\|{{{MARKER}}} old_base\n(.*?)^={{{MARKER}}}\n(.*?)^>{{{MARKER}}} new_base\n",
    re.DOTALL | re.MULTILINE,
)
LEFT_MARKER = re.compile(r"^(<{7} change|>{7} new_base)$", re.MULTILINE)
MAX_RENAME_CANDIDATES = 200
MAX_CONFLICT_TEXT = 200_000


class Edit(NamedTuple):
    """What becomes of one file of the new base."""

    old_path: str
    before: File | None
    path: str
    after: File | None


class Merged(NamedTuple):
    edits: list[Edit]
    conflicts: list[dict[str, Any]]


class Resolution(NamedTuple):
    """One of the three: a side to take whole, or the file as it should be."""

    take: str = ""
    text: str | None = None
    content: bytes | None = None


def merge(files: list[ChangedFile], old_base: str, new_base: str, resolutions: Mapping[str, Resolution]) -> Merged:
    """`resolutions` are by the path of a conflict."""
    upstream = difference(old_base, new_base)
    taken = {file.path for file in files}
    added = {path: new for path, (old, new) in upstream.items() if new and not old and path not in taken}
    merged, unused = Merged([], []), set(resolutions)
    for file in files:
        source, path = _paths(file, new_base, added)
        old, ours = file_of(file.before, file.old_path), file_of(file.after, file.path)
        theirs = file_of(entry_at(new_base, source), source)
        after, conflict = _merge_file(old, ours, theirs)
        if source != path and (occupant := file_of(entry_at(new_base, path), path)):
            # The change moves a file to a name that the base now has too.
            merged.edits.append(Edit(source, theirs, source, None))
            source, theirs = path, occupant
            after, conflict = _merge_file(None, ours if conflict else after, occupant)
        if conflict and path in resolutions:
            unused.remove(path)
            after, conflict = _resolved(path, resolutions[path], ours, theirs), None
        if conflict:
            merged.conflicts.append({"path": path, "text": None, "hunks": []} | conflict)
        else:
            merged.edits.append(Edit(source if theirs else path, theirs, path if after else source, after))
    edits = [edit for edit in merged.edits if edit.before != edit.after or edit.old_path != edit.path]
    for edit in _obstructed(edits, new_base):
        edits.remove(edit)
        if resolutions.get(edit.path, Resolution()).take != "base":
            merged.conflicts.append({"path": edit.path, "kind": "in_the_way", "text": None, "hunks": []})
        unused.discard(edit.path)
    if unused:
        advice = "Resolve only the paths that the rebase reports; edit other files afterwards."
        raise Refusal("resolution_unneeded", f"{min(unused)} has no conflict.", advice, path=min(unused))
    return Merged(edits, merged.conflicts)


def _paths(file: ChangedFile, new_base: str, added: dict[str, Entry]) -> tuple[str, str]:
    """Where the new base has the file, and where it ends up. An edit follows a file that was renamed under it."""
    if not file.before or entry_at(new_base, file.old_path):
        return file.old_path, file.path
    if file.old_path != file.path and entry_at(new_base, file.path):
        return file.path, file.path
    if (renamed := _renamed_to(file.old_path, file.before, added)) is None or not file.after:
        return file.old_path, file.path
    del added[renamed]
    return renamed, renamed if file.old_path == file.path else file.path


def _renamed_to(path: str, entry: Entry, added: Mapping[str, Entry]) -> str | None:
    """The only added file that has most of the lines of the one that went. Two such are no answer."""
    alike = [other for other, new in added.items() if new.blob == entry.blob]
    if not alike:
        kin = [other for other in added if Path(other).suffix == Path(path).suffix]
        kin = sorted(kin, key=lambda other: Path(other).name != Path(path).name)[:MAX_RENAME_CANDIDATES]
        contents = read_blobs([entry.blob, *(added[other].blob for other in kin)])
        lines = {blob: [line for line in (content or b"").splitlines() if line.strip()] for blob, content in contents}
        alike = [o for o in kin if Indel.normalized_similarity(lines[entry.blob], lines[added[o].blob]) > 0.5]
    return alike[0] if len(alike) == 1 else None


def _merge_file(old: File | None, ours: File | None, theirs: File | None) -> tuple[File | None, dict[str, Any] | None]:
    if theirs in (old, ours):
        return ours, None
    if ours is None or theirs is None:
        return None, {"kind": "deleted_in_base" if ours else "deleted_in_change"}
    if ours == old:
        return theirs, None
    if {file.mode for file in (old, ours, theirs) if file} - {REGULAR, EXECUTABLE}:
        return None, {"kind": "not_text"}
    mode, original = theirs.mode if old and ours.mode == old.mode else ours.mode, old.content if old else None
    if theirs.content in (original, ours.content):
        return File(ours.content, mode), None
    if ours.content == original:
        return File(theirs.content, mode), None
    views = [view for content in (ours.content, original or b"", theirs.content) if (view := text_view(content))]
    if len(views) < len(SIDES):
        return None, {"kind": "not_text"}
    # A side that converted every line end, or the encoding, has its way without that being a conflict.
    forms = [(view.eol, view.encoding, view.bom) for view in views]
    form = views[2] if forms[0] == forms[1] else views[0]
    is_converted = len(set(forms)) > 1 and all(view.eol != "mixed" for view in views)
    text = _merge_text([view.text if is_converted else view.stored for view in views])
    if HUNK.search(to_lf(text)):
        return None, {"kind": "content" if old else "both_added"} | _described(to_lf(text))
    return File(form.encode(text.replace("\n", "\r\n") if is_converted and form.eol == "crlf" else text), mode), None


def _merge_text(texts: list[str]) -> str:
    with tempfile.TemporaryDirectory(dir=home.folder("cache")) as name:
        scratch = Path(name)
        for side, text in zip(SIDES, texts, strict=True):
            (scratch / side).write_bytes(text.encode(errors="surrogatepass"))
        failure = None
        try:
            git(scratch, "merge-file", "--diff3", f"--marker-size={MARKER}", *SIDES)
        except GitFailed as failed:
            # Its exit code counts the conflicts.
            failure = failed
        merged = (scratch / SIDES[0]).read_bytes().decode(errors="surrogatepass")
    if failure and not HUNK.search(to_lf(merged)):
        raise failure
    return merged


def _described(marked: str) -> dict[str, Any]:
    if len(marked) > MAX_CONFLICT_TEXT:
        text = None
    else:
        text = HUNK.sub(r"<<<<<<< change\n\1||||||| old_base\n\2=======\n\3>>>>>>> new_base\n", marked)
    hunks = [
        {"line": marked.count("\n", 0, found.start()) + 1} | dict(zip(SIDES, found.groups(), strict=True))
        for found in HUNK.finditer(marked)
    ]
    return {"text": text, "hunks": hunks}


def _resolved(path: str, resolution: Resolution, ours: File | None, theirs: File | None) -> File | None:
    if resolution.take:
        return ours if resolution.take == "change" else theirs
    model = theirs or ours
    assert model is not None
    if resolution.content is not None:
        return File(resolution.content, (ours or model).mode)
    if LEFT_MARKER.search(text := to_lf(resolution.text or "")):
        message = f"The text for {path} still has conflict markers."
        raise Refusal("conflict_unresolved", message, "Send the file as it should be, without them.", path=path)
    view = text_view(model.content) or TextView("", "utf-8")
    return File(view.spliced([Splice(0, len(view.text), text)]), (ours or model).mode)


def _obstructed(edits: list[Edit], new_base: str) -> list[Edit]:
    """The new files whose name, or whose folder's, the base has given to a folder or a file."""
    new = [edit for edit in edits if edit.after and not entry_at(new_base, edit.path)]
    if not new:
        return []
    gone = {edit.old_path for edit in edits if not edit.after or edit.old_path != edit.path}
    staying = manifest(new_base).keys() - gone
    folders = folders_above(staying)
    return [edit for edit in new if edit.path in folders or folders_above([edit.path]) & staying]
