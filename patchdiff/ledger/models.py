"""The ledger's tables. A snapshot is the digest of its top folder; blobs are named by their SHA-256."""

import uuid

from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from patchdiff.database import JSONText
from patchdiff.trail.chain import SERVER

# A blob's time and a snapshot's lease are written again only once they are this old, so most uses write nothing.
RENEWAL = "interval '10 minutes'"


class Blob(models.Model):
    sha256 = models.TextField(primary_key=True)
    size = models.BigIntegerField()
    # Null for a file above the size limit, of which only the hash is known.
    content = models.BinaryField(null=True)
    # Only transactions have stored it, so replay can make it again and compaction may drop it.
    transient = models.BooleanField(db_default=False)
    # When it was last stored, to within `RENEWAL`. Collection spares it for a while after that.
    stored_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["sha256"], condition=models.Q(content=None), name="blob_without_content")]


class Purged(models.Model):
    """The marker that stands for a blob which a lead removed."""

    sha256 = models.TextField(primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True)


class Folder(models.Model):
    """One folder of a snapshot. Snapshots share the folders that they have in common."""

    digest = models.TextField(primary_key=True)
    # Canonical JSON: name to [blob or folder digest, mode].
    entries = models.TextField()


class Lease(models.Model):
    """A snapshot that someone has made or used, and may still hold without any other row to show for it."""

    # Not unique, so that two writers of one snapshot never wait for each other.
    snapshot = models.TextField()
    at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["snapshot", "at"], name="lease_of_snapshot")]


class Repository(models.Model):
    name = models.TextField(unique=True)
    path = models.TextField(unique=True)
    # The working tree as last scanned.
    snapshot = models.TextField()
    scanned_at = models.DateTimeField()
    # Opaque to the ledger; `review.policy` gives it a meaning.
    policy = JSONText(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)


class Overlay(models.Model):
    """The files of one change, over a base snapshot. It has the change's id."""

    repository = models.ForeignKey(Repository, models.PROTECT, related_name="overlays")
    # Target ids derive from this and the path, so a file has its id before it has a row.
    namespace = models.UUIDField(default=uuid.uuid4)
    base = models.TextField()
    base_commit = models.TextField(default="")
    is_open = models.BooleanField(default=True)
    # The number of the checkpoint up to which intermediate blobs were dropped.
    compacted = models.IntegerField(db_default=0)


class Target(models.Model):
    id = models.UUIDField(primary_key=True)
    overlay = models.ForeignKey(Overlay, models.PROTECT, related_name="targets", db_index=False)
    path = models.TextField()
    version = models.IntegerField(default=0)
    # Both null where the change has no such file.
    blob = models.TextField(null=True)
    mode = models.TextField(null=True)
    moved_from = models.TextField(default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["overlay", "path"], name="target_path_in_overlay")]


class Transaction(models.Model):
    """One entry of the append-only log. What was sent and answered is held by hash, as blobs."""

    overlay = models.ForeignKey(Overlay, models.PROTECT, related_name="transactions", db_index=False)
    # Null for the server's own edit, in a purge.
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    intent = models.TextField()
    # The refusal's code; empty when the transaction was accepted.
    refusal = models.TextField(default="")
    payload = models.TextField()
    # The warnings or the refusal; empty when there was neither.
    outcome = models.TextField(default="")
    # The snapshot that the overlay stood on afterwards.
    base = models.TextField()
    # The `client_request_id`, and a digest of the request that first used it.
    request_key = models.TextField(null=True)
    request_digest = models.TextField(default="")
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    capability = models.TextField(default="")
    # As the agent reported them: claims, not facts.
    model_requested = models.TextField(default="")
    model_served = models.TextField(default="")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["overlay", "id"], name="transaction_in_overlay")]
        constraints = [
            models.UniqueConstraint(
                fields=["overlay", "actor", "request_key"],
                condition=models.Q(request_key__isnull=False),
                name="request_key_once",
            )
        ]

    @property
    def by(self) -> str:
        return self.actor.name if self.actor else SERVER


class TargetVersion(models.Model):
    """What an accepted transaction made of one target."""

    transaction = models.ForeignKey(Transaction, models.PROTECT, related_name="versions")
    target = models.ForeignKey(Target, models.PROTECT, related_name="versions", db_index=False)
    version = models.IntegerField()
    blob = models.TextField(null=True)
    mode = models.TextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["target", "version"], name="target_version_once")]


class Checkpoint(models.Model):
    """A state of an overlay that compaction keeps. One with a name closes a layer."""

    overlay = models.ForeignKey(Overlay, models.PROTECT, related_name="checkpoints", db_index=False)
    number = models.IntegerField()
    layer = models.TextField(default="")
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    # The id of the last accepted transaction before it, or 0.
    through = models.BigIntegerField()
    base = models.TextField()
    snapshot = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["overlay", "number"], name="checkpoint_number_in_overlay")]


class Observation(models.Model):
    """Some scopes of one version of a target, as an agent was shown them."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    overlay = models.ForeignKey(Overlay, models.PROTECT, related_name="observations", db_index=False)
    path = models.TextField()
    version = models.IntegerField()
    blob = models.TextField()
    # By hash, since they quote the file.
    scopes = models.TextField()
