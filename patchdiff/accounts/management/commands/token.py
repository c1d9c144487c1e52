from argparse import ArgumentParser
from typing import Any

from patchdiff.accounts.models import Account, Role
from patchdiff.accounts.tokens import create_sign_in_link, create_token
from patchdiff.client.connection import server_url
from patchdiff.errors import NotFound
from patchdiff.ledger.repositories import repository_named
from patchdiff.server.command import ServerCommand, subcommand
from patchdiff.trail.chain import OPERATOR


class Command(ServerCommand):
    help = "Create tokens and sign-in links."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(required=True, metavar="COMMAND")
        create = subcommand(verbs, "create", self.create, "Create the account if needed, and print a new token.")
        create.add_argument("name")
        create.add_argument("--role", required=True, choices=Role.values)
        create.add_argument("--repo", help="limit the role to this repository (default: all, later ones too)")
        link = subcommand(verbs, "link", self.link, "Print a one-time sign-in link for a person.")
        link.add_argument("name")

    def create(self, options: dict[str, Any]) -> None:
        repository = repository_named(options["repo"]) if options["repo"] else None
        token = create_token(options["name"], Role(options["role"]), repository, OPERATOR)
        self.report(options, token, {"token": token, "name": options["name"], "role": options["role"]})

    def link(self, options: dict[str, Any]) -> None:
        account = Account.objects.filter(name=options["name"]).first()
        if account is None:
            advice = "Create it with `patchdiff token create NAME --role reviewer`."
            raise NotFound("account_not_found", f"There is no account {options['name']!r}.", advice)
        url = server_url() + create_sign_in_link(account, OPERATOR)
        self.report(options, url, {"url": url})
