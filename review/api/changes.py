"""REST: opening, reading, submitting and abandoning changes."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger.overlays import changed_files
from patchdiff.ledger.repositories import repository_named
from patchdiff.trail.chain import events_of_change
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.changes import actions, models
from review.changes.queries import change_numbered, visible_changes
from review.changes.rewording import reword
from review.checks.plan import Plan
from review.decisions.gate import blockers
from review.memory.claims import overlaps_of
from review.memory.lessons import lessons_of
from review.plans.reading import read_plan
from review.publish.destination import publication_of


class NewChange(Shape):
    title = serializers.CharField(max_length=300)
    requirement = serializers.CharField(default="", allow_blank=True, max_length=100_000)
    base_commit = serializers.CharField(default="", allow_blank=True, max_length=300)
    branch = serializers.CharField(
        default="", allow_blank=True, max_length=250, help_text="The branch that it is for, if not the checkout's."
    )
    base_change = serializers.IntegerField(
        required=False, min_value=1, max_value=2**62, help_text="Stack it on that change's latest revision."
    )
    plan = serializers.JSONField(required=False, help_text="A plan, or its text as JSON or YAML.")

    def validate_plan(self, given: Any) -> Plan:
        return read_plan(given)


class Description(StrictShape):
    title = serializers.CharField(required=False, max_length=300)
    requirement = serializers.CharField(required=False, max_length=100_000)


class Submission(StrictShape):
    manifest = serializers.DictField(
        child=serializers.CharField(allow_null=True, max_length=64),
        required=False,
        help_text="Each changed path with its SHA-256, or null for a deletion. It must be what the ledger holds.",
    )


class ChangeFilter(Paging):
    repo = serializers.CharField(required=False)
    state = serializers.ChoiceField(models.State.values, required=False)
    open = serializers.BooleanField(default=None, allow_null=True, help_text="Not published, rejected or abandoned.")
    mine = serializers.BooleanField(default=False, help_text="Only those that the caller opened.")


class Revision(Shape):
    number = serializers.IntegerField()
    digest = serializers.CharField()


class PlanVersion(Shape):
    version = serializers.IntegerField()
    digest = serializers.CharField()


class ChangedFile(Shape):
    path = serializers.CharField()
    old_path = serializers.CharField()
    status = serializers.ChoiceField(["added", "modified", "deleted", "renamed"])
    version = serializers.IntegerField()
    sha256 = serializers.CharField(allow_null=True)
    mode = serializers.CharField(allow_null=True)


class Blocker(Shape):
    code = serializers.CharField()
    message = serializers.CharField()


class Overlap(Shape):
    change = serializers.IntegerField(help_text="Another open change that claims the symbol.")
    symbol = serializers.CharField(help_text="`path:Qualified.name`, or a path.")
    how = serializers.ChoiceField(["planned", "touched"])
    shared_files = serializers.IntegerField(
        required=False, help_text="Only where both edit too many of the same files to list; `symbol` is the first."
    )


class Publication(Shape):
    mode = serializers.CharField()
    rule = serializers.CharField(help_text="The setting by which policy published it; else empty, as are the next.")
    branch = serializers.CharField()
    commit = serializers.CharField()
    pushed_to = serializers.CharField()
    push_error = serializers.CharField()


class ChangeSummary(Shape):
    id = serializers.IntegerField()
    url = serializers.CharField()
    repository = serializers.CharField()
    title = serializers.CharField()
    author = serializers.CharField()
    state = serializers.ChoiceField(models.State.values)
    revision = Revision(allow_null=True)
    created_at = serializers.DateTimeField()


class Change(ChangeSummary):
    requirement = serializers.CharField()
    branch = serializers.CharField()
    base_snapshot = serializers.CharField()
    base_commit = serializers.CharField(allow_null=True)
    base_change = serializers.IntegerField(allow_null=True)
    reverts = serializers.IntegerField(allow_null=True)
    publication = Publication(allow_null=True)
    plan = PlanVersion(allow_null=True)
    files = ChangedFile(many=True)
    blockers = Blocker(many=True)
    overlaps = Overlap(many=True)
    lessons = serializers.ListField(child=serializers.CharField(), help_text="What a lead wants agents here to know.")


class Event(Shape):
    number = serializers.IntegerField()
    kind = serializers.CharField()
    actor = serializers.CharField()
    at = serializers.DateTimeField()
    snapshot = serializers.CharField(allow_blank=True)
    data = serializers.DictField()  # type: ignore[assignment]
    previous = serializers.CharField()
    hash = serializers.CharField()


def blockers_json(change: models.Change) -> list[dict[str, Any]]:
    return [blocker._asdict() for blocker in blockers(change)]


def summary_json(request: Request, change: models.Change) -> dict[str, Any]:
    return {
        "id": change.pk,
        "url": request.build_absolute_uri(change.get_absolute_url()),
        "repository": change.repository.name,
        "title": change.title,
        "author": change.author.name,
        "state": change.state,
        "revision": change.revision and {"number": change.revision.number, "digest": change.revision.digest},
        "created_at": change.created_at,
    }


def change_json(request: Request, change: models.Change) -> dict[str, Any]:
    return summary_json(request, change) | {
        "requirement": change.requirement,
        "branch": change.branch,
        "base_snapshot": change.overlay.base,
        "base_commit": change.overlay.base_commit or None,
        "base_change": change.parent_id,
        "reverts": change.reverts_id,
        "publication": Publication(done).data if (done := publication_of(change)) else None,
        "plan": change.plan and {"version": change.plan.number, "digest": change.plan.digest},
        "files": [
            {
                "path": file.path,
                "old_path": file.old_path,
                "status": file.status,
                "version": file.version,
                "sha256": file.after and file.after.blob,
                "mode": file.after and file.after.mode,
            }
            for file in changed_files(change.overlay)
        ],
        "blockers": blockers_json(change),
        "overlaps": [
            {"change": one.other.pk, "symbol": one.label, "how": one.theirs.how}
            | ({"shared_files": one.shared_files} if one.shared_files else {})
            for one in overlaps_of(change)
        ],
        "lessons": [lesson.text for lesson in lessons_of(change.repository)],
    }


@extend_schema(request=NewChange, responses={201: Change})
@api_view(["POST"])
def create_change(request: Request, name: str) -> Response:
    """Open a change on the working tree as it is now, on `base_commit`, or on `base_change`."""
    actor = actor_of(request)
    change = actions.open_change(actor, repository_named(name, actor), **read(NewChange, request.data))
    return Response(change_json(request, change), status=201)


@extend_schema(operation_id="list_changes", parameters=[ChangeFilter], responses=list_of(ChangeSummary))
@api_view(["GET"])
def list_changes(request: Request) -> Response:
    """Changes, newest first."""
    query = read(ChangeFilter, request.query_params)
    changes = visible_changes(actor_of(request)).order_by("-pk")
    if "repo" in query:
        changes = changes.filter(overlay__repository=repository_named(query["repo"], actor_of(request)))
    if "state" in query:
        changes = changes.filter(state=query["state"])
    if query["open"] is not None:
        changes = (changes.exclude if query["open"] else changes.filter)(state__in=models.CLOSED)
    if query["mine"]:
        changes = changes.filter(author=actor_of(request).account)
    return Response(page_of(request, changes, lambda change: summary_json(request, change)))


@extend_schema(methods=["GET"], responses=Change)
@extend_schema(methods=["PATCH"], request=Description, responses=Change)
@api_view(["GET", "PATCH"])
def show_change(request: Request, id: int) -> Response:
    """PATCH rewords a draft, or a change that needs work."""
    change = change_numbered(actor_of(request), id)
    if request.method == "PATCH":
        reword(actor_of(request), change, **read(Description, request.data))
    return Response(change_json(request, change))


@extend_schema(request=Submission, responses={202: Change})
@api_view(["POST"])
def submit_change(request: Request, id: int) -> Response:
    """Freeze the change as a new revision, and start its verification."""
    change = change_numbered(actor_of(request), id)
    actions.submit(actor_of(request), change, **read(Submission, request.data))
    return Response(change_json(request, change), status=202)


@extend_schema(request=None, responses=Change)
@api_view(["POST"])
def abandon_change(request: Request, id: int) -> Response:
    """Close the change unpublished. An agent may do so only if it opened or submitted it."""
    change = change_numbered(actor_of(request), id)
    actions.abandon(actor_of(request), change)
    return Response(change_json(request, change))


@extend_schema(parameters=[Paging], responses=list_of(Event))
@api_view(["GET"])
def list_events(request: Request, id: int) -> Response:
    """The change's chain of the trail, oldest first."""
    events = events_of_change(change_numbered(actor_of(request), id).pk)
    return Response(page_of(request, events, Event().to_representation))
