"""From each line of a file to the published change that wrote it, with its capability, proof and approvers."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from django.db.models import QuerySet

from patchdiff.edits.text import bare_lines, text_view
from patchdiff.errors import NotFound, Refusal
from patchdiff.git import resolve_commit
from patchdiff.ledger.blobs import read_blob, read_blobs
from patchdiff.ledger.models import Repository, Target
from patchdiff.ledger.overlays import ChangedFile
from patchdiff.ledger.snapshots import Entry, entry_at
from review.audit.lines import Trace, is_similar
from review.changes.models import State
from review.changes.revisions import files_of
from review.decisions.gate import approvers
from review.plans.assessment import assessment_of
from review.proof.record import CapabilityProof
from review.proof.stored import proof_of
from review.publish.branches import is_ancestor
from review.publish.models import Mode, Publication
from review.verify.queries import latest_verification

MAX_PUBLICATIONS = 500
MAX_VANISHED = 200


class Origin(NamedTuple):
    publication: Publication
    # The file's name in that change.
    path: str
    approvers: list[str]
    # None for a line that serves no capability. The number is its place on the change's proof page.
    proof: CapabilityProof | None
    capability_number: int
    # The change went to a branch whose commit is not in this history, though its edit is: a squash or a cherry-pick.
    by_content: bool


class Stretch(NamedTuple):
    """Lines count from 1, and `end` is included."""

    start: int
    end: int
    origin: Origin | None


class Blame(NamedTuple):
    text: str
    stretches: list[Stretch]
    # Why lines without an origin may have one after all.
    gaps: list[str]


class _Claim(NamedTuple):
    publication: Publication
    path: str
    by_content: bool
    # Today's line to the line in that change, from 0.
    lines: dict[int, int]


def blame(repository: Repository, snapshot: str, path: str, commit: str = "HEAD") -> Blame:
    """`commit` is the history that the snapshot stands on."""
    if (entry := entry_at(snapshot, path)) is None:
        advice = "Give the path of a file, from the repository's top folder."
        raise NotFound("path_absent", f"{repository.name} has no file {path[:200]}.", advice)
    if (view := text_view(read_blob(entry.blob, path))) is None:
        raise Refusal("file_binary", f"{path} is binary, and has no lines.", "Filter the trail by its path instead.")
    trace, gaps = Trace(bare_lines(view.text)), list[str]()
    origins: dict[int, Origin] = {}
    for claim in _claims(repository, snapshot, path, commit, trace, gaps):
        found = _origins(claim)
        # What is certain replaces what only looked right.
        origins = found | origins if claim.by_content else origins | found
    stretches = []
    for origin, group in groupby(range(len(trace.today)), origins.get):
        lines = list(group)
        stretches.append(Stretch(lines[0] + 1, lines[-1] + 1, origin))
    return Blame(view.text, stretches, gaps)


def _lines_of(content: bytes | None) -> list[str] | None:
    """None for what is purged or too large."""
    if content is None:
        return None
    return bare_lines(view.text) if (view := text_view(content)) else []


def _read(entry: Entry | None) -> list[str] | None:
    return _lines_of(dict(read_blobs([entry.blob]))[entry.blob]) if entry else []


def _publications(repository: Repository, path: str) -> QuerySet[Publication]:
    changes = Target.objects.filter(overlay__repository=repository, path=path).values("overlay")
    found = Publication.objects.filter(revision__change__in=changes).order_by("-pk")
    return found.select_related("published_by", "revision__change__author")


def _claims(
    repository: Repository, snapshot: str, path: str, commit: str, trace: Trace, gaps: list[str]
) -> Iterator[_Claim]:
    root, seen = Path(repository.path), set[tuple[int, str]]()
    head = resolve_commit(root, commit)
    waiting: dict[tuple[int, str], Publication] = {}

    def follow(name: str, renamed_in: Publication | None = None) -> None:
        for publication in _publications(repository, name)[: MAX_PUBLICATIONS + 1]:
            # After a rename, the old name is another file's. A branch made meanwhile may still be merged into this one.
            is_ours = not renamed_in or publication.pk < renamed_in.pk or publication.mode != Mode.WORKSPACE
            if is_ours and (publication.pk, name) not in seen:
                waiting[publication.pk, name] = publication

    follow(path)
    for name in _renamed_by_hand(repository, snapshot, path, trace):
        follow(name)
    while waiting and trace.unclaimed:
        if len(seen) == MAX_PUBLICATIONS:
            gaps.append(f"Only the latest {MAX_PUBLICATIONS} changes to this file were followed.")
            return
        seen.add(key := max(waiting))
        publication, name = waiting.pop(key), key[1]
        file = next((file for file in files_of(publication.revision) if file.path == name and file.after), None)
        if file is None:
            continue
        before, after = _sides(publication, file)
        if after is None:
            gaps.append(f"What change {publication.revision.change_id} wrote is purged or too large to compare.")
        else:
            in_tree = publication.mode == Mode.WORKSPACE
            is_certain = in_tree or bool(head and publication.commit and is_ancestor(root, publication.commit, head))
            if not is_certain and not trace.shows(before, after):
                continue
            tree = publication.revision.change.branch if in_tree else None
            if lines := trace.step(before, after, tree=tree, is_certain=is_certain):
                yield _Claim(publication, name, not is_certain, lines)
        if file.old_path != name:
            follow(file.old_path, publication)


def _sides(publication: Publication, file: ChangedFile) -> tuple[list[str], list[str] | None]:
    before, after = _read(file.before), _read(file.after)
    if before is None and after is not None:
        # As for the change that took a purged secret out. Its hunks still say which lines it left alone.
        hunks = [hunk for hunk in assessment_of(publication.revision).hunks if hunk.path == file.path]
        written = {line for hunk in hunks for line in hunk.new_lines}
        before = [text for line, text in enumerate(after, 1) if line not in written]
    return before or [], after


def _renamed_by_hand(repository: Repository, snapshot: str, path: str, trace: Trace) -> Iterator[str]:
    """Published files that are gone, were much like this one, and did not stand beside it."""
    published = Publication.objects.filter(revision__change__state=State.PUBLISHED).values("revision__change")
    targets = Target.objects.filter(overlay__repository=repository, overlay__in=published)
    latest = targets.order_by("path", "-overlay").distinct("path").values_list("path", "blob", "overlay")
    gone = [(name, blob, change) for name, blob, change in latest if blob and not entry_at(snapshot, name)]
    own = PurePosixPath(path)
    gone.sort(key=lambda row: (PurePosixPath(row[0]).name != own.name, not row[0].endswith(own.suffix), -row[2]))
    gone = gone[:MAX_VANISHED]
    contents = read_blobs(blob for _, blob, _ in gone)
    alike = {blob for blob, content in contents if is_similar(_lines_of(content) or [], trace.today)}
    for name, blob, change in gone:
        if blob in alike:
            then = Publication.objects.filter(revision__change=change).values_list("revision__snapshot", flat=True)
            if not entry_at(then.get(), path):
                yield name


def _origins(claim: _Claim) -> dict[int, Origin]:
    revision = claim.publication.revision
    plain = Origin(claim.publication, claim.path, approvers(revision), None, 0, claim.by_content)
    by_capability = {
        proof.capability.id: plain._replace(proof=proof, capability_number=number)
        for number, proof in enumerate(proof_of(latest_verification(revision)).capabilities, 1)
    }
    hunks = (hunk for hunk in assessment_of(revision).hunks if hunk.path == claim.path)
    served = {line - 1: hunk.capability for hunk in hunks for line in hunk.new_lines}
    return {line: by_capability.get(served.get(at, ""), plain) for line, at in claim.lines.items()}
