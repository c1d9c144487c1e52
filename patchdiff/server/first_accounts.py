"""The two accounts that make a new installation usable: its first lead, and an agent for the local command line."""

import getpass
import json

from patchdiff import home
from patchdiff.accounts.models import Account, Grant, Role
from patchdiff.accounts.tokens import NAME, actor_of_token, create_token, grant_role
from patchdiff.client.saved import local_settings
from patchdiff.trail.chain import OPERATOR

LOCAL_AGENT = "local-agent"


def first_lead() -> Account:
    grant = Grant.objects.filter(role=Role.LEAD, repository=None).order_by("pk").first()
    return (grant or grant_role(_login_name(), Role.LEAD, None, OPERATOR)).account


def _login_name() -> str:
    try:
        name = getpass.getuser()
    except (KeyError, OSError):
        return "lead"
    return name if NAME.fullmatch(name) and not Account.objects.filter(name=name, is_agent=True).exists() else "lead"


def connect_local_client(url: str) -> None:
    token = local_settings().get("token", "")
    if actor_of_token(token) is None:
        token = create_token(LOCAL_AGENT, Role.AGENT, None, OPERATOR)
    home.write_private(home.client_file(), json.dumps({"url": url, "token": token}).encode())
