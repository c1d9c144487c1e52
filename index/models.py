"""The index's tables. All of it can be made again, from the ledger or by running the tests."""

from django.db import models

from patchdiff.ledger.models import Repository


class BlobFacts(models.Model):
    """What one extractor found in one blob."""

    pk = models.CompositePrimaryKey("blob", "language", "version")
    blob = models.TextField()
    language = models.TextField()
    version = models.IntegerField()
    # An `index.store.parse.Summary`, which is all that is read of most files.
    summary = models.BinaryField()
    # Compressed; empty where the summary names a problem.
    facts = models.BinaryField()


class Update(models.Model):
    """The latest time that the index caught up with a repository's working tree."""

    repository = models.OneToOneField(Repository, models.CASCADE, primary_key=True, related_name="+")
    # Empty until the first update has ended.
    snapshot = models.TextField(default="")
    # Of the extractors that made its facts. After an upgrade, they are to be made again.
    version = models.IntegerField(default=0)
    seconds = models.FloatField(null=True)
    ended_at = models.DateTimeField(null=True)
    # The progress of one that is running, in files to parse.
    done = models.IntegerField(default=0)
    total = models.IntegerField(default=0)
    progressed_at = models.DateTimeField(null=True)


class Covered(models.Model):
    """The lines that one suite's tests ran in one version of a file."""

    repository = models.ForeignKey(Repository, models.CASCADE, related_name="+", db_index=False)
    path = models.TextField()
    suite = models.TextField()
    blob = models.TextField()
    # An `index.coverage.FileCoverage`, compressed.
    lines = models.BinaryField()
    recorded_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "path", "suite", "blob"], name="covered_once")]
