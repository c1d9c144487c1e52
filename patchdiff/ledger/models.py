"""The ledger's tables. A snapshot is the digest of its top folder; blobs are named by their SHA-256."""

import uuid

from django.conf import settings
from django.db import models

from patchdiff.database import JSONText


class Blob(models.Model):
    sha256 = models.TextField(primary_key=True)
    size = models.BigIntegerField()
    # Null for a file above the size limit, of which only the hash is known.
    content = models.BinaryField(null=True)

    class Meta:
        indexes = [models.Index(fields=["sha256"], condition=models.Q(content=None), name="blob_without_content")]


class Folder(models.Model):
    """One folder of a snapshot. Snapshots share the folders that they have in common."""

    digest = models.TextField(primary_key=True)
    # Canonical JSON: name to [blob or folder digest, mode].
    entries = models.TextField()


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

    overlay = models.ForeignKey(Overlay, models.PROTECT, related_name="transactions")
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    intent = models.TextField()
    # The refusal's code; empty when the transaction was accepted.
    refusal = models.TextField(default="")
    payload = models.TextField()
    # The snapshot that the overlay stood on afterwards.
    base = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)


class TargetVersion(models.Model):
    """What an accepted transaction made of one target."""

    transaction = models.ForeignKey(Transaction, models.PROTECT, related_name="versions")
    target = models.ForeignKey(Target, models.PROTECT, related_name="versions", db_index=False)
    version = models.IntegerField()
    blob = models.TextField(null=True)
    mode = models.TextField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["target", "version"], name="target_version_once")]
