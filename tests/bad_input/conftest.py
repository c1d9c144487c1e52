"""A repository with one of everything, and calls that are rolled back: none disturbs the next, or starts a job."""

import re
import traceback
from typing import NamedTuple

import httpx
import jsonschema_rs
import pytest
from django.db import transaction

from patchdiff.accounts.models import Role
from patchdiff.accounts.tokens import create_token
from patchdiff.trail.chain import OPERATOR
from tests.support.api import Api, check_against_schema, create
from tests.team.test_every_route import furnish, visitor

# These take an address, a remote, a command or a policy, or run code. Only tests that make each safe send to them.
OUTWARD = re.compile(
    r"(POST|PUT|PATCH|DELETE) .*(webhooks|deliveries|endpoints|/tasks?\b|/loop/|pull-request|/push|/publish|mailbox"
    r"|policy|trial|test-runs|hypotheses|/fix|/audit/)"
)


class Ground(NamedTuple):
    url: str
    things: dict
    changes: list
    clients: dict

    def path(self, template, change=None):
        things = self.things | ({"changes": change} if change else {})
        return re.sub(r"([\w-]+)/{\w+}", lambda found: f"{found[1]}/{things.get(found[1], 1)}", template)

    def fault(self, role, method, address, body=b"", content_type="application/json"):
        """What is wrong with the answer, if anything. Also the answer's status."""
        with transaction.atomic():
            answer = self.clients[role].generic(method, address, body, content_type)
            content = answer.getvalue()
            transaction.set_rollback(True)
        if answer.exc_info:
            ours = [frame for frame in traceback.extract_tb(answer.exc_info[2]) if ".venv" not in frame.filename]
            return f"{answer.exc_info[1]!r:.120} at {ours[-1].filename}:{ours[-1].lineno}", 500
        if answer.status_code >= 500:
            return f"{answer.status_code} {content[:200]}", answer.status_code
        if address.startswith("/api/"):
            request = httpx.Request(method, self.url + address.partition("?")[0])
            reply = httpx.Response(answer.status_code, headers=dict(answer.headers), content=content, request=request)
            try:
                check_against_schema(reply)
            except (AssertionError, KeyError, jsonschema_rs.ValidationError) as error:
                return f"not as in the schema: {error!s:.200}", answer.status_code
        return None, answer.status_code


@pytest.fixture(scope="session")
def furnished(installation, django_db_blocker, tmp_path_factory):
    with django_db_blocker.unblock():
        place = furnish(installation.url, tmp_path_factory.mktemp("bad-input").resolve(), "anvil", "plain")
        agent = Api(installation.url, place.tokens["agent"])
        empty, draft, abandoned = (agent.open("anvil") for _ in range(3))
        draft.edit(create("new.py", "x = 1\n"))
        abandoned.post("/abandon")
        tokens = {"agent": agent.token, "lead": create_token("anvil-head", Role.LEAD, None, OPERATOR)}
        clients = {role: visitor(token, raise_request_exception=False) for role, token in tokens.items()}
        changes = [place.things["changes"], draft.id, empty.id, abandoned.id]
        return Ground(installation.url, place.things, changes, clients)


@pytest.fixture
def ground(furnished, server):
    return furnished
