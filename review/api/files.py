"""REST: reading a change's files and its diff."""

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.edits.text import split_lines, text_view
from patchdiff.ledger.overlays import read_target
from patchdiff.web.rest import Shape, read
from review.changes.queries import change_numbered
from review.changes.revisions import git_diff

MAX_CHARACTERS = 1_000_000


class PathQuery(Shape):
    path = serializers.CharField(trim_whitespace=False)


class FileQuery(PathQuery):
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


@extend_schema(parameters=[FileQuery], responses=File)
@api_view(["GET"])
def read_file(request: Request, id: int) -> Response:
    query = read(FileQuery, request.query_params)
    target, file = read_target(change_numbered(actor_of(request), id).overlay, query["path"])
    view = text_view(file.content)
    text = view.text if view else ""
    start, end = min(query["start"], len(text)), len(text)
    if "start_line" in query or "end_line" in query:
        lengths = [len(line) for line in split_lines(text)]
        start, end = max(start, sum(lengths[: query.get("start_line", 1) - 1])), sum(lengths[: query.get("end_line")])
    end = max(start, min(end, start + min(query["length"], MAX_CHARACTERS)))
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


@extend_schema(parameters=[PathQuery], responses={(200, "application/octet-stream"): bytes})
@api_view(["GET"])
def read_raw(request: Request, id: int) -> HttpResponse:
    """The file's exact bytes."""
    path = read(PathQuery, request.query_params)["path"]
    _, file = read_target(change_numbered(actor_of(request), id).overlay, path)
    return HttpResponse(file.content, content_type="application/octet-stream")


@extend_schema(responses={(200, "text/x-diff"): bytes})
@api_view(["GET"])
def read_diff(request: Request, id: int) -> HttpResponse:
    """A patch that `git apply` takes."""
    return HttpResponse(git_diff(change_numbered(actor_of(request), id)), content_type="text/x-diff")
