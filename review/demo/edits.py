"""The operation that most demo changes are made of."""

from typing import Any


def replace(path: str, old: str, new: str) -> dict[str, Any]:
    return {"op": "match", "path": path, "match": old, "replace": new, "expected_target_version": 0}
