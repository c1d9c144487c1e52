"""Holding an agent's account of a change's files against the ledger's."""

from collections.abc import Mapping

from patchdiff.errors import Conflict
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.overlays import ChangedFile, entries_after
from patchdiff.ledger.snapshots import entry_at

MAX_NAMED = 5


def check_manifest(overlay: Overlay, files: list[ChangedFile], manifest: Mapping[str, str | None]) -> None:
    """It must give every changed path its hash, or null for a deletion. It may list others as they truly are."""
    changed = entries_after(files)
    differences = []
    for path in sorted(changed.keys() | manifest.keys()):
        entry = changed[path] if path in changed else entry_at(overlay.base, path)
        actual, claimed = entry.blob if entry else None, manifest.get(path)
        if path not in manifest:
            problem = "not_listed"
        elif (claimed and claimed.lower()) != actual:
            problem = "differs" if path in changed else "not_changed"
        else:
            continue
        differences.append({"path": path, "problem": problem, "manifest": claimed, "ledger": actual})
    if differences:
        named = [f"{each['path']} ({str(each['problem']).replace('_', ' ')})" for each in differences[:MAX_NAMED]]
        more = f" and {len(differences) - MAX_NAMED} more" if len(differences) > MAX_NAMED else ""
        raise Conflict(
            "manifest_mismatch",
            f"The manifest is not what the ledger holds: {', '.join(named)}{more}. Nothing was submitted.",
            "Read those files: an edit of yours was refused, or another agent's came in. Then submit again.",
            differences=differences,
        )
