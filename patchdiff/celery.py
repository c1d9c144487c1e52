"""The Celery application. The queue is only a doorbell: the work itself is a row in PostgreSQL."""

import logging
import os
import warnings
from functools import partial
from typing import Any

from celery import Celery, Task
from django.db import close_old_connections, transaction

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "patchdiff.settings")


class CheckedTask(Task):  # type: ignore[type-arg]
    def before_start(self, task_id: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        # A process keeps its connection between tasks, and PostgreSQL may have restarted meanwhile.
        close_old_connections()


app = Celery("patchdiff", task_cls=CheckedTask)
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
