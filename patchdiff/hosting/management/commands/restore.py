import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from patchdiff.hosting.backups import restore
from patchdiff.server.children import python_command
from patchdiff.server.command import PlainCommand


class Command(PlainCommand):
    help = "Fill a new installation from a backup, then check its trail. Exit 1 if that does not hold."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--json", action="store_true", help="print the result of the check as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        manifest = restore(options["file"].absolute())
        if not options["json"]:
            self.stdout.write(f"Restored the backup of {manifest.made_at}.")
        sys.stdout.flush()
        # In a new process, since this one has read the keys that were replaced.
        command = python_command("patchdiff.server.manage", "audit", "verify", *(["--json"] if options["json"] else []))
        os.execv(command[0], command)
