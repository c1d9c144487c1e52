"""REST: one target of a change: finding it by id, looking into it, editing observed scopes, and replaying it."""

import base64
import uuid
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.canonical import sha256_of
from patchdiff.edits import observed
from patchdiff.edits.text import text_view
from patchdiff.ledger.observations import observe
from patchdiff.ledger.overlays import overlay_number, read_target, target_at, target_id
from patchdiff.ledger.replay import replay_target
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.api.files import TargetQuery, named_path, path_with_id, target_not_found
from review.api.transactions import ANSWERS, MovedTarget, Sending, send, targets_json
from review.changes.queries import change_numbered, visible_changes
from review.context.readings import Served, lines_within, note_read, note_served


class Target(MovedTarget):
    change = serializers.IntegerField()


class ScopeQuery(TargetQuery, Paging):
    query = serializers.CharField(default="", allow_blank=True)
    kind = serializers.CharField(default="", allow_blank=True)


class Scope(Shape):
    symbol = serializers.CharField()
    kind = serializers.CharField()
    line = serializers.IntegerField()
    end_line = serializers.IntegerField()
    scope_hash = serializers.CharField(help_text="For `expected_scope_hash`.")


class OccurrenceQuery(TargetQuery):
    text = serializers.CharField(trim_whitespace=False)
    context_chars = serializers.IntegerField(default=80, min_value=0, max_value=2000)
    start_occurrence = serializers.IntegerField(default=1, min_value=1)
    max_results = serializers.IntegerField(default=20, min_value=1, max_value=1000)


class Occurrences(MovedTarget):
    results = serializers.ListField(child=serializers.DictField())
    total = serializers.IntegerField()
    total_is_exact = serializers.BooleanField()
    next_occurrence = serializers.IntegerField(allow_null=True)


class Selection(StrictShape):
    symbol_name = serializers.CharField(max_length=2000)
    kind = serializers.CharField(required=False, allow_blank=True, max_length=100)


class NewObservation(TargetQuery, StrictShape):
    selections = serializers.ListField(child=Selection(), min_length=1, max_length=200)


class ObservedScope(Scope):
    observation_id = serializers.CharField()
    text = serializers.CharField(help_text="A bundle's offsets count from its start.")


class Observation(Shape):
    observation_bundle_id = serializers.UUIDField()
    target_file_id = serializers.UUIDField()
    path = serializers.CharField()
    target_version = serializers.IntegerField()
    target_current_hash = serializers.CharField()
    scopes = ObservedScope(many=True)


class BundleSnapshot(StrictShape):
    observation_bundle_id = serializers.UUIDField()
    target_file_id = serializers.UUIDField(required=False)
    expected_target_version = serializers.IntegerField(required=False)
    expected_current_hash = serializers.CharField(required=False, max_length=64)


class NewBundle(Sending):
    snapshot = BundleSnapshot()
    groups = serializers.ListField(help_text="Each has an `observation_id` and its `operations`.")


class ReplayQuery(TargetQuery):
    version = serializers.IntegerField(required=False, min_value=0, help_text="By default, the current one.")


class Replay(MovedTarget):
    mode = serializers.CharField(allow_null=True)
    text = serializers.CharField(allow_null=True, help_text="With LF line ends and no BOM.")
    base64 = serializers.CharField(allow_null=True, help_text="The exact bytes.")
    transactions = serializers.IntegerField(help_text="How many were replayed.")
    verified = serializers.BooleanField(help_text="Whether each of them ran again and gave its logged hashes.")
    purged = serializers.ListField(child=serializers.IntegerField(), help_text="Those that a purge keeps from running.")


@extend_schema(responses=Target)
@api_view(["GET"])
def show_target(request: Request, id: uuid.UUID) -> Response:
    """The change and the path that a `target_file_id` stands for."""
    change = visible_changes(actor_of(request)).filter(pk=overlay_number(id)).first()
    if change is None:
        raise target_not_found(id)
    [target] = targets_json([target_at(change.overlay, path_with_id(change.overlay, id))])
    return Response(target | {"change": change.pk})


@extend_schema(parameters=[ScopeQuery], responses=list_of(Scope))
@api_view(["GET"])
def list_scopes(request: Request, id: int) -> Response:
    """One file's functions, classes and other scopes."""
    query, overlay = read(ScopeQuery, request.query_params), change_numbered(actor_of(request), id).overlay
    target, file = read_target(overlay, named_path(overlay, query))
    scopes = observed.list_scopes(target.path, file.content, query["query"], query["kind"])
    return Response(targets_json([target])[0] | page_of(request, scopes, dict))


@extend_schema(parameters=[OccurrenceQuery], responses=Occurrences)
@api_view(["GET"])
def find_occurrences(request: Request, id: int) -> Response:
    """Where a text stands in one file, exactly."""
    query, overlay = read(OccurrenceQuery, request.query_params), change_numbered(actor_of(request), id).overlay
    target, file = read_target(overlay, named_path(overlay, query))
    options = {name: query[name] for name in ("text", "context_chars", "start_occurrence", "max_results")}
    found = observed.find_occurrences(target.path, file.content, **options)
    shown = [_lines_around(place, query["text"]) for place in found["results"]]
    note_read(actor_of(request), overlay, target, file.content, shown)
    return Response(targets_json([target])[0] | found)


def _lines_around(place: dict[str, Any], text: str) -> tuple[int, int]:
    """Those of the match, and the whole lines of its context."""
    last = place["line"] + text[:-1].count("\n")
    below = (text[-1] + place["after"]).count("\n")
    return place["line"] - max(place["before"].count("\n") - 1, 0), last + max(below - 1, 0)


@extend_schema(request=NewObservation, responses={201: Observation})
@api_view(["POST"])
def observe_scopes(request: Request, id: int) -> Response:
    """Read several disjoint scopes of one version, for a bundle to edit."""
    body, overlay = read(NewObservation, request.data), change_numbered(actor_of(request), id).overlay
    observation, scopes = observe(overlay, named_path(overlay, body), body["selections"])
    shown = [(scope["line"], scope["end_line"]) for scope in scopes]
    moved_from = target_at(overlay, observation.path).moved_from if observation.version else ""
    note_served(actor_of(request), overlay, [Served(observation.path, observation.blob, shown, moved_from)])
    answer = {
        "observation_bundle_id": observation.pk,
        "target_file_id": target_id(overlay, observation.path),
        "path": observation.path,
        "target_version": observation.version,
        "target_current_hash": observation.blob,
        "scopes": scopes,
    }
    return Response(answer, status=201)


@extend_schema(request=NewBundle, responses=ANSWERS)
@api_view(["POST"])
def commit_bundle(request: Request, id: int) -> Response:
    """A transaction that can edit only the scopes of one observation."""
    fields = read(NewBundle, request.data)
    snapshot = {name: str(value) for name, value in fields.pop("snapshot").items()}
    bundle = {"snapshot": snapshot, "groups": fields.pop("groups")}
    return send(request, id, fields | {"bundle": bundle})


@extend_schema(parameters=[ReplayQuery], responses=Replay)
@api_view(["GET"])
def replay(request: Request, id: int) -> Response:
    """Rebuild a file at any version from the base and the log, checking every step by hash."""
    query, overlay = read(ReplayQuery, request.query_params), change_numbered(actor_of(request), id).overlay
    target = target_at(overlay, named_path(overlay, query))
    if target.version == 0:
        read_target(overlay, target.path)
    version, file, transactions, purged = replay_target(target, query.get("version", target.version))
    view = text_view(file.content) if file else None
    if file and view:
        whole = lines_within(view.text, 0, len(view.text))
        served = Served(target.path, sha256_of(file.content), whole, target.moved_from, file.content)
        note_served(actor_of(request), overlay, [served])
    return Response(
        {
            "target_file_id": target.pk,
            "path": target.path,
            "version": version,
            "sha256": sha256_of(file.content) if file else None,
            "mode": file.mode if file else None,
            "text": view.text if view else None,
            "base64": base64.b64encode(file.content).decode() if file else None,
            "transactions": transactions,
            "verified": not purged,
            "purged": purged,
        }
    )
