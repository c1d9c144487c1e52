"""REST: the whole trail, and its status."""

from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from patchdiff.accounts.authentication import actor_of
from patchdiff.web.rest import MAX_ID, Shape, list_of, read
from review.api.changes import Event
from review.audit.events import find_events, page_before
from review.audit.export import event_json, export
from review.audit.status import trail_status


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
