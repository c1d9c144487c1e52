import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from patchdiff.errors import Refusal
from patchdiff.server.command import PlainCommand


class Command(PlainCommand):
    help = "Say what is missing, and how to get it. Exit 1 if anything is."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        results = [_diagnose(name, function) for name, function in settings.PATCHDIFF_DIAGNOSES.items()]
        lines = [
            f"{'ok     ' if result['ok'] else 'MISSING'} {result['name']}: {result['message']} {result['next_action']}"
            for result in results
        ]
        self.report(options, "\n".join(line.rstrip() for line in lines), results)
        if not all(result["ok"] for result in results):
            sys.exit(1)


def _diagnose(name: str, function: str) -> dict[str, Any]:
    try:
        return {"name": name, "ok": True, "message": import_string(function)(), "next_action": ""}
    except Refusal as refusal:
        return {"name": name, "ok": False, "message": refusal.message, "next_action": refusal.next_action}
