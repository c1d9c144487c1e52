from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from patchdiff.accounts import tokens
from patchdiff.accounts.models import Role, Token
from patchdiff.canonical import storable
from patchdiff.client.connection import server_url
from patchdiff.errors import NotFound
from patchdiff.ledger.repositories import repository_named
from patchdiff.server.command import ServerCommand, subcommand
from patchdiff.trail.chain import OPERATOR


def _token_json(token: Token) -> dict[str, Any]:
    account = token.grant.account
    return {
        "id": token.pk,
        "name": account.name,
        "role": token.grant.role,
        "repo": token.grant.scope or None,
        "status": token.status,
        "owner": account.owner and account.owner.name,
        "edit_only": token.edit_only,
        "expires_at": token.expires_at and token.expires_at.isoformat(timespec="seconds"),
        "label": token.label,
    }


class Command(ServerCommand):
    help = "Create, list and revoke tokens, and print sign-in links."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(required=True, metavar="COMMAND")
        create = subcommand(verbs, "create", self.create, "Create the account if needed, and print a new token.")
        create.add_argument("name")
        create.add_argument("--role", required=True, choices=Role.values)
        create.add_argument("--repo", help="limit the role to this repository (default: all, later ones too)")
        create.add_argument("--owner", help="the person who answers for the agent (default: the first lead)")
        create.add_argument("--days", type=float, help="expire after so many days (default: never)")
        create.add_argument("--edit-only", action="store_true", help="the agent can edit, but not plan or submit")
        create.add_argument("--label", default="", help="what the token is for")
        subcommand(verbs, "list", self.list, "List the tokens, without their secrets.")
        revoke = subcommand(verbs, "revoke", self.revoke, "Revoke a token, and end the sessions that began with it.")
        revoke.add_argument("id", type=int, help="from `patchdiff token list`")
        link = subcommand(verbs, "link", self.link, "Print a one-time sign-in link for a person.")
        link.add_argument("name")

    def create(self, options: dict[str, Any]) -> None:
        token = tokens.create_token(
            options["name"],
            Role(options["role"]),
            repository_named(options["repo"]) if options["repo"] else None,
            OPERATOR,
            owner=tokens.person_named(options["owner"]) if options["owner"] else None,
            label=storable(options["label"]),
            edit_only=options["edit_only"],
            expires_at=tokens.expiry_after(options["days"]),
        )
        self.report(options, token, {"token": token} | _token_json(tokens.usable_token(token)))

    def list(self, options: dict[str, Any]) -> None:
        found = Token.objects.select_related("grant__account__owner", "grant__repository").order_by("pk")
        rows = [_token_json(token) for token in found]
        lines = ["\t".join(str(value or "-") for value in row.values()) for row in rows]
        self.report(options, "\n".join(["\t".join(rows[0]), *lines]) if rows else "There is no token.", rows)

    def revoke(self, options: dict[str, Any]) -> None:
        if (token := tokens.token_numbered(options["id"])) is None:
            raise NotFound("token_not_found", f"There is no token {options['id']}.", "See `patchdiff token list`.")
        tokens.revoke(token, OPERATOR)
        token.refresh_from_db()
        self.report(options, f"Token {token.pk} of {token.grant.account.name} is revoked.", _token_json(token))

    def link(self, options: dict[str, Any]) -> None:
        link = tokens.create_sign_in_link(tokens.person_named(options["name"]), OPERATOR)
        url = (settings.PATCHDIFF_PUBLIC_URL or server_url()) + link
        self.report(options, url, {"url": url})
