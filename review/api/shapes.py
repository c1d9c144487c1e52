"""OpenAPI descriptions of the bodies that REST hands on unread, made from the tables that do read them."""

from dataclasses import Field
from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from patchdiff.edits.operations import FIELDS
from review.policy import SETTINGS
from review.policy.setting import LARGEST, kind_of

JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


def _operation(op: str) -> dict[str, Any]:
    required, optional = FIELDS[op]
    fields = {name: {"type": JSON_TYPES[kind]} for name, kind in (required | optional).items()}
    return {
        "title": op,
        "type": "object",
        "properties": {"op": {"type": "string", "enum": [op]}, **fields},
        "required": ["op", *required],
        "additionalProperties": False,
    }


@extend_schema_field({"oneOf": [_operation(op) for op in FIELDS]})
class OperationField(serializers.Field[Any, Any, Any, Any]):
    """It lets anything through: the ledger reads operations, and logs a malformed one as a rejected transaction."""

    def run_validation(self, data: Any = None) -> Any:
        return data


def _inlined(shape: Any, named: dict[str, Any]) -> Any:
    if isinstance(shape, list):
        return [_inlined(inner, named) for inner in shape]
    if not isinstance(shape, dict):
        return shape
    if "$ref" in shape:
        return _inlined(named[shape["$ref"]], named)
    return {key: _inlined(inner, named) for key, inner in shape.items()}


def _setting(declared: Field[Any]) -> dict[str, Any]:
    (shape,), named = msgspec.json.schema_components([declared.type], ref_template="{name}")
    limits = {"minimum": declared.metadata["least"], "maximum": LARGEST} if kind_of(declared) == "number" else {}
    return {**_inlined(shape, named), **limits, "description": declared.metadata["meaning"]}


POLICY = {"type": "object", "properties": {name: _setting(declared) for name, declared in SETTINGS.items()}}
POLICY_EDITS = POLICY | {
    "description": "The settings to change. A value may also be text, as it is typed on the policy's page.",
    "additionalProperties": False,
}
