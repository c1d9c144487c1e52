import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.db import connection

from patchdiff import home
from patchdiff.accounts.tokens import adopt_agents
from patchdiff.errors import Unavailable
from patchdiff.hosting.listening import add_address_options, free_address
from patchdiff.server.command import PlainCommand
from patchdiff.server.database import migrate
from patchdiff.server.first_accounts import connect_local_client, first_lead
from patchdiff.trail.chain import OPERATOR


class Command(PlainCommand):
    help = "Run the web server alone, on the database that DATABASE_URL names. It migrates that first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.DATABASE_URL:
            advice = "Set it to an existing PostgreSQL database, or use `patchdiff up`, which runs its own."
            raise Unavailable("database_unnamed", "DATABASE_URL is not set.", advice)
        address = free_address(options["host"], options["port"])
        migrate()
        lead = first_lead()
        connect_local_client(address.local_url)
        home.claim_checkouts()
        adopt_agents(OPERATOR)
        connection.close()
        # No link is printed: a service's output is kept, and read by more people than its leads.
        hint = f"For a sign-in link, run `patchdiff token link {lead.name}`."
        self.stdout.write("\n".join([f"PatchDIFF is starting at {address.url}", *address.notices(), hint]))
        self.stdout.flush()
        os.chdir(home.folder())
        command = address.command()
        os.execve(command[0], command, address.environment())
