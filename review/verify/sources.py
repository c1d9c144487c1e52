"""Reading the configuration and sources in a snapshot. A file that is absent or malformed reads as empty."""

import json
import re
from typing import Any

from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.snapshots import entry_at

TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|testdata|spec)/|(^|/)(test_[^/]*|tests|conftest)\.py$|_test\.(py|go)$|\.(test|spec)\.\w+$"
)


def is_test_file(path: str) -> bool:
    """Tests, with their helpers and data."""
    return bool(TEST_FILE.search(path))


def bytes_at(snapshot: str, path: str) -> bytes:
    entry = entry_at(snapshot, path)
    return (dict(read_blobs([entry.blob])).get(entry.blob) or b"") if entry else b""


def text_at(snapshot: str, path: str) -> str:
    return bytes_at(snapshot, path).decode("utf-8-sig", errors="replace")


def json_at(snapshot: str, path: str) -> dict[str, Any]:
    try:
        document = json.loads(text_at(snapshot, path))
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
