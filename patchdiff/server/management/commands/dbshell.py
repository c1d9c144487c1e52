import os
import signal
import subprocess
import sys
from argparse import ArgumentParser
from typing import Any

from django.db import connection

from patchdiff.errors import Unavailable
from patchdiff.server.command import ServerCommand
from patchdiff.server.database import client_program
from patchdiff.server.programs import install_advice


class Command(ServerCommand):
    help = "Open psql on the ledger. Arguments after -- go to psql."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("arguments", nargs="*")
        parser.set_defaults(run=self.open_psql)

    def open_psql(self, options: dict[str, Any]) -> None:
        psql = client_program("psql")
        if psql is None:
            raise Unavailable("psql_missing", "psql is not installed.", install_advice("postgresql"))
        command, variables = connection.client.settings_to_cmd_args_env(connection.settings_dict, options["arguments"])
        # Ctrl-C is psql's to handle; it cancels a query.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.run([psql, *command[1:]], env=os.environ | (variables or {}), check=False).returncode)
