"""The Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from review.notices.outbox import DELIVER
from review.notices.sending import deliver_due


@app.task(name=DELIVER)
def deliver_notices() -> None:
    deliver_due()
