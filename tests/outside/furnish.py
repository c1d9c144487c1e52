"""Registers the given checkouts and prints some tokens, in one process where the command line would take a dozen."""

import json
import sys
from importlib import import_module
from pathlib import Path

import django

django.setup()
register = import_module("patchdiff.ledger.repositories").register
create_token = import_module("patchdiff.accounts.tokens").create_token
Role = import_module("patchdiff.accounts.models").Role

made = [register(root, root.name, {"proof": False}, "(operator)") for root in map(Path, sys.argv[1:])]
grants = {
    "agent": ("coder", Role.AGENT, None),
    "lead": ("chief", Role.LEAD, None),
    "reviewer": ("octo", Role.REVIEWER, None),
    "outsider": ("outsider", Role.REVIEWER, made[0]),
}
json.dump({key: create_token(*grant, "(operator)") for key, grant in grants.items()}, sys.stdout)
