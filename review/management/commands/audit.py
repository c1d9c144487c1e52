import getpass
import itertools
import sys
from argparse import ArgumentParser
from typing import Any

from patchdiff.canonical import storable
from patchdiff.ledger.models import Overlay
from patchdiff.ledger.purge import first_unrecorded_marker
from patchdiff.ledger.replay import first_replay_break
from patchdiff.server.command import ServerCommand, subcommand
from patchdiff.trail.chain import OPERATOR, first_break
from patchdiff.trail.models import Chain
from review.audit.purge import purge


class Command(ServerCommand):
    help = "Check the trail and the log, or purge a leaked secret."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(required=True, metavar="COMMAND")
        subcommand(verbs, "verify", self.verify, "Exit 0 if every chain and replay holds, else 1 and the first break.")
        purging = subcommand(verbs, "purge", self.purge, "Remove the secret on standard input from what is stored.")
        purging.add_argument("--reason", required=True, help="for the trail")
        purging.add_argument("--preview", action="store_true", help="only count what would go")

    def verify(self, options: dict[str, Any]) -> None:
        chains, overlays = list(Chain.objects.order_by("name")), list(Overlay.objects.order_by("pk"))
        breaks = itertools.chain(map(first_break, chains), map(first_replay_break, overlays))
        broken = next(filter(None, breaks), None) or first_unrecorded_marker()
        events = sum(chain.length for chain in chains)
        sound = f"The trail holds: {events:,} events in {len(chains):,} chains. All {len(overlays):,} changes replay."
        text = f"Broken. {broken.rstrip('.')}." if broken else sound
        self.report(options, text, {"holds": not broken, "first_break": broken, "events": events})
        if broken:
            sys.exit(1)

    def purge(self, options: dict[str, Any]) -> None:
        # Never an argument, which shells remember and other users can see.
        secret = getpass.getpass("Secret: ") if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
        done = purge(secret, OPERATOR, storable(options["reason"]), preview=options["preview"])
        self.report(options, done.as_text(preview=options["preview"]), done._asdict())
