"""The soak's agents and reviewers, and their record of what they were told."""

import contextlib
import itertools
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import httpx

from tests.support.installation import Installation

END = "# end\n"
PATIENCE_SECONDS = 180
MODES = ("workspace", "branch")
CLOSED = ("published", "rejected", "abandoned")


class Site(NamedTuple):
    root: Path
    files: dict[str, str]


class Reply(NamedTuple):
    call: str
    sent_at: float
    seconds: float
    # 0 where the connection broke.
    status: int
    code: str


@dataclass
class Piece:
    """One change, as its agent knows it."""

    site: Site
    mode: str
    # What each file must hold, given the transactions that were acknowledged. None is a deletion.
    files: dict[str, str | None] = field(default_factory=dict)
    # The `pdcp_log_id` that each `client_request_id` was given.
    receipts: dict[str, int] = field(default_factory=dict)
    # Whether anyone was told that it is published.
    is_published: bool = False


@dataclass
class Soak:
    server: Installation
    sites: list[Site]
    pause: float
    # The seconds within which a caller must hear that the database is down.
    prompt: float = 3
    is_over: threading.Event = field(default_factory=threading.Event)
    lead: "Caller" = field(init=False)
    pieces: dict[int, Piece] = field(default_factory=dict)
    replies: list[Reply] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    kills: list[str] = field(default_factory=list)
    # From when to when no PostgreSQL process ran, while the web server did.
    outages: list[tuple[float, float]] = field(default_factory=list)
    recovered: int = 0
    settled_in: float = 0

    def rest(self, seconds: float) -> bool:
        """Whether the run goes on afterwards."""
        return not self.is_over.wait(seconds)

    def replies_in_outages(self) -> list[Reply]:
        """Those that were given during an outage, or were due then."""
        return [
            one
            for one in self.replies
            for start, end in self.outages
            if start < one.sent_at < end - min(one.seconds, self.prompt)
        ]


class Refused(Exception):
    pass


class Caller:
    def __init__(self, soak: Soak, name: str, token: str, random: Random) -> None:
        self.soak, self.name, self.random = soak, name, random
        self.http = httpx.Client(
            base_url=f"{soak.server.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE_SECONDS,
            # Before the server closes an idle connection, which would pass for a kill.
            limits=httpx.Limits(keepalive_expiry=2),
            trust_env=False,
            verify=False,
        )

    def once(self, method: str, path: str, **fields: Any) -> tuple[Reply, Any]:
        sent_at, status, said = time.monotonic(), 0, {}
        with contextlib.suppress(httpx.TransportError, ValueError):
            response = self.http.request(method, path, **{"params" if method == "GET" else "json": fields})
            status = response.status_code
            said = response.json()
        code = said.get("error", {}).get("code", "")
        reply = Reply(f"{method} {path}", sent_at, time.monotonic() - sent_at, status, code)
        self.soak.replies.append(reply)
        return reply, said

    def send(self, method: str, path: str, *if_repeated: str, **fields: Any) -> Any:
        """Until it is answered. A repeat may be refused with one of `if_repeated`, since the first may have counted."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        for attempt in itertools.count():
            reply, said = self.once(method, path, **fields)
            if 200 <= reply.status < 300:
                return said
            if attempt and reply.code in if_repeated:
                return None
            if 400 <= reply.status < 500 or time.monotonic() > deadline:
                break
            time.sleep(min(0.25 * 2**attempt, 2))
        raise Refused(f"{self.name}: {reply.call} got {reply.status}: {said}")

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, **query)


def first_files(agents: list[str]) -> dict[str, str]:
    """Each agent has a module for each mode, since a branch cannot build on what is only in the working tree."""
    files = {}
    for module in (f"{agent}_{mode}" for agent in agents for mode in MODES):
        files[f"{module}.py"] = f"STEPS = []\n{END}"
        test = f"def test_steps():\n    assert len({module}.STEPS) == len(set({module}.STEPS))\n"
        files[f"test_{module}.py"] = f"import {module}\n\n\n{test}"
    return files


def work(agent: Caller, site: Site, mode: str) -> None:
    soak, last = agent.soak, Piece(site, "workspace")
    while soak.rest(agent.random.uniform(0, 4 * soak.pause)):
        try:
            piece = _one_change(agent, Piece(site, mode), last)
        except Refused as refused:
            soak.surprises.append(str(refused))
            return
        last = piece if piece.mode == "workspace" else last
        mode = agent.random.choice(MODES)


def _one_change(agent: Caller, piece: Piece, last: Piece) -> Piece:
    soak, site = agent.soak, piece.site
    number = agent.send("POST", f"/repos/{site.root.name}/changes", title=f"Steps of {agent.name}")["id"]
    soak.pieces[number], change = piece, f"/changes/{number}"
    _begin(agent, number, last)
    while True:
        for _ in range(agent.random.randint(3, 12)):
            if not soak.rest(agent.random.uniform(0, 2 * soak.pause)):
                return piece
            _add_step(agent, number)
        agent.send("POST", f"{change}/submit", "wrong_state", "change_closed")
        agent.get(f"{change}/verification", wait=5)
        while (state := agent.get(change)["state"]) not in (*CLOSED, "needs_work"):
            if not soak.rest(soak.pause):
                return piece
        piece.is_published |= state == "published"
        if state in CLOSED:
            return piece
        if (verdict := agent.get(f"{change}/verification"))["status"] == "failed":
            raise Refused(f"{agent.name}: a sound change failed its verification: {verdict['findings']}")


def _begin(agent: Caller, number: int, last: Piece) -> None:
    """New files in a new folder take the place of the last change's, so a publication adds, alters and deletes."""
    piece = agent.soak.pieces[number]
    module = f"{agent.name}_{piece.mode}.py"
    new = {f"notes/{number}/{name}.txt": f"{name} of {number}\n{END}" for name in ("one", "two")}
    old = [path for path, text in last.files.items() if text and path != module and piece.mode == "workspace"]
    operations = [{"op": "create_file", "path": path, "text": text} for path, text in new.items()]
    operations += [{"op": "delete_file", "path": path, "expected_target_version": 0} for path in old]
    _transact(agent, number, operations)
    piece.files = {module: last.files.get(module) or piece.site.files[module], **new, **dict.fromkeys(old)}


def _add_step(agent: Caller, number: int) -> None:
    """By a patch that would apply again, so that only its `client_request_id` keeps it from landing twice."""
    piece = agent.soak.pieces[number]
    line = f'STEPS.append("{number}.{len(piece.receipts)}")\n'
    texts = {path: text for path, text in piece.files.items() if text}
    patch = "".join(f"{path}\n<<<<<<< SEARCH\n{END}=======\n{line}{END}>>>>>>> REPLACE\n" for path in texts)
    _transact(agent, number, [{"op": "patch", "text": patch}])
    piece.files |= {path: text.replace(END, line + END) for path, text in texts.items()}


def _transact(agent: Caller, number: int, operations: list[dict[str, Any]]) -> None:
    piece, path = agent.soak.pieces[number], f"/changes/{number}/transactions"
    key = f"{number}.{len(piece.receipts)}"
    body = {"intent": "Add a step", "operations": operations, "client_request_id": key}
    receipt = agent.send("POST", path, **body)
    piece.receipts[key] = receipt["pdcp_log_id"]
    agent.soak.recovered += receipt["deduplicated"]
    # Few kills fall between a commit and its reply, so some replies are also treated as lost.
    if agent.random.random() < 0.1 and agent.send("POST", path, **body)["pdcp_log_id"] != piece.receipts[key]:
        raise Refused(f"{agent.name}: the repeat of {key} got another log entry")


def review(reviewer: Caller, share: int, reviewers: int) -> None:
    soak = reviewer.soak
    while soak.rest(reviewer.random.uniform(0, soak.pause)):
        for state, act in (("in_review", _decide), ("approved", _publish)):
            try:
                for change in reviewer.get("/changes", state=state)["results"]:
                    if change["id"] % reviewers == share:
                        act(reviewer, change)
            except Refused as refused:
                soak.surprises.append(str(refused))


def _decide(reviewer: Caller, change: dict[str, Any]) -> None:
    path, decision = f"/changes/{change['id']}", {"digest": change["revision"]["digest"], "message": "Seen"}
    if reviewer.random.random() < 0.15:
        decision["verdict"] = "request_changes"
    else:
        findings = reviewer.get(f"{path}/verification")["findings"]
        decision |= {"verdict": "approve", "waive": [one["id"] for one in findings if one["severity"] != "note"]}
    reviewer.send("POST", f"{path}/reviews", "wrong_state", "revision_outdated", **decision)


def _publish(reviewer: Caller, change: dict[str, Any]) -> None:
    piece = reviewer.soak.pieces[change["id"]]
    answer = reviewer.send("POST", f"/changes/{change['id']}/publish", "change_closed", mode=piece.mode)
    piece.is_published |= answer is None or answer["state"] == "published"
