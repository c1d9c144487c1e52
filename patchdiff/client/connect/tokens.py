"""A token for the agent that is being connected."""

import json
import os
import subprocess
import sys

from patchdiff.client.connection import Connection
from patchdiff.client.saved import saved_agent
from patchdiff.errors import Refusal, refusal_from_json

LABEL = "patchdiff connect"


def agent_and_token(connection: Connection, repository: str, name: str | None, default: str) -> tuple[str, str]:
    """On the server's machine, or with a person's token, a new one. An agent's own token is passed on as it is."""
    if not os.environ.get("PATCHDIFF_TOKEN"):
        name = name or default
        return name, _still_valid(connection, repository, name) or _from_local_server(repository, name)
    account = connection.get("/account")
    if account["is_agent"]:
        if name not in (None, account["name"]):
            message = f"PATCHDIFF_TOKEN is the token of the agent {account['name']}, which cannot make one for {name}."
            raise Refusal("role_required", message, "Leave out --name, or use a reviewer's or a lead's token.")
        return account["name"], os.environ["PATCHDIFF_TOKEN"].strip()
    name = name or f"{account['name'][:40]}-{default}"[:64]
    token = _still_valid(connection, repository, name)
    return name, token or connection.post(f"/repos/{repository}/agents", name=name, label=LABEL)["token"]


def _still_valid(connection: Connection, repository: str, name: str) -> str | None:
    if token := saved_agent(connection.url, repository, name).get("token"):
        try:
            Connection(connection.url, token).get(f"/repos/{repository}")
        except Refusal:
            return None
    return token


def _from_local_server(repository: str, name: str) -> str:
    create = ["token", "create", "--role=agent", f"--repo={repository}", f"--label={LABEL}", "--json", "--", name]
    command = [sys.executable, "-I", "-m", "patchdiff.server.manage", *create]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    try:
        answer = json.loads(done.stdout)
    except ValueError:
        advice = "Create one on the Team page, and run this again with it in PATCHDIFF_TOKEN."
        raise Refusal("token_not_created", f"No token could be created: {done.stderr.strip()}", advice) from None
    if "error" in answer:
        raise refusal_from_json(422, answer["error"])
    return str(answer["token"])
