from django.db import models

from patchdiff.database import JSONText
from review.verify.models import Verification


class StoredProof(models.Model):
    """A `record.Proof`, with its counts in columns of their own for lists of changes."""

    verification = models.OneToOneField(Verification, models.CASCADE, primary_key=True, related_name="proof")
    proven = models.IntegerField()
    capabilities = models.IntegerField()
    document = JSONText()
