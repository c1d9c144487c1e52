"""How many faults the chosen tests catch, and how soon: python -m benchmarks.selection [--count N] [--seed N] [NAME]"""

import argparse
import itertools
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import checkout, installation, report_ratio, report_share
from benchmarks.selection_faults import PROJECTS, Bare, Fault, caught_faults, environment_of, source_of
from tests.support.api import Api, Change, modify
from tests.support.installation import Installation

TESTMON = ("--testmon", "--testmon-forceselect")


class Outcome(NamedTuple):
    # The layer that failed, or "".
    layer: str
    seconds: float
    testmon_caught: bool
    testmon_seconds: float


def submit(change: Change, fault: Fault) -> tuple[str, float]:
    change.edit(modify(fault.path, fault.content.decode()))
    # Past the client's check against the schema, which is no part of what is timed.
    http, started = change.api.http, time.perf_counter()
    http.post(f"{change.path}/submit", json={}).raise_for_status()
    while True:
        early = http.get(f"{change.path}/verification", params={"wait": 60, "until": "first_failure"}).json()
        if early["first_failure"] or early["status"] not in ("queued", "running"):
            break
    seconds = time.perf_counter() - started
    while (verdict := change.verdict())["status"] in ("queued", "running"):
        continue
    change.post("/abandon")
    return next((layer["name"] for layer in verdict["layers"] if layer["status"] == "failed"), ""), seconds


def register(server: Installation, agent: Api, name: str, root: Path, python: Path) -> None:
    # Both suites count as cheap, and running them whole would prove nothing about the choice.
    policy = ("--python", python, "--whole-suite-seconds", 0, "--flaky-reruns", 0, "--proof", "off")
    server.cli("repo", "add", root, "--name", name, *policy).check_returncode()
    asked = {"path": f"src/{name}/utils.py", "limit": 1}
    deadline = time.monotonic() + 900
    while agent.get(f"/repos/{name}/index/tests", **asked)["results"][0]["source"] != "coverage":
        assert time.monotonic() < deadline, f"{name}'s coverage was not recorded"
        time.sleep(2)


def measure(server: Installation, name: str, count: int, seed: int) -> list[Outcome]:
    python, outcomes = environment_of(name), []
    agent = Api(server.url, server.token("agent", "agent"))
    with checkout(source_of(name)) as root, checkout(source_of(name)) as copy:
        bare = Bare(copy, python)
        green = [f"--deselect={test}" for test in bare.red_tests()]
        register(server, agent, name, root, python)
        runs = [bare.pytest(*green) for _ in range(3)]
        assert not any(code for code, _ in runs), f"{name}'s suite fails without any fault"
        whole = statistics.median(seconds for _, seconds in runs)
        print(f"{name}: the whole suite takes {whole:.2f} s", flush=True)
        assert bare.pytest(*TESTMON, *green, testmon=True)[0] == 0
        learned = {file: file.read_bytes() for file in copy.glob(".testmondata*")}
        for fault in itertools.islice(caught_faults(name, bare, green, seed, 3 * whole + 5), count):
            layer, seconds = submit(agent.open(name), fault)
            for file in copy.glob(".testmondata*"):
                file.unlink()
            for file, content in learned.items():
                file.write_bytes(content)
            with bare.having(fault):
                code, testmon_seconds = bare.pytest("-x", *TESTMON, *green, testmon=True, timeout=10 * whole)
            outcomes.append(Outcome(layer, seconds, code not in (0, 5, None), testmon_seconds))
            found = f"{layer or 'MISSED'} {seconds:.2f} s; testmon exits {code} {testmon_seconds:.2f} s"
            print(f"  {fault.path}:{fault.line} {fault.kind}: {found}", flush=True)
    first_red = statistics.median(one.seconds for one in outcomes if one.layer)
    report_ratio(f"{name}, submit to first red", first_red, "the whole suite", whole, 0.2)
    peer = statistics.median(one.testmon_seconds for one in outcomes if one.testmon_caught)
    print(f"{name}, pytest-testmon to first red: {peer:.2f} s, {peer / whole:.2f} x the whole suite")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PROJECTS))
    parser.add_argument("--count", type=int, default=100, help="Faults in all, shared among the projects.")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    with installation() as server:
        each = -(-asked.count // len(asked.projects))
        outcomes = [one for name in asked.projects for one in measure(server, name, each, asked.seed)]
    # A fault that the checks block never reaches the tests, so it says nothing about their choice.
    tested = [one for one in outcomes if one.layer in ("mapped_tests", "tests", "")]
    print(f"Blocked before any test: {len(outcomes) - len(tested)}")
    report_share("Caught by the mapped tests", sum(one.layer == "mapped_tests" for one in tested), len(tested), 0.97)
    report_share("Caught by both layers", sum(bool(one.layer) for one in tested), len(tested), 1)
    print(f"Caught by pytest-testmon: {sum(one.testmon_caught for one in tested)} of {len(tested)}")


if __name__ == "__main__":
    main()
