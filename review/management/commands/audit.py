import getpass
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db.models import Count, Sum

from patchdiff.canonical import storable
from patchdiff.errors import Conflict
from patchdiff.server.command import ServerCommand, subcommand
from patchdiff.trail.chain import OPERATOR, chain_name
from patchdiff.trail.checkpoints import as_json, read_copy, sign_checkpoint
from patchdiff.trail.models import Audit, Chain, SignedCheckpoint
from review.audit.purge import purge
from review.audit.verify import find_break, run_audit


class Command(ServerCommand):
    help = "Check the trail and the log, or purge a leaked secret."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(required=True, metavar="COMMAND")
        summary = "Exit 0 if every chain and replay holds, else 1 and the first break."
        verifying = subcommand(verbs, "verify", self.verify, summary)
        verifying.add_argument("--change", type=int, help="check only this change's chain, rows and log")
        verifying.add_argument(
            "--against", type=Path, action="append", default=[], metavar="FILE", help="a checkpoint kept elsewhere"
        )
        subcommand(verbs, "checkpoint", self.checkpoint, "Sign the trail as it stands.")
        purging = subcommand(verbs, "purge", self.purge, "Remove the secret on standard input from what is stored.")
        purging.add_argument("--reason", required=True, help="for the trail")
        purging.add_argument("--preview", action="store_true", help="only count what would go")

    def verify(self, options: dict[str, Any]) -> None:
        change, copies = options["change"], [read_copy(path) for path in options["against"]]
        chains = Chain.objects.filter(name=chain_name("", change)) if change else Chain.objects.all()
        counts = chains.aggregate(events=Sum("length", default=0), chains=Count("pk"))
        counts["checkpoints"] = SignedCheckpoint.objects.count()
        broken = find_break(change, copies) if change else run_audit(Audit(by=OPERATOR), copies)
        sound = "The trail holds: {events:,} events in {chains:,} chains, with {checkpoints:,} signed checkpoints."
        text = f"Broken. {broken.rstrip('.')}." if broken else sound.format_map(counts)
        self.report(options, text, {"holds": not broken, "first_break": broken, "events": counts["events"]})
        if broken:
            sys.exit(1)

    def checkpoint(self, options: dict[str, Any]) -> None:
        if (checkpoint := sign_checkpoint()) is None:
            raise Conflict("trail_empty", "The trail has no event to sign.", "Run `patchdiff up` first.")
        text = f"Every event is signed, up to checkpoint {checkpoint.number:,}. --json prints a copy to keep elsewhere."
        self.report(options, text, as_json(checkpoint))

    def purge(self, options: dict[str, Any]) -> None:
        # Never an argument, which shells remember and other users can see.
        secret = getpass.getpass("Secret: ") if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
        done = purge(secret, OPERATOR, storable(options["reason"]), preview=options["preview"])
        self.report(options, done.as_text(preview=options["preview"]), done._asdict())
