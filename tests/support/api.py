"""A REST client that holds every answer against the OpenAPI schema."""

import json
import re
from functools import cache

import httpx
import jsonschema_rs

from tests.support.installation import PROJECT

# A server would work it out anew for each process that asks. tests/promises holds that it is the same.
SCHEMA = json.loads((PROJECT / "docs/schemas/openapi.json").read_bytes())
PATTERNS = {known: re.compile(re.sub(r"{\w+}", "[^/]+", known)) for known in SCHEMA["paths"]}


@cache
def _validator(shape):
    return jsonschema_rs.Draft202012Validator({**json.loads(shape), "components": SCHEMA["components"]})


def check_against_schema(response):
    path = response.request.url.path
    [template] = [known for known, pattern in PATTERNS.items() if pattern.fullmatch(path)]
    answers = SCHEMA["paths"][template][response.request.method.lower()]["responses"]
    answer = answers.get(str(response.status_code)) or answers.get(f"{response.status_code // 100}XX")
    assert answer, f"{response.status_code} is not in the schema: {response.text}"
    shape = answer["content"][response.headers["Content-Type"].partition(";")[0]]["schema"]
    if response.headers["Content-Type"] == "application/json":
        _validator(json.dumps(shape)).validate(response.json())


class Refused(Exception):
    def __init__(self, response):
        super().__init__(response.text)
        self.status = response.status_code
        self.__dict__.update(response.json()["error"])


def refusal(call, /, *arguments, **options):
    """The refusal that the call must end in."""
    try:
        answer = call(*arguments, **options)
    except Refused as refused:
        return refused
    raise AssertionError(f"Not refused: {answer}")


class Api:
    def __init__(self, url, token):
        self.url, self.token = url, token
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=120, trust_env=False, verify=False)

    def send(self, method, path, body=None, /, **query):
        response = self.http.request(method, path, content=None if body is None else json.dumps(body), params=query)
        check_against_schema(response)
        if not response.is_success:
            raise Refused(response)
        return response.json() if response.headers["Content-Type"] == "application/json" else response.content

    def get(self, path, /, **query):
        return self.send("GET", path, **query)

    def post(self, path, /, **body):
        return self.send("POST", path, body)

    def open(self, repository, title="A change", **body):
        return Change(self, self.post(f"/repos/{repository}/changes", title=title, **body)["id"])


class Change:
    """One change, as one caller sees it."""

    def __init__(self, api, number):
        self.api, self.id, self.path = api, number, f"/changes/{number}"

    def by(self, api):
        return Change(api, self.id)

    def get(self, route="", /, **query):
        return self.api.get(self.path + route, **query)

    def post(self, route, /, **body):
        return self.api.post(self.path + route, **body)

    @property
    def state(self):
        return self.get()["state"]

    def edit(self, *operations, **body):
        return self.post("/transactions", **{"intent": "Edit", "operations": operations, **body})

    def verify(self, *operations):
        """Edit, submit, and wait for the verdict."""
        if operations:
            self.edit(*operations)
        self.post("/submit")
        return self.verdict()

    def verdict(self):
        for _ in range(5):
            if (verdict := self.get("/verification", wait=60))["status"] not in ("queued", "running"):
                break
        return verdict

    def review(self, verdict="approve", **body):
        return self.post("/reviews", **{"verdict": verdict, "digest": self.get()["revision"]["digest"], **body})

    def accept(self):
        """Approve, accepting whatever needs it."""
        open_findings = [finding["id"] for finding in self.verdict()["findings"] if finding["severity"] != "note"]
        return self.review(waive=open_findings, message="Seen")


def match(path, old, new, version=0, **fields):
    return {"op": "match", "path": path, "match": old, "replace": new, "expected_target_version": version, **fields}


def create(path, text, **fields):
    return {"op": "create_file", "path": path, "text": text, **fields}


def modify(path, text, version=0, **fields):
    return {"op": "modify_file", "path": path, "text": text, "expected_target_version": version, **fields}


def delete(path, version=0):
    return {"op": "delete_file", "path": path, "expected_target_version": version}


def rename(path, to, version=0):
    return {"op": "rename_file", "path": path, "to": to, "expected_target_version": version}


def codes(verification, severity=None):
    return sorted(finding["code"] for finding in verification["findings"] if severity in (None, finding["severity"]))
