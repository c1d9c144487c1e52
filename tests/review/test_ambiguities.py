import pytest
from playwright.sync_api import expect

from patchdiff.client.wait import feedback_text
from tests.support.api import codes, match, refusal

FILES = {
    "cart.py": "class Cart:\n    def price(self):\n        return 1\n\n\n"
    "class Gift:\n    def price(self):\n        return 0\n",
    "till.py": "def sell(thing):\n    return thing.price()\n\n\ndef quote(thing):\n    return thing.price() + 1\n",
}
TAXED = match("cart.py", "price(self):\n        return 1", "price(self, tax):\n        return 1 + tax")
CART = "cart.py:Cart.price"


@pytest.fixture
def shop(project):
    return project(FILES, tested=False)


@pytest.fixture
def change(agent, shop):
    opened = agent.open(shop.name)
    assert codes(opened.verify(TAXED), "confirm").count("ambiguous_reference") == 1
    return opened


def waiting(change):
    return change.get("/ambiguities", open=True)["results"]


def blockers(change):
    return [blocker["code"] for blocker in change.get()["blockers"]]


def test_a_picked_target_blocks_and_reaches_the_agent_and_the_index(change, shop, agent, reviewer):
    first, second = waiting(change)
    assert [found["symbol"] for found in first["candidates"]] == [CART, "cart.py:Gift.price"]
    route = f"/ambiguities/{first['id']}/answer"
    assert refusal(change.post, route, target=CART).code == "role_required"
    assert refusal(change.by(reviewer).post, route, target="cart.py:Other").code == "target_unknown"
    assert refusal(change.by(reviewer).post, route).code == "choice_missing"

    assert change.by(reviewer).post(route, target=CART)["state"] == "verifying"
    blocks = [found for found in change.verdict()["findings"] if found["severity"] == "block"]
    assert [(found["code"], found["path"], found["line"]) for found in blocks] == [("missing_sync", "till.py", 2)]
    assert [item["id"] for item in waiting(change)] == [second["id"]]
    assert f"price at till.py:2 means {CART}" in feedback_text(1, change.get("/feedback"))

    def references(symbol):
        found = agent.get(f"/repos/{shop.name}/index/references", symbol=symbol)["results"]
        return [(use["line"], use["resolution"], use["answer"] and use["answer"]["by"]) for use in found]

    assert references(CART) == [(2, "static", "reviewer"), (6, "ambiguous", None)]
    assert references("Gift.price") == [(6, "ambiguous", None)]

    mended = change.verify(match("till.py", "price()\n", "price(2)\n"), match("till.py", "price() +", "price(2) +"))
    assert not {"missing_sync", "ambiguous_reference"} & set(codes(mended))
    assert waiting(change) == []


def test_no_one_is_asked_twice_until_the_code_changes(change, shop, agent, reviewer):
    beside = agent.open(shop.name)
    beside.verify(TAXED)
    assert reviewer.get("/ambiguities", repo=shop.name)["total"] == 4
    route = f"/ambiguities/{waiting(change)[0]['id']}/answer"
    assert len(change.by(reviewer).post(route, choice="not_this_one", group=True)["answered"]) == 2
    assert "ambiguous_reference" not in codes(change.verdict()) + codes(beside.verdict())

    later = agent.open(shop.name)
    later.verify(match("cart.py", "price(self):\n        return 1", "price(self, day):\n        return day"))
    assert [item["answer"]["by"] for item in later.get("/ambiguities")["results"]] == ["reviewer", "reviewer"]
    later.verify(match("till.py", "+ 1", "+ 2"))
    assert [item["line"] for item in waiting(later)] == [6]


def test_a_question_blocks_approval_until_it_is_answered(change, reviewer):
    change.by(reviewer).accept()
    assert (change.state, waiting(change)) == ("approved", [])
    asked = change.post("/ambiguities", kind="refusal", text="This would break the tills.")
    assert change.post("/ambiguities", kind="refusal", text="This would break the tills.")["id"] == asked["id"]
    assert (change.state, blockers(change)) == ("in_review", ["agent_refused"])
    route = f"/ambiguities/{asked['id']}/answer"
    assert refusal(change.by(reviewer).post, route).code == "answer_empty"
    assert change.by(reviewer).post(route, message="They are retired.")["state"] == "approved"
    assert "They are retired." in feedback_text(1, change.get("/feedback"))
    change.verify(match("till.py", "+ 1", "+ 2"))
    assert len(waiting(change)) == 2


def test_the_queue_is_answered_by_keyboard(change, shop, server, lead_page):
    change.post("/ambiguities", text="Round <b>up</b>?", options=["Up", "Down"])
    lead_page.goto(f"{server.url}/ambiguities?repo={shop.name}")
    current = lead_page.locator(".ambiguity.current")
    expect(current).to_contain_text("Round <b>up</b>?")
    lead_page.keyboard.press("2")
    expect(current).to_contain_text("till.py:2")
    lead_page.keyboard.press("g")
    lead_page.keyboard.press("l")
    expect(lead_page.get_by_text("Nothing waits for an answer")).to_be_visible()
    answers = [item["answer"] for item in change.get("/ambiguities")["results"]]
    assert [answer["choice"] or answer["message"] for answer in answers] == ["leave", "leave", "Down"]
    lead_page.goto(server.url + change.get()["url"].removeprefix(server.url) + "/ambiguities")
    expect(lead_page.get_by_text("Left as it is")).to_be_visible()
    assert "ambiguous_reference" not in codes(change.verdict())
