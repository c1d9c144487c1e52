"""What REST views share: reading a request, and paging a list."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.db.models import QuerySet
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from patchdiff.canonical import storable

T = TypeVar("T")
# The largest key that PostgreSQL holds.
MAX_ID = 2**63 - 1


class Shape(serializers.Serializer[Any]):
    """The shape of a body, a query or an answer. Answers are plain dicts, which tests hold against the schema."""


class StrictShape(Shape):
    """A body in which a misspelt field, such as a guard or `preview`, must not pass unnoticed."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            data = {name: value for name, value in data.items() if value is not None}
            if unknown := data.keys() - self.fields.keys():
                name = storable(min(unknown)[:80])
                raise serializers.ValidationError({name: f"Not a field here. Those are: {', '.join(self.fields)}."})
        return super().to_internal_value(data)


class Paging(Shape):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**31)


def read(shape: type[Shape], data: Any) -> dict[str, Any]:
    if type(data) is dict:
        # Many clients spell a field that they leave out as null.
        data = {name: value for name, value in data.items() if value is not None}
    reader = shape(data=data)
    reader.is_valid(raise_exception=True)
    return dict(reader.validated_data)


def list_of(shape: type[Shape]) -> serializers.Serializer[Any]:
    fields = {
        "results": shape(many=True),
        "total": serializers.IntegerField(),
        "next": serializers.CharField(allow_null=True),
    }
    return inline_serializer(f"{shape.__name__}List", fields)


def page_of(request: Request, rows: Sequence[T] | QuerySet[Any, T], describe: Callable[[T], Any]) -> dict[str, Any]:
    paging = read(Paging, request.query_params)
    start, end = paging["offset"], paging["offset"] + paging["limit"]
    total = len(rows) if isinstance(rows, Sequence) else rows.count()
    return {
        "results": [describe(row) for row in rows[start:end]],
        "total": total,
        "next": replace_query_param(request.build_absolute_uri(), "offset", end) if end < total else None,
    }
