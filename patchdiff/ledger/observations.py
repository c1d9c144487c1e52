"""Observations: scopes of one version of a target, which a later bundle may edit and cannot leave."""

import uuid
from typing import Any

from patchdiff.canonical import canonical_json
from patchdiff.edits.observed import lower_bundle, observe_scopes
from patchdiff.errors import Conflict, NotFound
from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.log import read_document
from patchdiff.ledger.models import Observation, Overlay
from patchdiff.ledger.overlays import read_target, target_id

AGAIN = "Observe the scopes again, and use what that answers."


def observe(overlay: Overlay, path: str, selections: list[dict[str, Any]]) -> tuple[Observation, list[dict[str, Any]]]:
    target, file = read_target(overlay, path)
    scopes = observe_scopes(path, file.content, selections)
    [stored] = store_blobs([canonical_json({"scopes": scopes}).encode()])
    return overlay.observations.create(path=path, version=target.version, blob=target.blob or "", scopes=stored), scopes


def bundle_operations(overlay: Overlay, snapshot: dict[str, Any], groups: list[Any]) -> list[dict[str, Any]]:
    """The ordinary operations that a bundle stands for, guarded by the very bytes that were observed."""
    observation = overlay.observations.filter(pk=uuid.UUID(snapshot["observation_bundle_id"])).first()
    document = read_document(observation.scopes) if observation else None
    if observation is None or document is None:
        raise NotFound("observation_not_found", "The change has no such observation.", AGAIN)
    observed = {
        "target_file_id": str(target_id(overlay, observation.path)),
        "expected_target_version": observation.version,
        "expected_current_hash": observation.blob,
    }
    for name, value in observed.items():
        if str(snapshot.get(name, value)).lower() != str(value):
            message = f"The scopes of {observation.path} were observed with `{name}` {value}, not {snapshot[name]}."
            raise Conflict("observation_mismatch", message, AGAIN, path=observation.path)
    del observed["target_file_id"]
    return lower_bundle(observation.path, document["scopes"], groups, observed)
