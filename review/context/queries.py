"""Finding a change's receipts and hypotheses."""

from django.db.models import QuerySet

from review.changes.models import Change
from review.context.models import Hypothesis, Receipt
from review.context.readings import earlier_receipts


def receipts_of(change: Change) -> QuerySet[Receipt]:
    """Oldest first, with those that its author took of the repository just before opening it."""
    return (Receipt.objects.filter(change=change) | earlier_receipts(change)).select_related("account").order_by("pk")


def hypotheses_of(change: Change) -> QuerySet[Hypothesis]:
    return Hypothesis.objects.filter(revision__change=change).select_related("author", "revision").order_by("pk")
