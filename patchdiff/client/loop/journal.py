"""The loop's line to one change: its calls, and the record of its steps, from which a later run takes over."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import httpx

from patchdiff.canonical import storable
from patchdiff.client.connection import Connection
from patchdiff.client.loop.limits import MAX_FAILURES
from patchdiff.errors import Refusal

Record = dict[str, Any]
COUNTS = ("prompt_tokens", "completion_tokens")
RATE_RETRIES = 5


def stopped(message: str, next_action: str) -> Refusal:
    return Refusal("loop_stopped", message, next_action)


def all_steps(connection: Connection, change_id: int) -> list[Record]:
    found: list[Record] = []
    while True:
        page = connection.get(f"/changes/{change_id}/steps", limit=1000, offset=len(found))
        found += page["results"]
        if not page["next"]:
            return [record for record in found if record["mine"]]


class Journal:
    def __init__(
        self,
        connection: Connection,
        change_id: int,
        tell: Callable[[Record], None] = lambda record: None,
        check_wanted: Callable[[], None] = lambda: None,
    ) -> None:
        self.connection, self.change_id, self.tell, self.check_wanted = connection, change_id, tell, check_wanted
        self.records = all_steps(connection, change_id)
        # When each step that is under way began, and at which record.
        self.under_way: dict[str, tuple[float, int]] = {}
        self.failures: Counter[tuple[str, ...]] = Counter()

    def send(self, method: str, route: str, body: Any = None, /, **query: Any) -> httpx.Response:
        retries = RATE_RETRIES
        while True:
            self.check_wanted()
            try:
                return self.connection.send(method, f"/changes/{self.change_id}{route}", body, **query)
            except Refusal as refusal:
                if refusal.status != 429 or (retries := retries - 1) < 0:
                    raise
                time.sleep(min(refusal.details.get("retry_after", 1), 60))

    def get(self, route: str = "", /, **query: Any) -> Any:
        return self.send("GET", route, **query).json()

    def post(self, route: str, /, **body: Any) -> Any:
        return self.send("POST", route, {name: value for name, value in body.items() if value is not None}).json()

    def record(self, step: str, status: str, summary: str = "", **told: Any) -> None:
        line = storable(" ".join(summary.split())[:900])
        self.records.append(self.post("/steps", step=step, status=status, summary=line, **told))
        self.tell(self.records[-1])

    def start(self, step: str, summary: str = "") -> None:
        if step not in self.under_way:
            self.under_way[step] = time.monotonic(), len(self.records)
            self.record(step, "started", summary)

    def end(self, step: str, status: str, summary: str, **told: Any) -> None:
        began, first = self.under_way.pop(step, (time.monotonic(), len(self.records)))
        replies = [one for one in self.records[first:] if (one["step"], one["status"]) == (step, "replied")]
        counts = {name: sum(one.get(name, 0) for one in replies) or None for name in COUNTS}
        self.record(step, status, summary, milliseconds=milliseconds_since(began), **counts, **told)

    @property
    def name(self) -> str:
        """The loop's own, once it has recorded anything."""
        return str(self.records[-1]["actor"]) if self.records else ""

    @property
    def cursor(self) -> int:
        return max((record.get("cursor", 0) for record in self.records), default=0)

    @property
    def this_round(self) -> list[Record]:
        """A round that was killed has no report, and so goes on with what it had spent."""
        ends = [index for index, record in enumerate(self.records) if record["step"] == "report"]
        return self.records[ends[-1] + 1 if ends else 0 :]

    def fail(self, blocker: tuple[str, ...], words: str) -> int:
        """Count a failure, and stop at the third."""
        self.failures[blocker] += 1
        if self.failures[blocker] >= MAX_FAILURES:
            advice = "Say what to do differently in a comment on the change, or resume it with another model."
            raise stopped(f"Stopped after {MAX_FAILURES} failures on one blocker: {words}", advice)
        return self.failures[blocker]


def milliseconds_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
