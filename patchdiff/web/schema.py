"""The OpenAPI schema: every call can answer with a refusal."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers

from patchdiff.web.rest import Shape


class Error(Shape):
    code = serializers.CharField()
    message = serializers.CharField()
    next_action = serializers.CharField()
    details = serializers.DictField()


class Refusal(Shape):
    error = Error()


class Schema(AutoSchema):
    def _get_response_bodies(self, direction: Any = "response") -> Any:
        bodies = super()._get_response_bodies(direction)
        schema = self.resolve_serializer(Refusal(), direction).ref
        refusal = {"description": "A refusal", "content": {"application/json": {"schema": schema}}}
        return bodies | {"4XX": refusal, "503": refusal}
