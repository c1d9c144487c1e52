"""A stand-in for GitHub's REST API over bare repositories, with its replies, paging, ETags and limits."""

import hashlib
import json
import re
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.checkouts import git

TOKEN = "ghp_" + "stand-in" * 4
# GitHub gives up to 100; fewer make the tests turn pages.
PAGE_SIZE = 2


def failure(status, message, *errors):
    said = {"message": message, "documentation_url": "https://docs.github.invalid/rest", "status": str(status)}
    return status, {}, said | ({"errors": errors} if errors else {})


def invalid(resource, **error):
    return failure(422, "Validation Failed", {"resource": resource, **error})


class Hosted:
    """One repository. Its methods are what a person does on the site."""

    def __init__(self, id, name, bare):
        self.id, self.name, self.bare = id, name, bare
        self.pulls, self.statuses = {}, []

    def tip(self, branch):
        return git(self.bare, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}").decode().strip()

    def open(self, head, base="main", title="From GitHub", body=None, login="octo", fork=False, draft=False):
        number = len(self.pulls) + 1
        self.pulls[number] = {
            "number": number,
            "html_url": f"https://github.invalid/{self.name}/pull/{number}",
            "state": "open",
            "title": title,
            "body": body,
            "draft": draft,
            "user": {"login": login},
            "head": {"ref": head, "repo": {"id": self.id + 1000 * fork}},
            "base": {"ref": base, "sha": self.tip(base), "repo": {"id": self.id}},
            "merged_at": None,
            "merge_commit_sha": "7" * 40,
        }
        return number

    def merge(self, number):
        """By squashing. Returns the commit."""
        pull = self.pulls[number]
        head, base = pull["head"]["ref"], pull["base"]["ref"]
        tree = git(self.bare, "merge-tree", "--write-tree", base, head).decode().strip()
        commit = git(self.bare, "commit-tree", tree, "-p", base, "-m", "Squashed").decode().strip()
        pull.update(state="closed", merged_at="2026-01-01T00:00:00Z", merge_commit_sha=commit, merged_by=pull["user"])
        git(self.bare, "update-ref", f"refs/heads/{base}", commit)
        return commit

    def shown(self, number):
        pull = self.pulls[number]
        return pull | {"head": pull["head"] | {"sha": self.tip(pull["head"]["ref"])}}

    def status(self, commit, context="patchdiff/main"):
        """The latest one's state."""
        states = [one["state"] for one in self.statuses if (one["sha"], one["context"]) == (commit, context)]
        return states[-1] if states else None


class GitHub:
    def __init__(self):
        self.url, self.hosted, self.calls = "", {}, []
        # By a repository's id: a reply to give in place of the usual one, and another address for its next pages.
        self.instead, self.pages_at = {}, {}

    def host(self, name, bare):
        self.hosted[name] = Hosted(len(self.hosted) + 1, name, bare)
        return self.hosted[name]

    def __call__(self, call):
        status, headers, said = self.answer(call)
        body = json.dumps(said).encode()
        etag = f'W/"{hashlib.sha256(body).hexdigest()}"'
        if status == 200 and call.headers["If-None-Match"] == etag:
            status, headers, body = 304, {}, b""
        self.calls.append((call.method, call.path, status, time.time()))
        limit = {"Limit": 5000, "Remaining": 4999, "Used": 1, "Reset": int(time.time()) + 3600, "Resource": "core"}
        usual = {f"x-ratelimit-{name.lower()}": value for name, value in limit.items()}
        usual |= {"etag": etag} if status < 400 else {}
        return status, usual | {name.lower(): value for name, value in headers.items()}, body

    def answer(self, call):
        if not call.headers["User-Agent"]:
            return failure(403, "Requests need a User-Agent header")
        if call.headers["Authorization"] != f"Bearer {TOKEN}":
            return failure(401, "Bad credentials")
        # The replies here are this version's. The next has no `merge_commit_sha`.
        if call.headers["X-GitHub-Api-Version"] not in (None, "2022-11-28"):
            return failure(400, "That version is not supported")
        url = urlsplit(call.path)
        place, route = re.fullmatch(r"/api/v3/(repos/[^/]+/[^/]+|repositories/\d+)/(.*)", url.path).groups()
        for one in list(self.hosted.values()):
            if place in (f"repos/{one.name}", f"repositories/{one.id}"):
                return self.instead.get(one.id) or self.route(one, call, route, dict(parse_qsl(url.query)))
        return failure(404, "Not Found")

    def route(self, hosted, call, route, query):
        match call.method, *route.split("/"):
            case "GET", "pulls":
                return self.list_pulls(hosted, query)
            case "GET", "pulls", number if int(number) in hosted.pulls:
                return 200, {}, hosted.shown(int(number))
            case "POST", "pulls":
                return self.create_pull(hosted, json.loads(call.body))
            case "POST", "statuses", commit:
                return self.create_status(hosted, commit, json.loads(call.body))
        return failure(404, "Not Found")

    def create_pull(self, hosted, asked):
        if wrong := [name for name in ("head", "base") if not hosted.tip(asked[name])]:
            return invalid("PullRequest", field=wrong[0], code="invalid")
        ends = [(one["head"]["ref"], one["base"]["ref"]) for one in hosted.pulls.values() if one["state"] == "open"]
        if (asked["head"], asked["base"]) in ends:
            return invalid("PullRequest", code="custom", message=f"A pull request already exists for {asked['head']}.")
        return 201, {}, hosted.shown(hosted.open(**asked))

    def create_status(self, hosted, commit, asked):
        if b"missing" in git(hosted.bare, "cat-file", "--batch-check", stdin=commit.encode()):
            return failure(422, f"No commit found for SHA: {commit}")
        if asked["state"] not in ("error", "failure", "pending", "success"):
            return invalid("Status", field="state", code="invalid")
        if len(asked["description"]) > 140 or max(asked["description"], default="") > "\uffff":
            return invalid("Status", field="description", code="custom", message="description is not accepted")
        hosted.statuses.append(asked | {"sha": commit})
        return 201, {}, asked

    def list_pulls(self, hosted, query):
        owner, page = hosted.name.partition("/")[0], int(query.get("page", 1))
        numbers = [
            number
            for number, pull in reversed(list(hosted.pulls.items()))
            if pull["state"] == query["state"]
            and query.get("head") in (None, f"{owner}:{pull['head']['ref']}")
            and query.get("base") in (None, pull["base"]["ref"])
        ]
        root = self.pages_at.get(hosted.id, self.url)
        last = -(-len(numbers) // PAGE_SIZE)
        pages = {"prev": page - 1, "next": page + 1, "last": last, "first": 1}
        links = ", ".join(
            f'<{root}/repositories/{hosted.id}/pulls?{urlencode(query | {"page": other})}>; rel="{name}"'
            for name, other in pages.items()
            if 1 <= other <= last and other != page
        )
        listed = [hosted.shown(number) for number in numbers[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]]
        return 200, {"Link": links} if links else {}, listed
