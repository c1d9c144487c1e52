"""The pack for an independent verifier: the requirement, the diff and the code around it.

It holds nothing that the author said: no plan, intent, note, comment or dead end.
"""

from collections.abc import Sequence
from typing import Any

from index.store.view import Index, index_of, query
from patchdiff.errors import NotFound
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.receipts import Part, check_budget, estimate_tokens
from review.changes.models import Revision
from review.changes.revisions import file_diff, files_of
from review.context.layers import Layers
from review.context.lexicon import Unit
from review.context.payloads import Payload, fill, receipt_of, section
from review.context.seeds import Ranking, Seed
from review.context.sheet import Sheet
from review.context.sources import Sources
from review.impact import outermost
from review.policy import Policy
from review.verify.reading import with_view

DEFAULT_BUDGET = 30_000
FOCUS = 12
# Percent of what the diff leaves. The changed definitions get what the others leave, too.
QUOTAS = {"definitions": 45, "call_sites": 22, "contracts": 13, "tests": 20}
BRIEF = """Look for ways in which this diff fails the requirement, or breaks the code around it.
Send each as a hypothesis, with a new test file that fails if you are right:
POST /api/v1/changes/{change}/hypotheses with `statement`, `test_path` and `test_text`.
The server runs it. An opinion without a test neither passes nor blocks anything."""


def build_verifier_pack(revision: Revision, budget: int, paths: Sequence[str]) -> Payload:
    """With `paths`, of only those changed files; the pack then says so."""
    every = files_of(revision)
    if unknown := set(paths) - {file.path for file in every}:
        message = f"Revision {revision.number} does not change {min(unknown)}."
        raise NotFound("path_absent", message, "Give paths from the change's `files`.", path=min(unknown))
    files = [file for file in every if not paths or file.path in paths]
    seeds = with_view(
        lambda view: [
            Seed(Unit(*changed.new_symbol, changed.new.start_line, changed.new.end_line), 1, "The diff changes it")
            for file in view.files
            for changed in (outermost(file.definitions) if file.provenance != "test" else ())
            if changed.new and changed.new_symbol
        ],
        revision.base,
        revision.snapshot,
        files,
        Policy(),
    )
    return _assemble(index_of(revision.snapshot), revision, files, len(every) - len(files), seeds, budget)


@query
def _assemble(
    index: Index, revision: Revision, files: list[ChangedFile], left_out: int, seeds: list[Seed], budget: int
) -> Payload:
    change, sheet = revision.change, Sheet(Sources(index))
    opening = section("Requirement", [change.requirement or change.title]).lstrip("\n")
    opening += section("Not shown", [f"Changed files that were not asked for: {left_out}."] if left_out else [])
    closing = section("Your task", [BRIEF.format(change=change.pk)])
    diffs = {file.path: section(f"Diff of {file.path}", [_diff(file)]) for file in files}
    parts = [Part(path, estimate_tokens(diff)) for path, diff in diffs.items()]
    sheet.used.update(task=estimate_tokens(opening + closing), diff=sum(part.estimated_tokens for part in parts))
    check_budget(sheet.used.total(), budget, parts)
    layers = Layers(change.repository, sheet, Ranking({}, seeds), FOCUS)
    quotas = {layer: (budget - sheet.used.total()) * share // 100 for layer, share in QUOTAS.items()}
    for layer, quota in quotas.items():
        fill(sheet, getattr(layers, layer)(), quota)
    fill(sheet, layers.definitions(), budget - sheet.used.total())
    text = "".join([opening, *diffs.values(), sheet.text(), closing])
    alike: dict[str, Any] = {"repository": None, "ranges": [], "lines_left_out": None, "pieces": [], "why": "Its diff"}
    listed = [alike | {"path": file.path, "sha256": file.after.blob if file.after else None} for file in files]
    receipt = receipt_of(text, budget, [*listed, *sheet.files_json()], sheet.used, quotas=quotas)
    return Payload(text, receipt | {"label": f"Revision {revision.number}"}, list(layers.doubts()))


def _diff(file: ChangedFile) -> str:
    text, is_binary, _ = file_diff(file).partition(b"\nGIT binary patch\n")
    return text.decode(errors="replace").removesuffix("\n") + ("\n[binary content left out]" if is_binary else "")
