from playwright.sync_api import expect

from tests.support.api import create


def test_the_timeline_lists_layers_with_their_files(lead_page, server, project, agent):
    change = agent.open(project({"a.txt": "a\n"}, tested=False).name)
    for layer, path in (("Schema", "schema.sql"), ("<b>Views", "views.py")):
        change.edit(create(path, "\n"))
        change.post("/checkpoints", layer=layer)
    lead_page.goto(f"{server.url}{change.path}/timeline")
    expect(lead_page.locator("#layers li")).to_have_text(["1. Schema schema.sql", "2. <b>Views views.py"])
