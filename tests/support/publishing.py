"""Following a change through its publication."""

from tests.support.installation import eventually


def settled(change):
    """Its state, once that is not `verifying`."""
    return eventually(lambda: (state := change.state) != "verifying" and state)


def publish(change, **body):
    return change.api.http.post(f"{change.path}/publish", json=body).status_code


def events(change, kind):
    return [event["data"] for event in change.get("/trail", limit=1000)["results"] if event["kind"] == kind]
