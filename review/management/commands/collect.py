from argparse import ArgumentParser
from typing import Any

from patchdiff.server.command import ServerCommand
from patchdiff.trail.chain import OPERATOR
from patchdiff.wording import counted
from review.collection.actions import collect


class Command(ServerCommand):
    help = "Remove stored files, index rows and caches that nothing needs. The server may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--preview", action="store_true", help="only count what would go")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        parser.set_defaults(run=self.collect)

    def collect(self, options: dict[str, Any]) -> None:
        done = collect(OPERATOR, preview=options["preview"])
        lines = [
            "Would remove:" if options["preview"] else "Removed:",
            f"  {counted(done.blobs, 'blob')} ({done.blob_bytes / 1e6:,.1f} MB) and {counted(done.folders, 'folder')}",
            f"  the facts of {counted(done.facts, 'file')} and the coverage of {done.coverage:,}",
            f"  {counted(done.cache_entries, 'cached item')} on disk ({done.cache_bytes / 1e6:,.1f} MB)",
        ]
        self.report(options, "\n".join(lines), {"preview": options["preview"], **done._asdict()})
