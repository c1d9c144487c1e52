"""`patchdiff preflight`."""

import contextlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Any

import click
import msgspec

from patchdiff.client.connection import connect
from patchdiff.client.context import RANGE
from patchdiff.client.loop.exits import Gate, json_option
from patchdiff.client.loop.limits import Limits
from patchdiff.client.loop.patterns import files_matching
from patchdiff.client.output import say_json
from patchdiff.documents import read_document
from patchdiff.edits.text import split_lines, text_view
from patchdiff.errors import Malformed, NotFound, Refusal
from patchdiff.git import resolve_commit
from patchdiff.receipts import Part, check_budget, estimate_tokens, measure

Positive = Annotated[int, msgspec.Meta(ge=1)]
FORM = 'A manifest is JSON or YAML such as {"files": ["a.py", {"path": "b.py", "end_line": 40}], "question": "..."}.'
SYNONYMS = {
    "requirement": "question",
    "task": "question",
    "prompt": "question",
    "budget": "budget_tokens",
    "budget_chars": "budget_characters",
}
COMMIT = re.compile(r"[0-9a-f]{7,64}")


class Wanted(msgspec.Struct, forbid_unknown_fields=True):
    path: str
    start_line: Positive = 1
    end_line: Positive | None = None
    why: str = ""


# A misspelt budget must not pass for none.
class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    files: list[str | Wanted] = []
    question: str = ""
    acceptance: list[str] = []
    base_commit: str = ""
    budget_tokens: Positive | None = None
    budget_characters: Positive | None = None


@click.command(cls=Gate)
@click.argument("manifest", type=click.File("rb"))
@click.option(
    "--budget",
    "--budget-tokens",
    "budget",
    type=click.IntRange(1),
    help=f"Estimated tokens. Default: the manifest's `budget_tokens`, or {Limits.budget_tokens}.",
)
@click.option("--change", "change_id", type=int, help="Also store the receipt in this change's trail.")
@json_option
def preflight(manifest: IO[bytes], budget: int | None, change_id: int | None, as_json: bool) -> None:
    """Build the payload of MANIFEST's files and question, and print it if it fits. Its receipt goes to standard error.

    Nothing is ever cut. Exit 1 if it is over budget, 5 if the manifest or a file cannot be read, 64 for wrong usage.
    """
    wanted = _read_manifest(manifest.read())
    files = [_wanted(one) if isinstance(one, str) else one for one in wanted.files]
    folder = _folder_of(files, Path(str(getattr(manifest, "name", "."))).parent)
    left_out: list[str] = []
    pieces = [piece for one in files for piece in _pieces(folder, one, left_out)]
    closing = [wanted.question, "".join(f"- {line}\n" for line in wanted.acceptance)]
    payload = "\n".join(filter(None, [*(text for text, _ in pieces), *closing])).encode(errors="replace").decode()
    measured, budget = measure(payload), budget or wanted.budget_tokens or Limits.budget_tokens
    receipt = {"files": [entry for _, entry in pieces], **measured.as_json(), "budget_tokens": budget}
    head = _head(folder, wanted.base_commit)
    if change_id is not None:
        _store(change_id, receipt)
    if left_out:
        receipt["not_text"] = left_out
    if head:
        receipt["base_commit"] = head
    click.echo(json.dumps(receipt, indent=2), err=True)
    parts = [Part(entry["path"], estimate_tokens(text)) for text, entry in pieces]
    check_budget(measured.estimated_tokens, budget, parts)
    if wanted.budget_characters and measured.characters > wanted.budget_characters:
        message = f"The payload has {measured.characters:,} characters, and the budget is {wanted.budget_characters:,}."
        raise Refusal("budget_exceeded", f"{message} Nothing was cut.", "Drop or narrow a file, or raise the budget.")
    if as_json:
        say_json({"text": payload, "receipt": receipt})
    else:
        sys.stdout.buffer.write(payload.encode())


def _read_manifest(source: bytes) -> Manifest:
    given = read_document(source, "The manifest", "manifest_invalid")
    if isinstance(given, dict):
        given = {SYNONYMS.get(name, name): value for name, value in given.items()}
        given |= {name: [given[name]] for name in ("files", "acceptance") if isinstance(given.get(name), str)}
    try:
        found = msgspec.convert({"files": given} if isinstance(given, list) else given, Manifest, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Malformed("manifest_invalid", f"The manifest cannot be read: {error}.", FORM) from None
    if not found.files and not found.question:
        raise Malformed("manifest_invalid", "The manifest has neither files nor a question.", FORM)
    return found


def _wanted(file: str) -> Wanted:
    """`a.py:5-30` is a range, as it is for `patchdiff context --only`."""
    if (found := RANGE.fullmatch(file)) and all(len(number) < 10 and int(number) for number in found.groups("1")[1:]):
        return Wanted(found[1], int(found[2]), int(found[3] or found[2]))
    return Wanted(file)


def _head(folder: Path, expected: str) -> str:
    """Empty outside a repository. A manifest that was written for another commit is refused."""
    head = ""
    with contextlib.suppress(Refusal, OSError):
        head = resolve_commit(folder, "HEAD") or ""
    if expected and not (COMMIT.fullmatch(expected.lower()) and head.startswith(expected.lower())):
        message = f"The manifest is for the commit {expected[:64]!r}, and its files are at {head[:12] or 'no commit'}."
        raise Refusal("base_mismatch", message, "Check out that commit, or give `base_commit` this one's hash.")
    return head


def _folder_of(files: list[Wanted], beside: Path) -> Path:
    """One folder for all paths: the current one, unless the files are only beside the manifest."""
    with contextlib.suppress(OSError):
        if not all(_is_in(Path.cwd(), one.path) for one in files) and all(_is_in(beside, one.path) for one in files):
            return beside.absolute()
    return Path.cwd()


def _is_in(folder: Path, name: str) -> bool:
    return (folder / name).exists() or bool(files_matching(folder, name))


def _pieces(folder: Path, wanted: Wanted, left_out: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Of a folder or a pattern, the files that are not text go to `left_out`. One that is named is refused."""
    paths = files_matching(folder, wanted.path)
    if paths is None:
        yield _piece(folder, wanted)
        return
    if not paths:
        message = f"{wanted.path[:300]!r} holds or matches no file."
        raise NotFound("file_not_found", message, "Name a hidden or ignored file by its own path.")
    for path in paths:
        try:
            yield _piece(folder, msgspec.structs.replace(wanted, path=path))
        except Refusal as refusal:
            if refusal.code != "file_binary":
                raise
            left_out.append(path)


def _piece(folder: Path, wanted: Wanted) -> tuple[str, dict[str, Any]]:
    try:
        view = text_view((folder / wanted.path).read_bytes())
    except (OSError, ValueError) as error:
        message = f"{wanted.path[:300]!r} cannot be read: {getattr(error, 'strerror', error)}."
        raise NotFound("file_not_found", message, "Name files from the current folder, or the manifest's.") from None
    if view is None:
        raise Refusal("file_binary", f"{wanted.path} is not text.", "Leave it out.")
    lines = split_lines(view.text)
    start, end = wanted.start_line, min(wanted.end_line or len(lines), len(lines))
    if start > max(end, 1):
        message = f"{wanted.path} has {len(lines):,} lines, so {start} to {wanted.end_line or end} is no range of it."
        raise Refusal("range_invalid", message, "Give lines that it has.")
    part = f", lines {start}-{end} of {len(lines)}" if end - start + 1 < len(lines) else ""
    text = "".join(lines[start - 1 : end])
    entry = {"path": wanted.path, "start_line": start, "end_line": end or None, "why": wanted.why or "Asked for"}
    return f"--- {wanted.path}{part} ---\n{text}" + ("" if text.endswith("\n") else "\n"), entry


def _store(change_id: int, receipt: dict[str, Any]) -> None:
    try:
        connect().post(f"/changes/{change_id}/receipts", **receipt, label="preflight")
    except Refusal as refusal:
        # The server has stored it. The refusal that follows can name the files to drop.
        if refusal.code != "budget_exceeded":
            raise
