"""Pull requests, against a bare remote and a stand-in for GitHub's API."""

import json
import time

from playwright.sync_api import expect

from tests.support.api import Change, modify, refusal
from tests.support.checkouts import commit, contents, git, write
from tests.support.github import TOKEN
from tests.support.installation import eventually
from tests.support.publishing import events, settled
from tests.support.receivers import web_server


def push(site, branch, files):
    write(site.clone, files)
    head = commit(site.clone)
    git(site.clone, "push", "-qf", "origin", f"HEAD:refs/heads/{branch}")
    return head


def follow(gate, site, number):
    return Change(gate.lead, gate.lead.post(f"/repos/{site.name}/pull-requests", number=number)["change"])


def published(gate, site, path="a.txt", **opening):
    change = gate.agent.open(site.name, **opening).by(gate.lead)
    change.by(gate.agent).verify(modify(path, "new\n"))
    change.accept()
    return change, change.post("/publish", mode="branch")["commit"]


def becomes(site, head, state, context="patchdiff/main"):
    eventually(lambda: site.hosted.status(head, context) == state)


def test_a_published_branch_gets_a_pull_request_and_its_merge_is_recorded(gate, site):
    draft = gate.agent.open(site.name).by(gate.lead)
    assert refusal(draft.post, "/pull-request").code == "wrong_state"
    change, head = published(gate, site, title="Mend a, @everyone")
    assert refusal(change.by(gate.agent).post, "/pull-request").code == "role_required"
    assert "base is invalid" in refusal(change.post, "/pull-request", base="nowhere").message

    done = gate.cli("pr", "open", change.id, env={"PATCHDIFF_TOKEN": gate.lead.token})
    assert (done.returncode, "pull request 1 is open" in done.stdout) == (0, True), done.stderr
    assert change.post("/pull-request")["number"] == 1
    [pull], [status] = site.hosted.pulls.values(), site.hosted.statuses
    digest = change.get()["revision"]["digest"]
    assert digest in pull["body"]
    assert "@everyone" not in pull["body"]
    assert (status["sha"], status["state"], status["target_url"]) == (head, "success", gate.url + change.path)
    assert digest[:12] in status["description"]

    # A commit on top is no longer what was approved, and gets a change of its own.
    git(site.clone, "pull", "-q", "origin", pull["head"]["ref"])
    later = push(site, pull["head"]["ref"], {"b.txt": "slipped in\n"})
    successor = Change(gate.lead, change.post("/pull-request/refresh")["change"])
    assert successor.id != change.id
    assert [site.hosted.status(one) for one in (head, later)] == ["pending", "pending"]

    merged = site.hosted.merge(1)
    eventually(lambda: successor.state == "abandoned")
    assert [one.get("/pull-request")["merge_commit"] for one in (change, successor)] == [merged, merged]
    assert [event["verdict"] for event in events(successor, "pull_request_merged")] == ["unapproved"]
    assert {method for method, *_ in gate.github.calls} == {"GET", "POST"}


def test_a_branch_on_unpushed_commits_is_no_success(gate, site):
    write(site.root, {"b.txt": "never reviewed\n"})
    commit(site.root)
    change, head = published(gate, site)
    assert "not reviewed here" in change.post("/pull-request")["problem"]
    assert site.hosted.status(head) == "error"
    git(site.root, "push", "-q", "origin", "main")
    becomes(site, head, "success")
    site.hosted.pulls[1]["state"] = "closed"
    assert change.post("/pull-request/refresh")["merge_commit"] is None
    assert site.hosted.status(head) == "pending"


def test_each_head_is_a_revision_and_only_the_approved_one_succeeds(gate, site):
    site.set_policy(test_command="env")
    before = contents(site.root, with_git=True)
    first = push(site, "work", {"a.txt": "one\n", "b.txt": None, "bin/c.dat": b"\0\1"})
    change = follow(gate, site, site.hosted.open("work", body="Why\0"))
    assert follow(gate, site, 1).id == change.id
    assert settled(change) == "in_review"
    assert change.get("/raw", path="bin/c.dat") == b"\0\1"
    assert site.hosted.status(first) == "pending"
    logs = b"".join(gate.lead.get(f"/runs/{one['run']}/log") for one in change.get("/delivery-note")["commands"])
    assert b"PATH=" in logs
    assert TOKEN.encode() not in logs
    site.set_policy(test_command="")
    assert refusal(change.by(gate.reviewer).accept).code == "own_change"
    change.accept()
    becomes(site, first, "success")
    assert refusal(change.post, "/publish").code == "pull_request_followed"

    second = push(site, "work", {"a.txt": "two\n"})
    becomes(site, second, "pending")
    assert (settled(change), change.get()["revision"]["number"]) == ("in_review", 2)
    change.review("request_changes", message="No")
    becomes(site, second, "failure")

    # An approval of something that was edited here says nothing about the commit.
    version = change.get("/file", path="a.txt")["version"]
    change.by(gate.agent).verify(modify("a.txt", "edited here\n", version))
    assert change.accept()["state"] == "approved"
    assert change.post("/pull-request/refresh")["status"]["state"] == "pending"
    assert "success" not in [one["state"] for one in site.hosted.statuses if one["sha"] == second]

    third = push(site, "work", {"a.txt": "three\n"})
    becomes(site, third, "pending")
    settled(change)
    change.accept()
    # The same files on a target that has moved are not reviewed again.
    git(site.clone, "checkout", "-q", "--detach", "origin/main")
    push(site, "main", {"other.txt": "other\n"})
    git(site.clone, "merge", "-q", "--no-edit", third)
    becomes(site, push(site, "work", {}), "success")
    assert len(events(change, "approval_carried")) == 1

    merged = site.hosted.merge(1)
    eventually(lambda: change.state == "published")
    assert change.get()["publication"]["commit"] == change.get("/pull-request")["merge_commit"] == merged
    assert contents(site.root, with_git=True) == before
    assert gate.cli("audit", "verify").returncode == 0


def test_what_a_revision_cannot_show_is_an_error(gate, site):
    def point_at(digit, branch):
        git(site.clone, "update-index", "--add", "--cacheinfo", f"160000,{digit * 40},vendor")
        (site.clone / "vendor").mkdir(exist_ok=True)
        return push(site, branch, {"a.txt": f"{digit}\n"})

    point_at("1", "main")
    head = point_at("2", "work")
    assert "vendor" in follow(gate, site, site.hosted.open("work")).get("/pull-request")["problem"]
    assert site.hosted.status(head) == "error"


def test_following_all_turns_pages_and_asks_conditionally(gate, site):
    head = push(site, "work", {"a.txt": "one\n"})
    for kind in ({}, {"fork": True}, {"draft": True}, {"draft": True}):
        site.hosted.open("work", **kind)
    calls = []
    with web_server(lambda call: calls.append(call) or (200, {}, b"[]")) as elsewhere:
        gate.github.pages_at[site.hosted.id] = elsewhere
        site.hosted.open("work", base="work", draft=True)
        site.set_policy(github_follow_all=True)
        eventually(lambda: sum(f"{site.name}/pulls?" in path for _, path, *_ in gate.github.calls) > 1)
        del gate.github.pages_at[site.hosted.id]
        site.hosted.pulls[5]["state"] = "closed"
        becomes(site, head, "pending")
    assert calls == []
    assert [one["number"] for one in gate.lead.get(f"/repos/{site.name}/pull-requests")["results"]] == [1]
    eventually(lambda: any(path.endswith("page=2") and status == 304 for _, path, status, _ in gate.github.calls))


def test_failures_and_rate_limits(gate, site):
    def refused(reply):
        gate.github.instead[site.hosted.id] = reply
        return refusal(follow, gate, site, 1)

    assert refused(None).code == "github_not_found"
    assert refused((301, {"Location": f"{gate.github.url}/repositories/1/pulls/1"}, {})).code == "github_moved"
    assert refused((200, {}, {"number": "one"})).code == refused((502, {}, "Bad gateway")).code == "github_failed"
    echoed = refused((403, {}, {"message": f"Bearer {TOKEN} may not"}))
    assert (echoed.code, TOKEN in str(echoed)) == ("github_forbidden", False)
    for status, headers in [
        (403, lambda: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3}),
        (403, lambda: {"Retry-After": 2}),
        (429, lambda: {"Retry-After": 2}),
    ]:
        assert refused((status, headers(), {"message": "Slow down"})).code == "github_rate_limited"
        seen, limited_at = len(gate.github.calls), gate.github.calls[-1][3]
        eventually(lambda: refused(None).code == "github_not_found")
        assert gate.github.calls[seen][3] - limited_at > 1.5
    assert TOKEN not in json.dumps(gate.lead.get(f"/repos/{site.name}/policy"))


def test_the_pages(gate, site, page):
    change, _ = published(gate, site)
    page.goto(gate.url + "/sign-in")
    page.fill("[name=token]", gate.lead.token)
    page.press("[name=token]", "Enter")
    page.get_by_role("link", name="Notices").click()
    page.fill("[name=address]", "chief@example.invalid")
    page.uncheck("[name=your_turn]")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved")
    assert gate.lead.get("/mailbox") == {"address": "chief@example.invalid", "your_turn": False, "publication": True}

    with web_server(lambda _: (204, {}, b"")) as receiver:
        page.get_by_role("link", name=site.name, exact=True).click()
        page.fill("[name=url]", receiver)
        page.get_by_role("button", name="Add webhook").click()
        expect(page.locator("#made")).to_contain_text("whsec_")
        page.get_by_role("button", name="Send a ping").click()
        expect(page.locator("#deliveries")).to_contain_text("ping")
        assert "whsec_" not in page.content()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Remove").click()
        expect(page.get_by_role("button", name="Remove")).to_have_count(0)

    page.goto(gate.url + change.path)
    page.get_by_role("button", name="Open a pull request").click()
    expect(page.locator("#change-header")).to_contain_text(f"{site.hosted.name}#1")
    push(site, "work", {"b.txt": "theirs\n"})
    page.goto(f"{gate.url}/repos/{site.name}/pull-requests")
    page.fill("#number", str(site.hosted.open("work", title="<b>Theirs</b>")))
    page.get_by_role("button", name="Follow").click()
    expect(page.locator("h1")).to_contain_text("<b>Theirs</b>")
    follow(gate, site, 2).accept()
    expect(page.locator("#primary")).to_have_text("Go to the pull request")
