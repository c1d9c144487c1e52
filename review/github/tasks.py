"""The Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from patchdiff.ledger.models import Repository
from review.github.sync import SYNC, sync_repository


@app.task(name=SYNC)
def sync_pull_requests(repository: int) -> None:
    sync_repository(Repository.objects.get(pk=repository))
