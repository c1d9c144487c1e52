"""The Celery task. It is safe to deliver twice."""

from patchdiff.celery import app
from review.loop.models import Task
from review.loop.rounds import run_task


@app.task(name=Task.task)
def loop_round(number: int) -> None:
    run_task(number)
