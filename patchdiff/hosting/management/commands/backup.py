from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from patchdiff.hosting.backups import back_up
from patchdiff.server.command import PlainCommand


class Command(PlainCommand):
    help = "Write the database and the keys to one file. The server may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        meaning = "a new file, or a folder for one that is named by the time (default: this folder)"
        parser.add_argument("file", nargs="?", type=Path, default=Path(), help=meaning)
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        file = options["file"].absolute()
        if file.is_dir():
            file /= f"patchdiff-{timezone.now():%Y%m%d-%H%M%S}.tar"
        files, size = list(back_up(file).files), file.stat().st_size
        text = f"Wrote {file} ({size / 1e6:,.1f} MB). It holds the keys and all code: keep it as safe as the server."
        self.report(options, text, {"file": str(file), "bytes": size, "files": files})
