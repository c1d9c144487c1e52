"""Registers the soak's checkouts and prints its tokens, in one process where the command line would take forty."""

import json
import sys
from pathlib import Path

import django
from django.utils.module_loading import import_string

django.setup()
register = import_string("patchdiff.ledger.repositories.register")
create_token = import_string("patchdiff.accounts.tokens.create_token")
Role = import_string("patchdiff.accounts.models.Role")
COMMAND = import_string("review.verify.detect.PYTEST_COMMAND")
OPERATOR = import_string("patchdiff.trail.chain.OPERATOR")

asked = json.loads(sys.argv[1])
for path, is_tested in asked["checkouts"].items():
    policy = {"python": sys.executable, "test_command": COMMAND if is_tested else "", "proof": False}
    register(Path(path), Path(path).name, policy, OPERATOR)
json.dump({name: create_token(name, Role(role), None, OPERATOR) for name, role in asked["roles"].items()}, sys.stdout)
