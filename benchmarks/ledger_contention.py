"""Sixteen agents in one change: on disjoint files, on one hot file, and in circular multi-file transactions."""

import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import installation
from patchdiff.client.connection import Connection
from patchdiff.errors import Refusal
from tests.support.api import modify
from tests.support.checkouts import make_checkout

AGENTS = 16
ROUNDS = 10
FILES = [f"file{number}.txt" for number in range(AGENTS)]
# The files that an agent writes in each of its transactions, in the order that it names them.
WORKLOADS: dict[str, Callable[[int], list[str]]] = {
    "disjoint files": lambda agent: [FILES[agent]],
    "one hot file": lambda agent: [FILES[0]],
    "circular, three files each": lambda agent: [FILES[(agent + step) % AGENTS] for step in range(3)],
}


def add_line(agent: Connection, change: str, paths: list[str], line: str) -> int:
    """Read, append and write back until it is accepted. Returns the attempts. Any other refusal ends the run."""
    parent = None
    for attempt in itertools.count(1):
        files = [agent.get(f"{change}/file", path=path) for path in paths]
        operations = [modify(file["path"], f"{file['text']}{line}\n", file["version"]) for file in files]
        retry = {"client_request_id": f"{line}/{attempt}", "parent_pdcp_log_id": parent}
        try:
            agent.post(f"{change}/transactions", intent=line, operations=operations, **retry)
        except Refusal as refusal:
            if refusal.code != "target_version_mismatch":
                raise
            parent = refusal.details["pdcp_log_id"]
        else:
            break
    return attempt


def contend(agents: list[Connection], name: str, paths_of: Callable[[int], list[str]]) -> bool:
    change = f"/changes/{agents[0].post('/repos/contended/changes', title=name)['id']}"

    def work(number: int) -> list[int]:
        return [add_line(agents[number], change, paths_of(number), f"{number}.{turn}") for turn in range(ROUNDS)]

    started = time.perf_counter()
    with ThreadPoolExecutor(AGENTS) as pool:
        attempts = [count for counts in pool.map(work, range(AGENTS)) for count in counts]
    seconds = time.perf_counter() - started
    wrong = 0
    for path in FILES:
        wanted = [f"{agent}.{turn}" for agent in range(AGENTS) if path in paths_of(agent) for turn in range(ROUNDS)]
        head, replayed = (agents[0].get(f"{change}/{route}", path=path)["text"] for route in ("file", "replay"))
        wrong += sorted(head.split()) != sorted(wanted) or replayed != head
    print(f"{name}: {len(attempts)} of {AGENTS * ROUNDS} accepted in {seconds:.1f} s")
    print(f"  stale guards: {sum(attempts) - len(attempts)}; most attempts for one edit: {max(attempts)}")
    print(f"  files with a lost update, or whose replay differs: {wrong}")
    return not wrong


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, installation() as server:
        root = make_checkout(Path(scratch, "contended"), dict.fromkeys(FILES, ""))
        assert server.cli("repo", "add", root, "--name=contended").returncode == 0
        agents = [Connection(server.url, server.token(f"agent-{number}", "agent")) for number in range(AGENTS)]
        sound = [contend(agents, name, paths_of) for name, paths_of in WORKLOADS.items()]
        deadlocks = (server.home / "logs/postgres.log").read_text().count("deadlock detected")
        audit = server.cli("audit", "verify")
        print(f"deadlocks: {deadlocks}\n{audit.stdout.strip()}")
    sys.exit(0 if all(sound) and not deadlocks and audit.returncode == 0 else "MISSED")


if __name__ == "__main__":
    main()
