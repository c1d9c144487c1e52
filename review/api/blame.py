"""REST: the published change behind each line of a file."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from patchdiff.accounts.authentication import actor_of
from patchdiff.credentials import redacted
from patchdiff.ledger.repositories import known_commit, repository_named, rescan, snapshot_of_commit
from patchdiff.web.rest import Shape, read
from review.audit.blame import Origin, blame
from review.proof.record import STATUSES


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
