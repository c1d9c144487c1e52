"""REST: reading a change's files and its diff."""

import uuid
from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.edits.text import split_lines, text_view
from patchdiff.errors import NotFound
from patchdiff.ledger.checkpoints import layer_diff, layer_named
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.overlays import read_target, target_with_id
from patchdiff.web.rest import Shape, read
from review.changes.queries import change_numbered
from review.changes.revisions import git_diff
from review.context.readings import lines_within, note_read
from review.context.sources import lines_of

MAX_CHARACTERS = 1_000_000


class TargetQuery(Shape):
    path = serializers.CharField(required=False, trim_whitespace=False)
    target_file_id = serializers.UUIDField(required=False, help_text="In place of `path`.")


class DiffQuery(Shape):
    layer = serializers.CharField(required=False, help_text="Only what this layer did.")


class FileQuery(TargetQuery):
    start_line = serializers.IntegerField(required=False, min_value=1)
    end_line = serializers.IntegerField(required=False, min_value=1, help_text="Inclusive.")
    start = serializers.IntegerField(default=0, min_value=0, help_text="In code points from the start of the file.")
    length = serializers.IntegerField(default=MAX_CHARACTERS, min_value=1)


class File(Shape):
    target_file_id = serializers.UUIDField()
    path = serializers.CharField()
    version = serializers.IntegerField()
    sha256 = serializers.CharField()
    mode = serializers.CharField()
    size = serializers.IntegerField()
    encoding = serializers.CharField(help_text="`binary` for a file without text; read that through `raw`.")
    eol = serializers.ChoiceField(["lf", "crlf", "mixed"], allow_null=True)
    bom = serializers.BooleanField()
    text = serializers.CharField(allow_null=True, help_text="With LF line ends and no BOM.")
    start = serializers.IntegerField()
    truncated = serializers.BooleanField(help_text="Whether `text` is less than the whole file.")
    next_start = serializers.IntegerField(allow_null=True)


def named_path(overlay: Overlay, query: dict[str, Any]) -> str:
    """The path that a `TargetQuery` names, in either way."""
    if ("path" in query) == ("target_file_id" in query):
        raise serializers.ValidationError({"path": "Give either `path` or `target_file_id`."})
    return str(query["path"]) if "path" in query else path_with_id(overlay, query["target_file_id"])


def path_with_id(overlay: Overlay, id: uuid.UUID) -> str:
    target = target_with_id(overlay, id)
    if target is None:
        raise target_not_found(id)
    return target.path


def target_not_found(id: uuid.UUID) -> NotFound:
    advice = "Read the file by its path in your change, and use the `target_file_id` that comes with it."
    return NotFound("target_not_found", f"There is no target {id} here.", advice)


@extend_schema(parameters=[FileQuery], responses=File)
@api_view(["GET"])
def read_file(request: Request, id: int) -> Response:
    """A file's text, or part of it, with the version and hash that guard an edit."""
    query, overlay = read(FileQuery, request.query_params), change_numbered(actor_of(request), id).overlay
    target, file = read_target(overlay, named_path(overlay, query))
    view = text_view(file.content)
    text = view.text if view else ""
    start, end = min(query["start"], len(text)), len(text)
    if "start_line" in query or "end_line" in query:
        lengths = [len(line) for line in split_lines(text)]
        start, end = max(start, sum(lengths[: query.get("start_line", 1) - 1])), sum(lengths[: query.get("end_line")])
    end = max(start, min(end, start + min(query["length"], MAX_CHARACTERS)))
    note_read(actor_of(request), overlay, target, file.content, lines_within(text, start, end))
    return Response(
        {
            "target_file_id": target.pk,
            "path": target.path,
            "version": target.version,
            "sha256": target.blob,
            "mode": file.mode,
            "size": len(file.content),
            "encoding": view.encoding if view else "binary",
            "eol": view and view.eol,
            "bom": bool(view and view.bom),
            "text": text[start:end] if view else None,
            "start": start,
            "truncated": end - start < len(text),
            "next_start": end if end < len(text) else None,
        }
    )


@extend_schema(parameters=[TargetQuery], responses={(200, "application/octet-stream"): bytes})
@api_view(["GET"])
def read_raw(request: Request, id: int) -> HttpResponse:
    """The file's exact bytes."""
    query, overlay = read(TargetQuery, request.query_params), change_numbered(actor_of(request), id).overlay
    target, file = read_target(overlay, named_path(overlay, query))
    note_read(actor_of(request), overlay, target, file.content, [(1, len(lines_of(file.content) or " "))])
    return HttpResponse(file.content, content_type="application/octet-stream")


@extend_schema(parameters=[DiffQuery], responses={(200, "text/x-diff"): bytes})
@api_view(["GET"])
def read_diff(request: Request, id: int) -> HttpResponse:
    """A patch that `git apply` takes."""
    query, change = read(DiffQuery, request.query_params), change_numbered(actor_of(request), id)
    diff = layer_diff(layer_named(change.overlay, query["layer"])) if "layer" in query else git_diff(change)
    return HttpResponse(diff, content_type="text/x-diff")
