"""The Celery application. The queue is only a doorbell: the work itself is a row in PostgreSQL."""

import logging
import os
import warnings
from functools import partial

from celery import Celery
from django.db import transaction

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "patchdiff.settings")

app = Celery("patchdiff")
app.config_from_object("django.conf:settings", namespace="CELERY")
# kombu hides this notice of pgmq's with `catch_warnings`, which does not hold while another thread uses it too.
warnings.filterwarnings("ignore", message=r"list_queues\(\) now returns")

logger = logging.getLogger(__name__)


def ring(task: str, *arguments: int | str) -> None:
    """Tell a worker about a row, once the current database transaction has committed."""
    transaction.on_commit(partial(_send, task, arguments))


def _send(task: str, arguments: tuple[int | str, ...]) -> None:
    try:
        app.send_task(task, arguments, retry=False)
    except Exception as error:
        # The row is committed, and the next sweep rings for it again.
        logger.warning("Could not queue %s%r: %s", task, arguments, error)
