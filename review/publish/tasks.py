"""The Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from patchdiff.ledger.models import Repository
from review.publish.turns import ADVANCE, advance


@app.task(name=ADVANCE)
def advance_publications(repository: int) -> None:
    advance(Repository.objects.get(pk=repository))
