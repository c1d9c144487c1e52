"""REST: the whole trail, its status, and blame."""

from typing import Any

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from patchdiff.accounts.authentication import actor_of
from patchdiff.credentials import redacted
from patchdiff.ledger.repositories import known_commit, repository_named, rescan, snapshot_of_commit
from patchdiff.web.rest import Shape, list_of, read
from review.api.changes import Event
from review.audit.blame import Origin, blame
from review.audit.events import find_events, page_before
from review.audit.export import event_json, export
from review.audit.status import trail_status
from review.proof.record import STATUSES

MAX_ID = 2**63 - 1


class TrailFilters(Shape):
    repo = serializers.CharField(default="", allow_blank=True, max_length=64)
    actor = serializers.CharField(default="", allow_blank=True, max_length=200)
    kind = serializers.CharField(default="", allow_blank=True, max_length=64)
    path = serializers.CharField(default="", allow_blank=True, max_length=500, help_text="A file or a folder.")
    change = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=MAX_ID)
    since = serializers.DateField(default=None, allow_null=True, help_text="The first day, in UTC.")
    until = serializers.DateField(default=None, allow_null=True, help_text="The last day, in UTC.")


class TrailPaging(Shape):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)
    before = serializers.IntegerField(default=None, allow_null=True, min_value=1, max_value=MAX_ID)


class TrailEvent(Event):
    id = serializers.IntegerField()
    chain = serializers.CharField()
    repository = serializers.CharField(allow_blank=True)
    change = serializers.IntegerField(allow_null=True)


class TrailStatus(Shape):
    events = serializers.IntegerField(allow_null=True, help_text="Counts are for a lead of all repositories.")
    chains = serializers.IntegerField(allow_null=True)
    unsigned_chains = serializers.IntegerField(allow_null=True)
    checkpoint = serializers.IntegerField(allow_null=True)
    signed_at = serializers.DateTimeField(allow_null=True)
    public_key = serializers.CharField(allow_null=True)
    holds = serializers.BooleanField(allow_null=True, help_text="At the latest audit; null if there was none.")
    first_break = serializers.CharField(allow_null=True)
    audited_at = serializers.DateTimeField(allow_null=True)
    audited_by = serializers.CharField(allow_null=True)
    is_auditing = serializers.BooleanField()


class BlameQuery(Shape):
    path = serializers.CharField(max_length=4096, trim_whitespace=False)
    commit = serializers.CharField(default="", max_length=300, help_text="The default is the working tree.")


class LineCapability(Shape):
    id = serializers.CharField()
    claim = serializers.CharField()
    proof = serializers.ChoiceField(STATUSES)
    reason = serializers.CharField(allow_blank=True)
    tests = serializers.ListField(child=serializers.CharField())


class LineOrigin(Shape):
    change = serializers.IntegerField()
    url = serializers.CharField()
    title = serializers.CharField()
    author = serializers.CharField()
    digest = serializers.CharField()
    path = serializers.CharField(help_text="The file's name in that change.")
    capability = LineCapability(allow_null=True)
    approvers = serializers.ListField(child=serializers.CharField())
    rule = serializers.CharField(allow_null=True, help_text="The setting, where policy published the change.")
    published_at = serializers.DateTimeField()
    commit = serializers.CharField(allow_null=True)
    by_content = serializers.BooleanField(help_text="Its commit is not in this history, but its edit is.")


class BlamedLines(Shape):
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    lines = serializers.ListField(child=serializers.CharField(allow_blank=True))
    origin = LineOrigin(allow_null=True, help_text="Null where no published change wrote them.")


class Blame(Shape):
    path = serializers.CharField()
    snapshot = serializers.CharField()
    stretches = BlamedLines(many=True)
    gaps = serializers.ListField(child=serializers.CharField(), help_text="What could not be followed.")


@extend_schema(operation_id="search_trail", parameters=[TrailFilters, TrailPaging], responses=list_of(TrailEvent))
@api_view(["GET"])
def search_trail(request: Request) -> Response:
    """For leads: the events of their repositories, newest first."""
    events = find_events(actor_of(request), **read(TrailFilters, request.query_params))
    found, before = page_before(events, **read(TrailPaging, request.query_params))
    following = replace_query_param(request.build_absolute_uri(), "before", before) if before else None
    return Response({"results": [event_json(event) for event in found], "total": events.count(), "next": following})


@extend_schema(operation_id="export_trail_csv", parameters=[TrailFilters], responses={(200, "text/csv"): str})
@api_view(["GET"])
def export_csv(request: Request) -> StreamingHttpResponse:
    """Oldest first. No cell starts as a formula does."""
    return export(find_events(actor_of(request), **read(TrailFilters, request.query_params)), "csv")


@extend_schema(operation_id="export_trail", parameters=[TrailFilters], responses={(200, "application/x-ndjson"): str})
@api_view(["GET"])
def export_json_lines(request: Request) -> StreamingHttpResponse:
    """Oldest first, with all that an event's hash is made from."""
    return export(find_events(actor_of(request), **read(TrailFilters, request.query_params)), "jsonl")


@extend_schema(responses=TrailStatus)
@api_view(["GET"])
def show_trail_status(request: Request) -> Response:
    """For leads: the state of the trail's chains and signatures."""
    return Response(trail_status(actor_of(request)))


@extend_schema(parameters=[BlameQuery], responses=Blame)
@api_view(["GET"])
def show_blame(request: Request, name: str) -> Response:
    """Each line of a file, with the published change that wrote it."""
    repository, query = repository_named(name, actor_of(request)), read(BlameQuery, request.query_params)
    commit = query["commit"] and known_commit(repository, query["commit"])
    snapshot = snapshot_of_commit(repository, commit) if commit else rescan(repository)
    found = blame(repository, snapshot, query["path"], commit or "HEAD")
    lines = redacted(found.text).split("\n")
    stretches = [
        {
            "start": start,
            "end": end,
            "lines": lines[start - 1 : end],
            "origin": origin and _origin_json(request, origin),
        }
        for start, end, origin in found.stretches
    ]
    return Response({"path": query["path"], "snapshot": snapshot, "stretches": stretches, "gaps": found.gaps})


def _origin_json(request: Request, origin: Origin) -> dict[str, Any]:
    publication, proof = origin.publication, origin.proof
    change, capability = publication.revision.change, None
    if proof:
        capability = {
            "id": proof.capability.id,
            "claim": proof.capability.claim,
            "proof": proof.status,
            "reason": proof.reason,
            "tests": [test.id for test in proof.tests],
        }
    return {
        "change": change.pk,
        "url": request.build_absolute_uri(change.get_absolute_url()),
        "title": change.title,
        "author": change.author.name,
        "digest": publication.revision.digest,
        "path": origin.path,
        "capability": capability,
        "approvers": origin.approvers,
        "rule": publication.rule or None,
        "published_at": publication.created_at,
        "commit": publication.commit or None,
        "by_content": origin.by_content,
    }
