"""The audit's Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from patchdiff.trail.models import Audit
from review.audit.verify import AUDIT, run_audit


@app.task(name=AUDIT)
def audit(number: int) -> None:
    if asked := Audit.objects.filter(pk=number, finished_at=None).first():
        run_audit(asked)
