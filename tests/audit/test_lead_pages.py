import csv
import io
import json
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from playwright.sync_api import expect

from patchdiff.canonical import digest_of, sha256_of
from patchdiff.trail.chain import record
from review.audit import measures
from review.audit.charts import columns
from review.audit.events import BATCH
from review.audit.export import cell
from tests.support.api import create, match, modify, refusal
from tests.support.publishing import settled


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1"])
def test_no_cell_is_a_formula(text):
    assert cell(text) == f"'{text}"


def test_columns_are_in_proportion_and_under_a_round_top():
    chart = columns(["a", "b", "c"], {"median": [5400, 0, 2700]}, of_seconds=True)
    assert [text for _, text in chart.levels] == ["0 s", "1 h", "2 h"]
    assert [(column.title, column.height) for column in chart.columns] == [
        ("a: 1.5 h median", 61.5),
        ("c: 45 min median", 30.75),
    ]


def test_the_trail_is_filtered_paged_and_kept_to_its_leads(project, agent, lead, reviewer, client_for):
    made, other = project({"src/é.py": "", "src2": "", "b": ""}, tested=False), project({"b": ""}, tested=False)
    change = agent.open(made.name)
    change.edit(modify("src/é.py", "a = 1\n"), intent="inside")
    change.edit(modify("src2", "1"), intent='"src/é.py":[')
    refusal(agent.open(made.name).edit, match("src/é.py", "absent", ""), intent="tried")

    def found(api=lead, **query):
        return [event["data"].get("intent", event["kind"]) for event in api.get("/trail", **query)["results"]]

    for path in ("src/é.py", "src", "./src/"):
        assert found(repo=made.name, path=path) == ["tried", "inside", "change_opened"]
    assert found(repo=made.name, actor="(operator)") == ["repository_added"]
    assert found(change=change.id, kind="change_opened") == ["change_opened"]
    today = timezone.now().date()
    assert len(found(repo=made.name, since=today - timedelta(1), until=today)) == 6
    assert found(repo=made.name, since=today + timedelta(1)) == found(repo=made.name, until=today - timedelta(2)) == []
    first = lead.get("/trail", repo=made.name, limit=4)
    rest = lead.http.get(first["next"]).json()
    assert first["results"] + rest["results"] == lead.get("/trail", repo=made.name)["results"]
    assert (first["total"], rest["next"]) == (6, None)
    assert refusal(found, since="yesterday").status == 400

    narrow = client_for("narrow-lead", "lead", other.repository)
    assert {event["repository"] for event in narrow.get("/trail")["results"]} == {other.name}
    assert refusal(found, narrow, repo=made.name).status == 404
    assert narrow.get("/trail/status")["events"] is None
    for route in ("/trail", "/trail.csv", "/trail.jsonl", "/trail/status"):
        assert refusal(reviewer.get, route).code == "role_required"


def test_an_export_is_whole_and_its_chain_can_be_checked_without_us(project, lead):
    name = project({"a": ""}, tested=False).name
    with transaction.atomic():
        for number in range(BATCH + 5):
            record("tested", "=cmd()", repository=name, text=f'\0 \udce9 "\n{number}')
    events, previous = [json.loads(line) for line in lead.get("/trail.jsonl", repo=name).splitlines()], ""
    for event in events:
        body = [event[field] for field in ("chain", "kind", "actor", "at", "repository", "change", "data")]
        previous = sha256_of((previous + digest_of(body + [event["snapshot"]] * bool(event["snapshot"]))).encode())
        assert event["hash"] == previous
    rows = list(csv.DictReader(io.StringIO(lead.get("/trail.csv", repo=name).decode())))
    assert len(rows) == len(events) == BATCH + 6
    assert (rows[-1]["actor"], json.loads(rows[-1]["data"])) == ("'=cmd()", events[-1]["data"])


def test_the_pages_count_what_happened(project, agent, lead, server, lead_page):
    made = project({"a.txt": "one\n"}, tested=False)
    clean, reworked = agent.open(made.name, title="<i>Clean</i>"), agent.open(made.name)
    clean.verify(create("b.txt", "b\n"))
    reworked.verify(create("c.txt", "c\n"))
    reworked.by(lead).review("request_changes", message="Again")
    reworked.verify(modify("c.txt", "d\n", 1))
    for change in (clean, reworked):
        change.by(lead).accept()
        change.by(lead).post("/publish")
        assert settled(change) == "published"
    revert = type(clean)(lead, clean.post("/revert")["id"])
    revert.accept()
    revert.post("/publish")
    window = measures.Window([made.repository], 7)
    [counted] = measures.agents(window)
    assert (counted.closed, counted.published, counted.first_pass, counted.reverted) == (2, 2, 0.5, [clean.id])
    assert (counted.rework.median, counted.rework.worst[0]) == (0.5, (1, reworked.id))
    assert {name: sum(counts) for name, counts in measures.throughput(window).items()} == {
        "opened": 3,
        "published": 3,
        "dropped": 0,
    }
    assert measures.review_times(window)[0].cases == 4
    by_code, by_person = measures.waivers(window)
    assert by_person == [("lead", "confirm", sum(bar.number for bar in by_code))]
    assert (by_code[0].name, "confirm", 3) in measures.findings_by_kind(window)

    lead_page.goto(f"{server.url}/audit/charts?repo={made.name}")
    expect(lead_page.locator("#agents")).to_contain_text("50.0%")
    expect(lead_page.locator("#throughput .picture > svg rect.published").first).to_be_visible()
    lead_page.goto(f"{server.url}/audit?repo={made.name}")
    lead_page.get_by_label("Kind", exact=True).select_option("change_opened")
    lead_page.get_by_role("button", name="Filter").click()
    expect(lead_page.locator(".trail summary")).to_have_count(3)
    expect(lead_page.locator(".trail summary").last).to_contain_text("<i>Clean</i>")
    with lead_page.expect_download() as download:
        lead_page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 4
    lead_page.goto(f"{server.url}/audit/status")
    lead_page.get_by_role("button", name="Check now").click()
    expect(lead_page.locator("#standing")).to_contain_text("when lead checked it", timeout=180_000)
