import os
from typing import Any

from django.conf import settings

from patchdiff import home
from patchdiff.server.children import python_command
from patchdiff.server.command import PlainCommand
from patchdiff.server.database import migrate


class Command(PlainCommand):
    help = "Run one more worker, here or on another machine, for the database that DATABASE_URL names."

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.DATABASE_URL:
            migrate()
        os.chdir(home.folder())
        command = python_command("patchdiff.server.worker")
        os.execve(command[0], command, os.environ | {"CELERY_SKIP_CHECKS": "1"})
