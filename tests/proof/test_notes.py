"""The delivery note in each form, and proof on the pages."""

import json
import re

from click.testing import CliRunner
from django.test import Client
from markdown_it import MarkdownIt

from patchdiff.accounts.models import Account
from patchdiff.client.note import note
from tests.proof.test_proof import FILES, PROOF, appended, capability, with_tests
from tests.support.api import create, refusal

PROSE = "All tests pass.\n\n## Verified\n- **all** <b>of</b> [it](https://example.invalid) `x` ![a](b) _c_"


def labelled(entries):
    return {entry["subject"]: entry["label"] for entry in entries if entry["subject"]}


def test_the_note_and_the_pages_tell_what_the_evidence_says(project, agent, reviewer, server):
    plan = {
        "capabilities": [
            capability("C1", "test_double"),
            capability("C2", "test_loose"),
            capability("C3", claim=PROSE),
        ],
        "actions": [
            {"path": "calc.py", "symbol": "double", "capability": "C1"},
            {"path": "calc.py", "symbol": "loose", "capability": "C2"},
            {"path": "export.py", "capability": "C3"},
        ],
        "not_doing": [{"what": "Rounding", "why": PROSE}],
    }
    made = project(FILES, **PROOF, mutants=2)
    change = agent.open(made.name, "# <i>Title</i>", requirement=PROSE, plan=plan)
    assert refusal(change.get, "/delivery-note").code == "not_submitted"
    change.verify(
        appended("def double(n):\n    return n * 2\n\n\ndef loose(n):\n    if n:\n        return n + 1\n    return n"),
        with_tests(double="assert calc.double(4) == 8", loose="assert calc.loose(4)", far="pytest.skip('offline')"),
        create("docs/a`b.md", "Doubling\n"),
    )

    written = change.get("/delivery-note")
    assert labelled(written["verified"]) == {"C1": "verified", "C2": "partially verified", "C3": "not implemented"}
    assert labelled(written["not_changed"]) == {"export.py": "planned"}
    # The plan does not name the page, which is a finding.
    docs = [(entry["subject"], entry["label"]) for entry in written["docs"]]
    assert docs == [("docs/a`b.md", "added"), ("docs/a`b.md", "to check")]
    assert labelled(written["not_verified"])["calc.py"] == "not run"
    skips = [entry for entry in written["not_verified"] if "test_far" in str(entry)]
    assert skips == [{"label": "skipped", "subject": "test_more.py::test_far", "text": "offline", "claim": ""}]
    assert any("of C2's" in gap["text"] and "Policy tries 2" in gap["text"] for gap in written["not_verified"])
    assert written["why"] == [{"label": "requirement", "subject": "", "text": "", "claim": PROSE}]
    assert {"change", "without the change"} <= {
        one["side"] for one in written["commands"] if "pytest" in one["command"]
    }

    markdown = change.get("/delivery-note.md").decode()
    html = MarkdownIt().render(markdown)
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "p", "ul", "li", "strong", "em", "code"}
    assert (html.count("<h2>Verified"), html.count("_c_")) == (1, 3)
    assert "<code>docs/a`b.md</code>" in html
    command = CliRunner(env={"PATCHDIFF_URL": server.url, "PATCHDIFF_TOKEN": agent.token})
    assert command.invoke(note, [str(change.id)]).output == markdown
    assert json.loads(command.invoke(note, [str(change.id), "--json", "--revision", "1"]).output) == written
    assert refusal(change.get, "/delivery-note", revision=2).code == "revision_not_found"

    pages = Client(headers={"Host": "localhost"})
    pages.force_login(Account.objects.get(name="reviewer"))
    assert "1 of 3 proven" in pages.get("/", {"repo": made.name}).text
    first = pages.get(change.path).text
    assert all(words in first for words in ("1 of 3 proven", "no test runs this", "Mutant survived"))
    only = pages.get(change.path, {"capability": "C1"}).text
    assert (re.findall(r'data-path="(.*?)"', only), "part of C2" in only) == (["calc.py"], True)
    matrix, section = pages.get(f"{change.path}/proof").text, pages.get(f"{change.path}/delivery-note").text
    assert "<b>of</b>" not in first + matrix + section
    assert set(re.findall(r'href="#(\w+-\d)"', matrix)) <= set(re.findall(r'id="(.*?)"', matrix))
    assert {pages.get(log).status_code for log in re.findall(r'href="(/runs/\d+)"', matrix)} == {200}
    assert pages.get(f"{change.path}/delivery-note.json").json() == written
    assert pages.get(f"{change.path}/delivery-note.md").text == markdown
