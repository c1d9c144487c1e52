import sys
from argparse import ArgumentParser
from typing import Any

from patchdiff.server.command import ServerCommand, subcommand
from patchdiff.trail.chain import first_break
from patchdiff.trail.models import Chain


class Command(ServerCommand):
    help = "Check the trail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(required=True, metavar="COMMAND")
        subcommand(verbs, "verify", self.verify, "Exit 0 if every chain holds, else 1 and the first break.")

    def verify(self, options: dict[str, Any]) -> None:
        chains = list(Chain.objects.order_by("name"))
        broken = next(filter(None, map(first_break, chains)), None)
        events = sum(chain.length for chain in chains)
        text = f"Broken. {broken}." if broken else f"The trail holds: {events:,} events in {len(chains):,} chains."
        self.report(options, text, {"holds": not broken, "first_break": broken, "events": events})
        if broken:
            sys.exit(1)
