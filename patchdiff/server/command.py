"""The base of the server commands."""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from patchdiff.errors import Refusal
from patchdiff.server.database import database_for_command


def subcommand(verbs: Any, name: str, run: Callable[[dict[str, Any]], None], summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = verbs.add_parser(name, help=summary, description=summary)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run=run)
    return parser


class PlainCommand(BaseCommand):
    """Shows a refusal as its message and next action, with exit code 1."""

    requires_system_checks = ()
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, **{"allow_abbrev": False, **options})

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except Refusal as refusal:
            if "--json" in argv:
                self.stdout.write(json.dumps({"error": refusal.as_json()}))
            sys.exit(refusal.as_text())

    def report(self, options: dict[str, Any], text: str, data: Any) -> None:
        self.stdout.write(json.dumps(data, indent=2) if options["json"] else text)


class ServerCommand(PlainCommand):
    """Runs the chosen subcommand on the installation's database, whether or not `up` is running."""

    def handle(self, *args: Any, **options: Any) -> None:
        with database_for_command():
            options["run"](options)
