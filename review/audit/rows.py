"""Holding a change's rows against what its events say. Pages and the gate read the rows; only events are signed."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from patchdiff.canonical import storable
from patchdiff.ledger.models import Blob, Purged
from patchdiff.ledger.purge import MARKER
from patchdiff.ledger.snapshots import difference, entry_at
from patchdiff.trail.chain import SERVER, chain_name, events_of_change
from patchdiff.trail.models import Event
from review.changes.models import Change, Revision, State
from review.changes.revisions import files_of, revision_digest
from review.decisions.models import Review
from review.plans.models import PlanReview
from review.publish.models import Publication
from review.verify.models import Verification

# A row and its event are written in one database transaction, though not at one instant.
SAME_MOMENT = timedelta(minutes=10)
KINDS = (
    "change_opened",
    "change_reworded",
    "state_changed",
    "revision_submitted",
    "verification_finished",
    "reviewed",
    "plan_set",
    "plan_reviewed",
    "published",
)

# What is claimed about each thing, by its name in a complaint and then by field.
Claims = dict[str, dict[str, Any]]


def row_breaks(number: int, *, was_purged: bool) -> Iterator[str]:
    """`was_purged` is whether the trail records any purge, which rewrites prose in rows and never in events."""
    chain = chain_name("", number)
    change = Change.objects.select_related("author", "overlay__repository").filter(pk=number).first()
    if change is None:
        yield f"{chain}: the change was removed"
        return
    revisions = list(change.revisions.select_related("submitted_by", "plan").order_by("number"))
    said, stored = _said(number), _stored(change, revisions)
    for name, fields in said.items():
        if name not in stored:
            yield f"{chain}: {name} was removed"
            continue
        for field, value in fields.items():
            if not _agrees(stored[name][field], value, was_purged and field in ("title", "message", "waivers")):
                yield f"{chain}: {name} disagrees with its event about the {field}"
    yield from (f"{chain}: {name} has no event" for name in stored if name not in said)
    for earlier, revision in zip([None, *revisions], revisions, strict=False):
        if fault := _fault_of(revision, earlier):
            yield f"{chain}: revision {revision.number} {fault}"


def _agrees(stored: Any, said: Any, may_be_purged: bool) -> bool:
    if isinstance(said, datetime):
        return bool(abs(stored - said) < SAME_MOMENT)
    if isinstance(said, list):
        return len(stored) == len(said) and all(
            _agrees(*pair, may_be_purged) for pair in zip(stored, said, strict=True)
        )
    if may_be_purged and MARKER in stored:
        return bool(re.fullmatch(".+".join(map(re.escape, stored.split(MARKER))), storable(said), re.DOTALL))
    return bool(stored == (storable(said) if isinstance(said, str) else said))


def _said(number: int) -> Claims:
    events: dict[str, list[Event]] = defaultdict(list)
    for event in events_of_change(number).filter(kind__in=KINDS):
        events[event.kind].append(event)
    claims: Claims = {}
    for event in events["change_opened"]:
        claims["the change"] = {
            # A change may be opened in someone else's name.
            "author": event.data.get("author", event.actor),
            "repository": event.repository,
            "title": [event, *events["change_reworded"]][-1].data["title"],
            "state": events["state_changed"][-1].data["state"] if events["state_changed"] else State.DRAFT,
            "latest revision": len(events["revision_submitted"]),
        }
    for event in events["revision_submitted"]:
        fields = {"digest": event.data["digest"], "time": event.at}
        # The server moves a revision to a new base in the name of whoever that is for.
        fields |= {} if event.actor == SERVER else {"submitter": event.actor}
        claims[f"revision {event.data['revision']}"] = fields
    for event in events["verification_finished"]:
        claims[f"verification {event.data['verification']}"] = {
            "digest": event.data["digest"],
            "status": event.data["status"],
            "findings": sorted({f"{code} {severity}" for code, severity, _ in event.data["findings"]}),
        }
    for event in events["reviewed"]:
        fields = {field: event.data[field] for field in ("verdict", "revision", "digest", "message")}
        fields |= {"reviewer": event.actor, "time": event.at, "waivers": event.data["waived"]}
        claims[f"review {event.data['review']}"] = fields
    for event in events["plan_set"]:
        claims[f"plan {event.data['version']}"] = {"digest": event.data["digest"], "author": event.actor}
    for count, event in enumerate(events["plan_reviewed"], 1):
        fields = {field: event.data[field] for field in ("verdict", "digest", "message")}
        claims[f"plan review {count}"] = fields | {"reviewer": event.actor}
    for event in events["published"]:
        fields = {field: event.data.get(field, "") for field in ("digest", "mode", "rule", "branch", "commit")}
        claims["the publication"] = fields | {"publisher": event.actor, "time": event.at}
    return claims


def _stored(change: Change, revisions: list[Revision]) -> Claims:
    numbers = {revision.pk: revision.number for revision in revisions}
    claims: Claims = {
        "the change": {
            "author": change.author.name,
            "repository": change.repository.name,
            "title": change.title,
            "state": change.state,
            "latest revision": numbers.get(change.revision_id) if change.revision_id else 0,
        }
    }
    for revision in revisions:
        fields = {"digest": revision.digest, "time": revision.created_at, "submitter": revision.submitted_by.name}
        claims[f"revision {revision.number}"] = fields
    verdicts = Verification.objects.filter(revision__in=numbers, status__in=("passed", "failed", "incomplete"))
    for pk, digest, status, code, severity in verdicts.values_list(
        "pk", "revision__digest", "status", "findings__code", "findings__severity"
    ).distinct():
        verdict = claims.setdefault(f"verification {pk}", {"digest": digest, "status": status, "findings": []})
        verdict["findings"] = sorted([*verdict["findings"], f"{code} {severity}"]) if code else []
    # A review counts for the revision that it points at, whichever change it claims to be of.
    for review in (change.reviews.all() | Review.objects.filter(revision__in=numbers)).select_related("reviewer"):
        claims[f"review {review.pk}"] = _review(review)
    for plan in change.plans.select_related("author").defer("document"):
        claims[f"plan {plan.number}"] = {"digest": plan.digest, "author": plan.author.name}
    plan_reviews = PlanReview.objects.filter(version__change=change).select_related("reviewer", "version")
    for count, row in enumerate(plan_reviews.order_by("pk"), 1):
        fields = {"verdict": row.verdict, "digest": row.version.digest, "message": row.message}
        claims[f"plan review {count}"] = fields | {"reviewer": row.reviewer.name}
    for count, publication in enumerate(Publication.objects.filter(revision__in=numbers).order_by("pk")):
        claims["a second publication" if count else "the publication"] = _publication(publication)
    return claims


def _review(review: Review) -> dict[str, Any]:
    waived = review.waivers.order_by("pk").values_list("finding__code", "finding__severity", "finding__key")
    return {
        "verdict": review.verdict,
        "revision": review.revision and review.revision.number,
        "digest": review.revision and review.revision.digest,
        "message": review.message,
        "reviewer": review.reviewer.name,
        "time": review.created_at,
        "waivers": [list(finding) for finding in waived],
    }


def _publication(publication: Publication) -> dict[str, Any]:
    return {
        **{field: getattr(publication, field) for field in ("mode", "rule", "branch", "commit")},
        "digest": publication.revision.digest,
        "publisher": publication.published_by.name if publication.published_by else SERVER,
        "time": publication.created_at,
    }


def _fault_of(revision: Revision, earlier: Revision | None) -> str | None:
    """The event has only the digest, so the rest of the row must follow from that."""
    files = files_of(revision)
    if revision_digest(revision.base, files, revision.plan) != revision.digest:
        return "does not have the base, files and plan of its digest"
    after = {file.old_path: None for file in files} | {file.path: file.after for file in files}
    if (
        any(file.before != entry_at(revision.base, file.old_path) for file in files if file.before)
        or any(entry_at(revision.snapshot, path) != entry for path, entry in after.items())
        or difference(revision.base, revision.snapshot).keys() - after.keys()
    ):
        return "has snapshots that disagree with its files"
    if revision.carried_from and not (
        earlier and revision.carried_from == earlier.lineage and _content(revision) == _content(earlier)
    ):
        return "carries approvals over from a revision with other files"
    blobs = {entry.blob for file in files for entry in (file.before, file.after) if entry}
    blobs -= set(Blob.objects.filter(pk__in=blobs).values_list("pk", flat=True))
    if lost := blobs - set(Purged.objects.filter(pk__in=blobs).values_list("pk", flat=True)):
        return f"has lost blob {min(lost)}"
    return None


def _content(revision: Revision) -> tuple[object, ...]:
    return revision.plan_id, [(file.old_path, file.path, file.before, file.after) for file in files_of(revision)]
