"""The OpenAPI schema, in which every call can answer with a refusal."""

from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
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


@cache
def openapi() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class KeptGenerator(SchemaGenerator):
    """Anyone may ask for the schema without a token, and making it takes far longer than most calls."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return openapi()
