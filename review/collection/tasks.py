"""Collection's Celery task. It is safe to deliver twice."""

import contextlib

from patchdiff.celery import app
from patchdiff.errors import Conflict
from patchdiff.trail.chain import SERVER
from review.collection.actions import COLLECT, collect


@app.task(name=COLLECT)
def collect_unused() -> None:
    # Another worker is at it.
    with contextlib.suppress(Conflict):
        collect(SERVER)
