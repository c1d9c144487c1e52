"""Plans, policies and patches as people save and paste them."""

import pytest

from patchdiff.documents import read_document
from patchdiff.errors import Malformed
from tests.support.api import refusal
from tests.team.test_every_route import visitor

PLAN = "capabilities:\n  - id: C1\n    claim: The café is open\nactions:\n  - path: a.py\n    capability: C1\n"
AREAS = "café:\n  - menu\n  - till/\n"
PASTED = (
    lambda text: text.replace("\n", "\r\n"),
    lambda text: "\ufeff" + text,
    lambda text: "\n" + text.replace("\n", "  \n\n").replace(": ", ":   "),
    lambda text: f"```yaml\r\n{text}```\r\n",
)


def saved(text):
    return [form(text).encode() for form in PASTED] + [PASTED[0](text).encode("utf-16"), text.encode("cp1252")]


def test_every_form_gives_the_same_result(project, lead):
    name = project({"a.py": "x = 1\n"}, tested=False).name
    change = lead.open(name, plan=PLAN)
    digest = change.get("/plan")["digest"]
    for content in saved(PLAN):
        assert lead.http.put(f"{change.path}/plan", content=content).json()["digest"] == digest
    page = visitor(lead.token)
    for form in PASTED:
        lead.send("PATCH", f"/repos/{name}/policy", {"sensitive_areas": {}, "protected_paths": []})
        typed = {"sensitive_areas": form(AREAS), "protected_paths": "\ufeff*.pem \r\n\r\n  keys/\r\n"}
        assert page.post(f"/repos/{name}/policy", typed).status_code == 302
        policy = lead.get(f"/repos/{name}/policy")
        assert policy["sensitive_areas"] == {"café": ["menu", "till/"]}
        assert policy["protected_paths"] == ["*.pem", "keys/"]
    patch = "diff --git a/a.py b/a.py\r--- a/a.py\r+++ b/a.py\r@@ -1 +1 @@\r-x = 1\r+x = 2\r"
    for text in (patch, patch + "\n"):
        assert "lone CR" in refusal(change.edit, {"op": "patch", "text": text}).message


def test_a_no_break_space_is_named():
    with pytest.raises(Malformed) as refused:
        read_document("a: 1\nb:\xa02\nc: 3\n", "The plan", "plan_invalid")
    assert "Line 2 has a no-break space" in refused.value.next_action
