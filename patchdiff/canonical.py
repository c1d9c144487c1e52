"""One spelling for JSON that is hashed. Stored digests depend on it, so it can never change."""

import hashlib
import json
from typing import Any


def canonical_json(value: Any) -> str:
    # ASCII only, so that NUL and file names that are not UTF-8 survive a text column.
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=True)


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of(value: Any) -> str:
    return sha256_of(canonical_json(value).encode())


def storable(text: str) -> str:
    """`text` without what a PostgreSQL text column refuses: NUL and lone surrogates."""
    return text.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="replace").decode()
