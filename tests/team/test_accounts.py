import json
import re
from datetime import timedelta

import httpx
import pytest
from django.test import Client
from django.utils import timezone
from playwright.sync_api import expect

from patchdiff.accounts import team
from patchdiff.accounts.models import Account, Grant, Role, Token
from patchdiff.accounts.rates import Allowances
from patchdiff.accounts.tokens import actor_of_token, create_token, usable_token
from patchdiff.errors import Refusal
from patchdiff.trail.chain import OPERATOR
from patchdiff.trail.models import Event
from tests.support.api import Api, create, refusal


def person(name, role, repository=None, **limits):
    return actor_of_token(create_token(name, Role(role), repository, OPERATOR, **limits))


def code_of(call, *arguments, **options):
    with pytest.raises(Refusal) as refused:
        call(*arguments, **options)
    return refused.value.code


def pages_of(token):
    client = Client(headers={"Host": "localhost"})
    assert client.post("/sign-in", {"token": token}).status_code == 302
    return client


def test_a_lead_invites_a_reviewer_who_gives_an_agent_a_token(project, server, lead_page):
    made, page = project({"a.txt": "a"}, tested=False), lead_page
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(server.url)
    page.get_by_role("link", name="Team").click()
    page.fill("#invite [name=name]", "<b>")
    page.click("#invite button")
    expect(page.locator("#invite .problem")).to_contain_text("'<b>' cannot name an account")
    page.fill("#invite [name=name]", "invited")
    page.select_option("#invite [name=repo]", made.name)
    page.click("#invite button")
    link = page.inner_text("#made pre")
    assert httpx.get(link, trust_env=False).status_code == 200

    page.context.clear_cookies()
    page.goto(link)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Team").click()
    page.fill("#agent-token [name=agent]", "invited-agent")
    expect(page.locator("#invite")).to_have_count(0)
    page.check("#agent-token [name=edit_only]")
    page.click("#agent-token button")
    secret = re.search(r"pdt_\S+", page.inner_text("#made"))[0]
    token, agent = usable_token(secret), Api(server.url, secret)
    assert (token.grant.account.owner.name, (token.expires_at - timezone.now()).days) == ("invited", 89)
    change = agent.open(made.name)
    change.edit(create("b.txt", "b"))
    assert refusal(change.post, "/submit").code == "edit_only"

    page.get_by_role("button", name="Revoke token").click()
    expect(page.locator("#tokens")).to_contain_text("Revoked or expired 1")
    assert secret not in page.content()
    assert refusal(change.get).code == "token_revoked"
    events = Event.objects.filter(repository=made.name, kind__startswith="token_").order_by("number")
    assert [(event.kind, event.actor) for event in events] == [
        (f"token_{e}", "invited") for e in ("created", "revoked")
    ]
    assert secret not in str([*Token.objects.values(), *events.values()])


def test_the_command_line_makes_lists_and_revokes(server, reviewer):
    made = server.cli("token", "create", "brief", "--role=agent", "--owner=reviewer", "--days=0.5", "--json")
    told = json.loads(made.stdout)
    assert (told["owner"], told["status"]) == ("reviewer", "active")
    assert server.cli("token", "revoke", told["id"]).returncode == 0
    assert f"{told['id']}\tbrief\tagent\t-\trevoked\treviewer" in server.cli("token", "list").stdout
    assert Account.objects.get(name="local-agent").owner.grants.filter(role="lead").exists()


def test_a_session_and_the_tokens_made_in_it_end_with_its_token(server):
    soon = timezone.now() + timedelta(hours=1)
    secret = create_token("visiting", Role.REVIEWER, None, OPERATOR, expires_at=soon)
    pages = pages_of(secret)
    assert pages.post("/team/tokens", {"role": "reviewer", "days": ""}).context["made"].expires_at == soon
    assert pages.post("/team/tokens", {"role": "reviewer", "days": "0"}).status_code == 400
    Token.objects.filter(grant__account__name="visiting").update(expires_at=timezone.now())
    assert pages.get("/team")["Location"].startswith("/sign-in")
    assert "has expired" in pages.post("/sign-in", {"token": secret}).text
    assert refusal(Api(server.url, secret).get, "/repos").code == "token_expired"


def test_no_one_hands_out_more_than_they_have(project):
    here, there = (project({"a.txt": "a"}, tested=False).repository for _ in range(2))
    lead, reviewer = person("local-lead", "lead", here), person("local-reviewer", "reviewer", here)
    head, roaming = person("wide-lead", "lead"), person("roaming", "agent")
    assert code_of(team.invite, lead, "anyone", Role.REVIEWER, None) == "role_required"
    assert team.invite(lead, "wide-lead", Role.REVIEWER, here) is None
    assert team.invite(lead, "local-lead", Role.LEAD, here) is None
    assert team.invite(lead, "local-reviewer", Role.REVIEWER, here).startswith("/invitation/")
    assert code_of(team.issue_token, reviewer, Role.LEAD, here) == "role_required"
    assert code_of(team.issue_token, reviewer, Role.AGENT, there, "new") == "role_required"
    assert code_of(team.issue_token, reviewer, Role.REVIEWER, here, edit_only=True) == "edit_only_invalid"
    for taken in ("roaming", "wide-lead"):
        assert code_of(team.issue_token, lead, Role.AGENT, here, taken) == "name_taken"
    assert code_of(team.revoke_token, lead, roaming.token.pk) == "role_required"
    assert code_of(team.remove_role, lead, head.grants[0].pk) == "role_required"
    assert code_of(team.change_owner, lead, roaming.account.pk, "local-lead") == "role_required"
    team.change_owner(head, roaming.account.pk, "local-lead")
    assert Account.objects.get(name="roaming").owner == lead.account


def test_who_loses_a_role_loses_its_tokens_and_those_of_their_agents(project):
    here, there = (project({"a.txt": "a"}, tested=False).repository for _ in range(2))
    secrets = [create_token("leaving", Role.REVIEWER, place, OPERATOR) for place in (here, there)]
    secrets += [
        team.issue_token(actor_of_token(s), Role.AGENT, p, "left") for s, p in zip(secrets, (here, there), strict=True)
    ]
    pages = pages_of(secrets[0])
    team.remove_role(person("wide-lead", "lead"), usable_token(secrets[0]).grant_id)
    assert [actor_of_token(secret) is not None for secret in secrets] == [False, True, False, True]
    assert pages.get("/").status_code == 302


def test_the_last_lead_stays(db):
    head = person("last-lead", "lead")
    Grant.objects.filter(role="lead", repository=None).exclude(account=head.account).delete()
    assert code_of(team.remove_role, head, head.grants[0].pk) == "last_lead"


def test_policy_can_bar_the_owner_of_any_agent_that_took_part(project, server, agent, client_for, lead):
    made, owner = project({"a.txt": "a"}, tested=False, owner_may_approve=False), client_for("owner", "reviewer")
    helper = create_token("owned", Role.AGENT, None, OPERATOR, owner=Account.objects.get(name="owner"), edit_only=True)
    change, pages = agent.open(made.name, plan={"capabilities": [{"id": "C1", "claim": "b"}]}), pages_of(owner.token)
    change.by(Api(server.url, helper)).edit(create("b.txt", "b"))
    change.verify()
    mine, plan = change.by(owner), {"verdict": "approve", "digest": change.get("/plan")["digest"]}
    assert refusal(mine.accept).code == refusal(mine.post, "/plan/reviews", **plan).code == "own_agent"
    assert "Your agent worked on this change" in pages.get(f"{change.path}/plan").text
    assert 'id="group-others"' in pages.get("/", {"repo": made.name}).text
    lead.send("PATCH", f"/repos/{made.name}/policy", {"owner_may_approve": True})
    assert mine.accept()["state"] == "approved"


def test_an_allowance_is_spent_at_once_and_refills_evenly():
    allowances = Allowances()
    assert [allowances.wait("a", 7, 100, spend=True) > 0 for _ in range(8)] == [False] * 7 + [True]
    assert allowances.wait("b", 7, 100, spend=True) == 0
    assert [allowances.wait("a", 7, 109, spend=True) > 0 for _ in range(2)] == [False, True]


def test_failed_sign_ins_are_limited_by_address_but_not_on_loopback(server, reviewer):
    def attempts(address, token, count=1):
        client = Client(headers={"Host": "localhost"}, REMOTE_ADDR=address)
        return [client.post("/sign-in", {"token": token}).status_code for _ in range(count)]

    assert set(attempts("127.0.0.1", "wrong", 15)) == {401}
    assert attempts("192.0.2.1", "wrong", 10) == [401] * 10
    assert 429 in attempts("192.0.2.1", "wrong", 5)
    assert set(attempts("192.0.2.2", reviewer.token, 12)) == {302}
    assert 429 in [attempts(f"2001:db8::{number}", "wrong")[0] for number in range(15)]


def test_calls_are_limited_by_token(server, agent, reviewer, settings, django_assert_num_queries):
    def call(token, address="127.0.0.1"):
        return Client(REMOTE_ADDR=address).get(
            "/api/v1/changes/0", headers={"Host": "localhost", "Authorization": f"Bearer {token}"}
        )

    assert 429 in [call("wrong", "192.0.2.3").status_code for _ in range(15)]
    with django_assert_num_queries(2):
        assert call(agent.token, "192.0.2.3").status_code == 404
    settings.PATCHDIFF_API_RATE = 2
    *allowed, refused = (call(reviewer.token) for _ in range(3))
    assert [response.status_code for response in (*allowed, refused)] == [404, 404, 429]
    assert int(refused["Retry-After"]) == refused.json()["error"]["details"]["retry_after"] > 0
    assert call(create_token("reviewer", Role.REVIEWER, None, OPERATOR)).status_code == 404
