"""Whether a change alters the dependencies that a snapshot declares."""

from collections.abc import Iterable

from review.checks.manifests import manifest_kind
from review.verify.sources import bytes_at


def altered_manifests(base: str, snapshot: str, touched: Iterable[str]) -> dict[str, str]:
    """Each file whose dependencies differ, with its ecosystem. Its other settings do not count."""
    return {
        path: kind.ecosystem
        for path in sorted(touched)
        if (kind := manifest_kind(path))
        and kind.entries(bytes_at(base, path)) != kind.entries(bytes_at(snapshot, path))
    }
