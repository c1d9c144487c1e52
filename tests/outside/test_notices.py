"""Webhooks and mail, against servers on the loopback address."""

import base64
import hashlib
import hmac
import json
from types import SimpleNamespace

import pytest
from django.db import transaction

from patchdiff.accounts.access import Actor
from patchdiff.accounts.models import Account, Grant
from review.changes.actions import open_change
from review.changes.states import note
from review.notices import sending
from review.notices.actions import add_webhook
from review.notices.models import Delivery
from tests.support.api import create, refusal
from tests.support.installation import eventually
from tests.support.receivers import web_server

TITLE = "Żółw =?utf-8?q?=0D=0ABcc:_x@example.invalid?=\u2028Bcc: y@example.invalid"


@pytest.fixture
def receiver():
    """It gives each of `replies` once, and then 204."""
    seen = SimpleNamespace(calls=[], replies=[])

    def answer(call):
        seen.calls.append(call)
        return seen.replies.pop(0) if seen.replies else (204, {}, b"")

    with web_server(answer) as seen.url:
        yield seen


@pytest.fixture
def webhook(gate, plain, receiver):
    made = gate.lead.post(f"/repos/{plain.name}/webhooks", url=f"{receiver.url}/hook/private-part")
    yield made
    gate.lead.send("DELETE", f"/repos/{plain.name}/webhooks/{made['id']}")


def deliveries(gate, plain, **having):
    listed = gate.lead.get(f"/repos/{plain.name}/deliveries")["results"]
    return [one for one in listed if having.items() <= one.items()]


def test_webhooks_are_signed_and_follow_a_change(gate, plain, receiver, webhook):
    change = gate.agent.open(plain.name, TITLE)
    change.verify(create("signed.txt", "a\n"))
    change.by(gate.lead).accept()
    change.by(gate.lead).post("/publish")
    eventually(lambda: len(receiver.calls) == 3)
    notices = [json.loads(call.body) for call in receiver.calls]
    kinds = [(one["type"], one["reason"]) for one in notices]
    assert kinds == [("your_turn", "review"), ("your_turn", "approved"), ("publication", "published")]
    assert (notices[2]["change"]["title"], notices[2]["details"]["approvers"]) == (TITLE, ["chief"])
    key = base64.b64decode(webhook["secret"].removeprefix("whsec_"))
    for call in receiver.calls:
        signed = f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}.".encode() + call.body
        expected = base64.b64encode(hmac.new(key, signed, hashlib.sha256).digest()).decode()
        assert call.headers["webhook-signature"] == f"v1,{expected}"
    for route in ("webhooks", "deliveries", "policy"):
        assert webhook["secret"] not in json.dumps(gate.lead.get(f"/repos/{plain.name}/{route}"))


def test_a_redirect_is_not_followed_and_the_notice_comes_again(gate, plain, receiver, webhook):
    receiver.replies.append((307, {"Location": f"{receiver.url}/elsewhere"}, b"inner page"))
    ping = gate.lead.post(f"/repos/{plain.name}/webhooks/{webhook['id']}/ping")
    eventually(lambda: deliveries(gate, plain, id=ping["id"], answer="HTTP 307, which is not followed"))
    eventually(lambda: deliveries(gate, plain, id=ping["id"], outcome="delivered", attempts=2))
    assert [(call.path, call.headers["webhook-id"]) for call in receiver.calls] == [
        ("/hook/private-part", ping["key"])
    ] * 2


def test_only_a_lead_has_webhooks_and_bad_input_is_refused(gate, plain, receiver):
    path = f"/repos/{plain.name}"
    for caller in (gate.agent, gate.reviewer):
        assert refusal(caller.post, f"{path}/webhooks", url=receiver.url).code == "role_required"
        assert {refusal(caller.get, f"{path}/{route}").status for route in ("webhooks", "deliveries")} == {403}
    for url in ("hook", "http://", receiver.url.replace("http", "ftp"), receiver.url.replace("//", "//me:word@")):
        assert refusal(gate.lead.post, f"{path}/webhooks", url=url).code == "url_invalid"
    for address in ("a@example.invalid, b@example.invalid", "a@example.invalid\nBcc: b@example.invalid", "a"):
        assert refusal(gate.reviewer.send, "PUT", "/mailbox", {"address": address}).code == "address_invalid"
    assert refusal(gate.agent.get, "/mailbox").code == "role_required"


def test_mail_goes_to_those_who_may_see_it_and_want_it(gate, plain):
    gate.outsider.send("PUT", "/mailbox", {"address": "outsider@example.invalid"})
    gate.lead.send("PUT", "/mailbox", {"address": "quiet@example.invalid", "your_turn": False})
    gate.reviewer.send("PUT", "/mailbox", {"address": "octo@example.invalid"})
    change = gate.agent.open(plain.name, TITLE)
    change.verify(create("mailed.txt", "a\n"))
    [mail] = eventually(lambda: gate.post.to("octo@example.invalid"))
    assert mail["Subject"].startswith(f"[{plain.name}] Ready for review: #{change.id} Żółw")
    assert (mail["Bcc"], "\n" in mail["Subject"], mail.get_content_type()) == (None, False, "text/plain")
    assert gate.url + change.path in mail.get_content()

    # A mail that has to wait is dropped once it is no longer wanted.
    gate.post.refusing["octo@example.invalid"] = "451 later"
    change.by(gate.lead).accept()
    eventually(lambda: deliveries(gate, plain, change=change.id, answer="SMTP 451: the address was refused"))
    gate.reviewer.send("PUT", "/mailbox", {"address": ""})
    [waiting] = deliveries(gate, plain, change=change.id, reason="approved")
    gate.lead.post(f"/repos/{plain.name}/deliveries/{waiting['id']}/retry")
    eventually(lambda: deliveries(gate, plain, id=waiting["id"], outcome="dropped"))

    change.by(gate.reviewer).post("/publish")
    [mail] = eventually(lambda: gate.post.to("quiet@example.invalid"))
    assert "Published" in mail["Subject"]
    assert [one["recipient"] for one in deliveries(gate, plain, change=change.id)] == ["chief", "octo", "octo"]


def test_nothing_is_sent_for_a_rolled_back_action_and_retries_end(db, project, receiver):
    """All of this is rolled back, so the shared server's worker sees none of it."""
    repository = project({"a.txt": "a\n"}, tested=False).repository
    actor = Actor(Account.objects.create(name="undone", is_agent=False), (Grant(role="lead"),))
    add_webhook(actor, repository, receiver.url, ["your_turn"])
    change = open_change(actor, repository, "A change")
    deliveries_made = Delivery.objects.filter(repository=repository)
    with transaction.atomic():
        note(change, "question_asked", "agent")
        assert deliveries_made.count() == 1
        transaction.set_rollback(True)
    sending.deliver_due()
    assert receiver.calls == []

    note(change, "question_asked", "agent")
    receiver.replies += [(500, {}, b"")] * 20
    for rounds in range(1, 13):
        sending.deliver_due()
        sending.deliver_due()
        delivery = deliveries_made.get()
        assert delivery.attempts == len(receiver.calls) <= rounds
        deliveries_made.update(due_at=delivery.created_at)
    assert (delivery.outcome, delivery.attempts, delivery.answer) == ("failed", 10, "HTTP 500")
