import hashlib
import re

from hypothesis import given
from hypothesis import strategies as st

from patchdiff.receipts import Part, budget_exceeded, estimate_tokens
from review.context.anchors import Anchor, anchors_in, kind_of_task
from tests.context.shop import FILES
from tests.support.api import match, refusal
from tests.support.checkouts import commit, git

TASK = "`Cards.refund` must respect `refund_window_days`; see also close() and `audit_trail_hook`."


def check_receipt(pack, files):
    """The receipt is that of the text, and the text is the receipt's lines with every gap declared."""
    text, receipt = pack["text"], pack["receipt"]
    assert receipt["sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert (receipt["characters"], receipt["tail"]) == (len(text), text[-80:])
    assert estimate_tokens(text) == receipt["estimated_tokens"] <= receipt["budget_tokens"]
    assert abs(sum(layer["used_tokens"] for layer in receipt["layers"]) - receipt["estimated_tokens"]) < 5
    for file in (file for file in receipt["files"] if not file["repository"]):
        [shown] = re.findall(rf"^=== {file['path']} ===\n(.*?)(?=\n=== |\Z)", text, re.DOTALL | re.MULTILINE)
        lines, gap = files[file["path"]].splitlines(keepends=True), re.compile(r"\[(\d+) lines? left out: .*\]\n")
        assert gap.sub("", shown) == "".join("".join(lines[first - 1 : last]) for first, last in file["ranges"])
        assert (
            sum(map(int, gap.findall(shown))) == file["lines_left_out"] == len(lines) - gap.sub("", shown).count("\n")
        )


def pieces(pack):
    return {(f["path"], piece["symbol"]): piece for f in pack["receipt"]["files"] for piece in reversed(f["pieces"])}


def test_a_pack_has_every_layer_in_order_and_an_exact_receipt(project, agent, lead):
    shop = project(FILES)
    (shop.root / "shop/cards.py").write_text(FILES["shop/cards.py"] + "# Soon.\n")
    commit(shop.root)
    files = FILES | {"shop/cards.py": FILES["shop/cards.py"] + "# Soon.\n"}
    lead.post(f"/repos/{shop.name}/lessons", text="Amounts are in euros.")
    pack = agent.post(f"/repos/{shop.name}/context", requirement=TASK, acceptance=["Late refunds fail."])
    check_receipt(pack, files)
    text, found = pack["text"], pieces(pack)
    assert pack["receipt"]["base_commit"] == git(shop.root, "rev-parse", "HEAD").decode().strip()
    assert text.startswith(f"=== Task ===\n{TASK}\n") and text.endswith("- Late refunds fail.\n")
    assert text.index("def refund(self, order, amount):\n        if") < text.index("assert paid == 2")
    assert found["shop/cards.py", "Cards.refund"]["why"] == "The task names Cards.refund"
    assert found["shop/money.py", "round_cents"]["why"] == "Cards.refund uses it"
    assert found["tests/test_cards.py", "test_refund"]["form"] == "assertions" and "unused_7" not in text
    assert "refund_window_days = 14" in text and "raise NotImplementedError" in text and "def complain" in text
    assert "Amounts are in euros." in text and re.search(r"Recent commits ===\n- \w+ .*shop/cards.py", text)
    assert "chore_7" not in text
    doubts = {one["subject"]: one for one in pack["ambiguities"]}
    assert doubts["close"]["candidates"] == ["shop/cards.py:Cards.close", "shop/desk.py:close"]
    assert doubts["audit_trail_hook"]["kind"] == "not_found"

    for task in ('It says "more than was paid for"', 'File "/srv/app/shop/cards.py", line 8, in x'):
        start = agent.post(f"/repos/{shop.name}/context", requirement=task)["text"].partition("start ===\n")[2]
        assert start.startswith("- shop/cards.py:Cards.refund,")
    copied = agent.post(f"/repos/{shop.name}/context", requirement="Cents are rounded wrongly")["text"]
    assert copied.count("whole += 1") == 1 and "has the same code as" in copied and "text search" in copied
    for budget in (120, 200, 350, 600):
        check_receipt(agent.post(f"/repos/{shop.name}/context", requirement=TASK, budget_tokens=budget), files)
    quotas = [
        {layer["layer"]: layer["quota_tokens"] for layer in one["receipt"]["layers"]}
        for one in (pack, agent.post(f"/repos/{shop.name}/context", requirement=TASK, kind="interface"))
    ]
    assert quotas[1]["call_sites"] > quotas[0]["call_sites"] and quotas[1]["definitions"] < quotas[0]["definitions"]


def test_stages_manifests_and_refusals_in_a_change(project, agent):
    key = "AKIA" + "Q7RZ3MXW5TB2LKVD"
    packed = "// Packed.\nfunction unpackAll() {}\n" + "// Filler.\n" * 800 + "// \0\n"
    shop = project(FILES | {"shop/keys.py": f'KEY = "{key}"\n', "shop/packed.js": packed})
    agent.post(f"/repos/{shop.name}/context", requirement=f"{TASK} Mend unpackAll().")
    change = agent.open(shop.name, requirement="Round cents down")
    change.edit(match("shop/money.py", "whole += 1", "whole += 0"))
    files = FILES | {"shop/money.py": FILES["shop/money.py"].replace("whole += 1", "whole += 0")}
    outline = change.post("/context", stage="outline")
    assert "def round_cents" in outline["text"] and "max(whole, 0)" not in outline["text"]
    second = change.post("/context", symbols=["shop/money.py:round_cents"], paths=["shop/desk.py"])
    assert "whole += 0" in second["text"] and FILES["shop/desk.py"] in second["text"]
    wanted = [{"path": "shop/base.py", "start_line": 5, "end_line": 99, "why": "The contract"}, {"path": "pytest.ini"}]
    manifest = change.post("/manifests", files=wanted)
    assert [(f["ranges"], f["why"]) for f in manifest["receipt"]["files"]] == [
        ([[5, 8]], "The contract"),
        ([[1, 2]], "Asked for"),
    ]
    for pack in (outline, second, manifest):
        check_receipt(pack, files)
    assert key not in change.post("/manifests", files=[{"path": "shop/keys.py"}])["text"]

    over = refusal(change.post, "/context", paths=["shop/desk.py", "shop/base.py"], budget_tokens=300)
    assert (over.code, [part["name"] for part in over.details["drop"]]) == ("budget_exceeded", ["shop/desk.py"])
    change.post("/context", paths=["shop/desk.py", "shop/base.py"], budget_tokens=over.details["needed_tokens"])
    for route, body, code in [
        ("/manifests", {"files": [{"path": "shop"}], "budget_tokens": 300}, "budget_exceeded"),
        ("/manifests", {"files": [{"path": "logo.png"}]}, "not_text"),
        ("/manifests", {"files": [{"path": "shop/bass.py"}]}, "path_absent"),
        ("/manifests", {"files": [{"path": "pytest.ini", "start_line": 9}]}, "range_invalid"),
        ("/context", {"symbols": ["round_cents"]}, "symbol_ambiguous"),
        ("/context", {"symbols": ["shop/desk.py:nothing"]}, "symbol_not_found"),
    ]:
        assert refusal(change.post, route, **body).code == code

    change.post("/receipts", characters=3, estimated_tokens=1, sha256="a" * 64, tail="end", label="Turn 1")
    receipts = change.get("/receipts")["results"]
    assert [one["kind"] for one in receipts] == [*["pack"] * 3, *["manifest"] * 2, "pack", "claim"]
    assert receipts[0]["change"] is None and receipts[-1]["claimed"] and receipts[3] == manifest["receipt"]
    kept = [event["data"] for event in change.get("/trail")["results"] if event["kind"] == "receipt_kept"]
    assert [(one["sha256"], one["files"]) for one in kept] == [(one["sha256"], one["files"]) for one in receipts[1:]]


def test_another_repository_adds_only_contracts(project, agent, client_for):
    ours, theirs = project({"app.py": "def pay_back():\n    pass\n"}), project(FILES)
    asked = {"requirement": "Make pay_back call `Cards.refund`", "contracts_from": [theirs.name]}
    pack = agent.post(f"/repos/{ours.name}/context", **asked)
    assert "def refund(self, order, amount):" in pack["text"] and "more than was paid" not in pack["text"]
    assert re.search(r"snapshot \w{12}, taken .* ago", pack["text"])
    assert pack["receipt"]["contracts_from"][0]["repository"] == theirs.name
    narrow = client_for("narrow-packer", "agent", ours.repository)
    assert refusal(narrow.post, f"/repos/{ours.name}/context", **asked).status == 404


def test_anchors_and_kinds():
    task = 'Fix :meth:`.Order.total` in shop/orders.py:12 (:issue:`7`), "no such order", --dry-run and maxRetries.'
    assert set(anchors_in(task)) >= {
        Anchor("name", "Order.total"),
        Anchor("path", "shop/orders.py", 12),
        Anchor("text", "no such order"),
        Anchor("text", "--dry-run"),
        Anchor("name", "maxRetries"),
    }
    tasks = ["Add tests for x", "Rename x", "Simplify x", "Add x", "x crashes"]
    assert list(map(kind_of_task, tasks)) == ["test", "interface", "refactor", "feature", "fix"]


@given(st.lists(st.text(max_size=30)))
def test_a_text_is_estimated_at_no_more_than_its_lines(lines):
    assert estimate_tokens("".join(f"{one}\n" for one in lines)) <= sum(estimate_tokens(f"{one}\n") for one in lines)


def test_the_estimate_counts_other_scripts_and_the_refusal_names_the_least_to_drop():
    assert estimate_tokens("退款金额" * 25) >= 100 and estimate_tokens("возврат" * 10) >= 70
    parts = [Part("big", 500), Part("fits", 60), Part("small", 10), Part("task", 900, can_drop=False)]
    drops = [budget_exceeded(1470, budget, parts).details["drop"] for budget in (1420, 965, 100)]
    assert [[part["name"] for part in drop] for drop in drops] == [["fits"], ["big", "small"], []]
