from typing import Any

from patchdiff.errors import Conflict
from patchdiff.server.command import PlainCommand
from review.references.documents import DOCS, broken_promises, documents


class Command(PlainCommand):
    help = "For contributors: write the generated references and schemas in docs/."

    def handle(self, *args: Any, **options: Any) -> None:
        current = documents()
        if broken := broken_promises(current):
            message = "\n  ".join(["Programs that were written against these would break:", *broken])
            raise Conflict("promise_broken", message, "Keep the old form working beside the new one.")
        for name, text in current.items():
            (DOCS / name).parent.mkdir(exist_ok=True)
            (DOCS / name).write_text(text)
