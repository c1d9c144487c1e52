"""REST: a change's log of transactions, and its checkpoints and layers."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.ledger import log, models
from patchdiff.ledger.checkpoints import Layer, layer_named, layers, save_checkpoint
from patchdiff.ledger.snapshots import difference
from patchdiff.web.rest import Paging, Shape, StrictShape, list_of, page_of, read
from review.api.transactions import ANSWERS, MovedTarget, NewTransaction, send, targets_json
from review.changes.queries import change_numbered


class LogFilter(Paging):
    status = serializers.ChoiceField(["accepted", "rejected"], required=False)
    path = serializers.CharField(required=False, trim_whitespace=False, help_text="Only those that wrote this file.")
    layer = serializers.CharField(required=False)


class LogEntry(Shape):
    pdcp_log_id = serializers.IntegerField()
    status = serializers.ChoiceField(["accepted", "rejected"])
    code = serializers.CharField(allow_null=True, help_text="Of the refusal.")
    actor = serializers.CharField()
    at = serializers.DateTimeField()
    intent = serializers.CharField()
    client_request_id = serializers.CharField(allow_null=True)
    parent_pdcp_log_id = serializers.IntegerField(allow_null=True)
    undoes = serializers.IntegerField(allow_null=True)
    capability = serializers.CharField(allow_null=True)
    model_requested = serializers.CharField(allow_null=True, help_text="As the agent reported it.")
    model_served = serializers.CharField(allow_null=True, help_text="As the agent reported it.")
    payload_sha256 = serializers.CharField()
    files = MovedTarget(many=True)


class WholeLogEntry(LogEntry):
    payload = serializers.DictField(allow_null=True, help_text="Null once purged.")
    outcome = serializers.DictField(allow_null=True, help_text="The `warnings` or the `error`; null once purged.")


class NewCheckpoint(StrictShape):
    layer = serializers.CharField(default="", max_length=200, help_text="Close a layer of this name.")


class Checkpoint(Shape):
    number = serializers.IntegerField()
    layer = serializers.CharField(allow_null=True)
    actor = serializers.CharField()
    at = serializers.DateTimeField()
    last_pdcp_log_id = serializers.IntegerField(allow_null=True)
    snapshot = serializers.CharField()


class ChangeLayer(Shape):
    number = serializers.IntegerField()
    name = serializers.CharField()
    checkpoint = Checkpoint()
    paths = serializers.ListField(child=serializers.CharField())


def entry_json(entry: models.Transaction) -> dict[str, Any]:
    return {
        "pdcp_log_id": entry.pk,
        "status": "rejected" if entry.refusal else "accepted",
        "code": entry.refusal or None,
        "actor": entry.by,
        "at": entry.created_at,
        "intent": entry.intent,
        "client_request_id": entry.request_key,
        "parent_pdcp_log_id": entry.parent_id,
        "undoes": entry.undoes_id,
        "capability": entry.capability or None,
        "model_requested": entry.model_requested or None,
        "model_served": entry.model_served or None,
        "payload_sha256": entry.payload,
        "files": targets_json(log.heads_of(entry)),
    }


def checkpoint_json(checkpoint: models.Checkpoint) -> dict[str, Any]:
    return {
        "number": checkpoint.number,
        "layer": checkpoint.layer or None,
        "actor": checkpoint.actor.name,
        "at": checkpoint.created_at,
        "last_pdcp_log_id": checkpoint.through or None,
        "snapshot": checkpoint.snapshot,
    }


def layer_json(layer: Layer) -> dict[str, Any]:
    checkpoint = layer.checkpoint
    paths = sorted(difference(layer.start, checkpoint.snapshot))
    return {"number": layer.number, "name": checkpoint.layer, "checkpoint": checkpoint_json(checkpoint), "paths": paths}


@extend_schema(methods=["POST"], request=NewTransaction, responses=ANSWERS)
@extend_schema(methods=["GET"], operation_id="list_transactions", parameters=[LogFilter], responses=list_of(LogEntry))
@api_view(["GET", "POST"])
def transactions(request: Request, id: int) -> Response:
    """POST applies all of the operations, or none. GET lists the log, oldest first."""
    if request.method == "POST":
        return send(request, id, read(NewTransaction, request.data))
    query, overlay = read(LogFilter, request.query_params), change_numbered(actor_of(request), id).overlay
    entries = log.entries(overlay)
    if "status" in query:
        entries = entries.filter(refusal="") if query["status"] == "accepted" else entries.exclude(refusal="")
    if "path" in query:
        entries = entries.filter(versions__target__path=query["path"])
    if "layer" in query:
        layer = layer_named(overlay, query["layer"])
        entries = entries.filter(pk__gt=layer.after, pk__lte=layer.checkpoint.through)
    return Response(page_of(request, entries, entry_json))


@extend_schema(responses=WholeLogEntry)
@api_view(["GET"])
def show_transaction(request: Request, id: int, number: int) -> Response:
    """One entry of the log, with what was sent."""
    entry = log.entry_numbered(change_numbered(actor_of(request), id).overlay, number)
    documents = {"payload": log.read_document(entry.payload), "outcome": log.read_document(entry.outcome)}
    return Response(entry_json(entry) | documents)


@extend_schema(methods=["POST"], request=NewCheckpoint, responses={201: Checkpoint})
@extend_schema(methods=["GET"], parameters=[Paging], responses=list_of(Checkpoint))
@api_view(["GET", "POST"])
def checkpoints(request: Request, id: int) -> Response:
    """States of the change that compaction keeps. Each submit makes one too."""
    actor = actor_of(request)
    overlay = change_numbered(actor, id).overlay
    if request.method == "POST":
        checkpoint = save_checkpoint(actor.account, overlay, **read(NewCheckpoint, request.data))
        return Response(checkpoint_json(checkpoint), status=201)
    return Response(page_of(request, overlay.checkpoints.select_related("actor").order_by("number"), checkpoint_json))


@extend_schema(parameters=[Paging], responses=list_of(ChangeLayer))
@api_view(["GET"])
def list_layers(request: Request, id: int) -> Response:
    """The named checkpoints, with what each changed."""
    return Response(page_of(request, layers(change_numbered(actor_of(request), id).overlay), layer_json))
