"""Every call, by every role, and by the lead of another repository. Each is rolled back, so none disturbs the next."""

import json
import re
import sys
from typing import NamedTuple

import pytest
from django.db import transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import path
from django.views.decorators.http import require_POST

from patchdiff.accounts.models import Role
from patchdiff.accounts.tokens import create_token, revoke, usable_token
from patchdiff.ledger.repositories import register
from patchdiff.trail.chain import OPERATOR
from review.verify.models import Run
from tests.support.api import Api, create
from tests.support.checkouts import make_checkout
from tests.team.routes import PARAMETER, ROLES, TABLES, calls

# Whatever is written in the hidden repository holds this word, and no request does.
SECRET = "zeppelin"
# Enough for a call to reach the check of its role, where it reads its body first.
BODIES = {
    r"reviews?$": {"verdict": "comment", "digest": "0", "message": "Seen"},
    r"plan/reviews?$": {"verdict": "request_changes", "digest": "0", "message": "Seen"},
    r"transactions$": {"intent": "Edit", "operations": [create("more.py", "")]},
    r"observations$": {"path": "code.py", "selections": [{"symbol_name": "found"}]},
    r"lessons": {"text": "Be brief."},
    r"pull-requests(/follow)?$": {"number": 1},
    r"policy$": {"approvals": 2},
    r"resolution$": {"resolved": True},
    r"ambiguities/\*": {"message": "Yes"},
    r"comments(/\*)?$|threads(/\*)?$": {"body": "Well?"},
    r"purges$": {"secret": "never-written-anywhere", "reason": "Test", "preview": True},
    r"team/invitations$": {"name": "newcomer", "role": "reviewer", "repo": "{name}"},
    r"team/tokens$": {"role": "agent", "agent": "new-agent", "repo": "{name}"},
    r"tasks$": {"requirement": "Do it", "endpoint": "none"},
    r"tasks/new$": {"requirement": "Do it", "endpoint": "none", "repo": "{name}"},
    r"owner$": {"owner": "{name}-lead"},
}


class Place(NamedTuple):
    """A repository with one of everything, by the word that comes before its parameter in a path."""

    things: dict
    tokens: dict


def furnish(url, folder, name, word):
    root = make_checkout(folder / name, {"code.py": f"def found():\n    return '{word}'\n"})
    repository = register(root, name, {"python": sys.executable, "test_command": f"echo {word}", "proof": False}, "")
    tokens = {role: create_token(f"{name}-{role}", Role(role), repository, OPERATOR) for role in Role.values}
    tokens["editor"] = create_token(f"{name}-editor", Role.AGENT, repository, OPERATOR, edit_only=True)
    spare = usable_token(create_token(f"{name}-{word}", Role.AGENT, repository, OPERATOR, label=word))
    change, lead = Api(url, tokens["agent"]).open(name, word), Api(url, tokens["lead"])
    edit = change.edit(create("new.py", f"def fresh():\n    return '{word}'\n"), intent=word)
    change.verify()
    thread = change.by(lead).post("/threads", body=word)
    things = {
        "repos": name,
        "explore": name,
        "changes": change.id,
        "transactions": edit["pdcp_log_id"],
        "targets": edit["files"][0]["target_file_id"],
        "runs": Run.objects.filter(repository=repository).first().pk,
        "threads": thread["id"],
        "comments": thread["comments"][0]["id"],
        "ambiguities": change.post("/ambiguities", text=word)["id"],
        "test-runs": change.post("/test-runs", wait=60)["id"],
        "lessons": lead.post(f"/repos/{name}/lessons", text=word)["id"],
        "tokens": spare.pk,
        "roles": spare.grant_id,
        "agents": spare.grant.account_id,
    }
    return Place(things, tokens)


@pytest.fixture(scope="module")
def places(installation, django_db_blocker, tmp_path_factory):
    with django_db_blocker.unblock():
        folder = tmp_path_factory.mktemp("routes").resolve()
        hidden = furnish(installation.url, folder, "larder", SECRET)
        hidden.tokens["head"] = create_token("head", Role.LEAD, None, OPERATOR)
        yield hidden, furnish(installation.url, folder, "beside", "plain")


def address(call, things):
    def value(parameter):
        before = call.route[: parameter.start()].rstrip("/").rpartition("/")[2]
        by_name = {"path": "code.py", "section": "timeline", "form": "md"}
        return str(by_name.get(parameter[1] or parameter[2]) or things.get(before, 1))

    return "/" + PARAMETER.sub(value, call.route)


def visitor(token="", **options):
    """It sends the token to REST, and is signed in with it if the pages let it."""
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"}, **options)
    client.post("/sign-in", {"token": token})
    return client


def body_of(call):
    return json.dumps(next((body for end, body in reversed(BODIES.items()) if re.search(end, call.shape)), {}))


def names_something(call):
    return "*" in call.shape or "{name}" in body_of(call)


def send(client, call, things, **query):
    body = json.loads(body_of(call).replace("{name}", things["repos"]))
    url, query = address(call, things), {"path": "code.py", "symbol": "found", "q": "return", "text": "return"} | query
    with transaction.atomic():
        if call.method == "GET":
            response = client.get(url, query if names_something(call) or "repo" in query else {})
        elif call.takes_token:
            response = client.generic(call.method, url, json.dumps(body), "application/json")
        else:
            response = client.post(url, body)
        response.words = response.getvalue().decode(errors="replace")
        transaction.set_rollback(True)
    return response


def guarded():
    return [call for call in calls() if call.need != "public"]


def is_turned_away(response):
    return response.status_code == 401 or response.get("Location", "").startswith("/sign-in")


def test_every_call_has_a_rule_and_every_rule_a_call():
    assert [str(call) for call in calls() if call.need is None] == [], "Add these to tests/team/routes.py"
    assert set().union(*TABLES.values()) - {(call.method, call.shape) for call in calls()} == set()


def test_a_new_route_is_judged_only_if_it_reads_within_a_repository():
    def view(request):
        return HttpResponse()

    new = [path("changes/<int:number>/a", view), path("changes/<int:number>/b", require_POST(view)), path("c", view)]
    assert [(call.method, call.need) for call in calls(new)] == [("GET", "editor"), ("POST", None), ("GET", None)]


def test_nothing_answers_without_a_valid_token_or_session(places):
    hidden, _ = places
    token = create_token("head", Role.LEAD, None, OPERATOR)
    for client in (visitor(), visitor(token)):
        if client.session.keys():
            revoke(usable_token(token), OPERATOR)
        assert [str(call) for call in guarded() if not is_turned_away(send(client, call, hidden.things))] == []


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_what_is_its_due_and_no_more(places, role):
    (hidden, _), ranks, wrong = places, list(ROLES), {}
    client = visitor(hidden.tokens[role])
    for call in guarded():
        response = send(client, call, hidden.things)
        if not call.takes_token and role in ("editor", "agent"):
            is_right = is_turned_away(response)
        elif call.need in ranks[ranks.index(role) + 1 :]:
            is_right = response.status_code == 403
        else:
            is_unseen = re.search(r"(repository|change)[_ ]not[_ ]found", response.words, re.IGNORECASE)
            is_right = response.status_code not in (403, 405) and not is_turned_away(response) and not is_unseen
        if not is_right:
            wrong[str(call)] = response.status_code
    assert wrong == {}


def test_the_lead_of_another_repository_finds_nothing(places):
    (hidden, beside), wrong = places, {}
    outsider, insider = visitor(beside.tokens["lead"]), visitor(hidden.tokens["lead"])
    for call in guarded():
        response = send(outsider, call, hidden.things)
        if names_something(call):
            # Some calls read their body first, and say no more than that it is malformed.
            is_unread = response.status_code == 400 and send(insider, call, hidden.things).words == response.words
            is_right = response.status_code == 404 or is_unread
        else:
            is_right = hidden.things["repos"] not in response.words
        if SECRET in response.words or not is_right:
            wrong[str(call)] = response.status_code
    assert wrong == {}
    lists = [call for call in guarded() if call.need == "list"]
    assert sum(SECRET in send(insider, call, hidden.things).words for call in lists) >= 5


def test_what_is_hidden_cannot_be_reached_by_way_of_ones_own_repository(places):
    (hidden, beside), wrong = places, {}
    outsider = visitor(beside.tokens["lead"])
    mixed = hidden.things | {word: beside.things[word] for word in ("repos", "explore", "changes")}
    query = {"change": hidden.things["changes"], "repo": "larder", "target_file_id": hidden.things["targets"]}
    for call in guarded():
        names_hidden = address(call, mixed) != address(call, beside.things)
        if names_hidden or call.method == "GET":
            response = send(outsider, call, mixed, path="new.py", symbol="fresh", **query)
            if SECRET in response.words or (names_hidden and response.status_code < 400):
                wrong[str(call)] = response.status_code
    assert wrong == {}


def test_no_page_writes_without_its_form_token(places):
    hidden, _ = places
    client = Client(enforce_csrf_checks=True, headers={"Host": "localhost"})
    client.cookies = visitor(hidden.tokens["head"]).cookies
    writes = [call for call in calls() if call.method != "GET" and not call.takes_token]
    assert [str(call) for call in writes if "form has expired" not in send(client, call, hidden.things).words] == []
