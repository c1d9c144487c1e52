from django.db import models

from patchdiff.database import JSONText
from review.changes.models import Change

REFERENCE = "reference"
REFUSAL = "refusal"
QUESTION_KINDS = ("unclear_requirement", "smaller_approach", "no_coverage", "other", REFUSAL)


class Ambiguity(models.Model):
    """A reference that the checks could not judge, or an agent's question."""

    change = models.ForeignKey(Change, models.PROTECT, related_name="ambiguities")
    # REFERENCE, or one of QUESTION_KINDS.
    kind = models.TextField()
    # The question, or why the reference is in doubt.
    text = models.TextField()
    path = models.TextField(default="")
    line = models.IntegerField(null=True)
    asked_by = models.TextField(default="")
    options = JSONText(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    # Of a reference. `key` and `about` are those of `index.answers`.
    key = models.TextField(default="")
    about = models.TextField(default="")
    # Equal for places that raise the same question.
    group = models.TextField(default="")
    name = models.TextField(default="")
    column = models.IntegerField(null=True)
    # The lines around it, each with its number.
    code = JSONText(default=list)
    candidates = JSONText(default=list)

    choice = models.TextField(default="")
    target = models.TextField(default="")
    message = models.TextField(default="")
    answered_by = models.TextField(default="")
    answered_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["change"], condition=models.Q(answered_at=None), name="ambiguity_unanswered")]

    def get_absolute_url(self) -> str:
        return f"/changes/{self.change_id}/ambiguities#ambiguity-{self.pk}"

    @property
    def is_reference(self) -> bool:
        return self.kind == REFERENCE

    @property
    def troubled(self) -> list[str]:
        """The candidates that it would not fit."""
        return [found["symbol"] for found in self.candidates if found["problem"]]
