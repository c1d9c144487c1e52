"""The demo's agents and its reviewer, each with a token for the shop alone."""

from patchdiff.accounts.models import Role
from patchdiff.accounts.tokens import create_token
from patchdiff.client.connection import Connection
from patchdiff.ledger.models import Repository
from patchdiff.trail.chain import OPERATOR


def connect_as(name: str, role: Role, url: str, repository: str) -> Connection:
    return Connection(url, create_token(name, role, Repository.objects.get(name=repository), OPERATOR))
