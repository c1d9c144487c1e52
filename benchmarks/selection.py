"""How many faults the chosen tests catch, and how soon: python -m benchmarks.selection [OPTIONS] [NAME ...]"""

import argparse
import contextlib
import itertools
import math
import os
import signal
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import checkout, installation, report_ratio, report_share
from benchmarks.selection_faults import PROJECTS, Bare, Fault, caught_faults, environment_of, learn, source_of
from tests.support.api import Api, Change, modify
from tests.support.installation import Installation

# The whole suite is timed again after so many faults, so that whatever else the machine does falls on both sides.
FAULTS_PER_TURN = 4


class Outcome(NamedTuple):
    project: str
    # Of the whole suite's latest run.
    whole_seconds: float
    # The layer that showed the first red result, or "".
    layer: str
    seconds: float
    testmon_seconds: float


def submit(change: Change, fault: Fault) -> tuple[str, float, str]:
    """The layer of the first red result, the seconds until then, and what it names."""
    change.edit(modify(fault.path, fault.content.decode()))
    # Past the client's check against the schema, which is no part of what is timed.
    http, started = change.api.http, time.perf_counter()
    http.post(f"{change.path}/submit", json={}).raise_for_status()
    while True:
        seen = http.get(f"{change.path}/verification", params={"wait": 60, "until": "first_failure"}).json()
        if seen["first_failure"] or seen["status"] not in ("queued", "running"):
            break
    seconds = time.perf_counter() - started
    # This cancels the other tests and the re-runs.
    change.post("/abandon")
    if red := seen["first_failure"]:
        return red["layer"], seconds, red["test"]
    layer = next((layer["name"] for layer in seen["layers"] if layer["status"] == "failed"), "")
    return layer, seconds, " ".join([seen["status"], *(finding["code"] for finding in seen["findings"])])


def register(server: Installation, name: str, root: Path, python: Path) -> None:
    # Both suites count as cheap, and running them whole would prove nothing about the choice.
    policy = ("--python", python, "--whole-suite-seconds", 0, "--proof", "off")
    server.cli("repo", "add", root, "--name", name, *policy).check_returncode()
    await_coverage(server, name)


def await_coverage(server: Installation, name: str) -> None:
    jobs = "SELECT repository_id, status FROM verify_trial UNION SELECT repository_id, status FROM verify_recording"
    asked = f"SELECT status FROM ({jobs}) jobs JOIN ledger_repository ON id = repository_id WHERE name = '{name}'"
    while {"queued", "running"} & set(statuses := server.cli("dbshell", "--", "-Atc", asked).stdout.split()):
        # Each look starts Django, which takes processor time from the recording.
        time.sleep(10)
    assert "passed" in statuses and "incomplete" not in statuses, f"{name}'s trial run and coverage: {statuses}"


def measure(server: Installation, agent: Api, name: str, seed: int) -> Iterator[Outcome]:
    python = environment_of(name)
    with checkout(source_of(name)) as root, checkout(source_of(name)) as copy:
        register(server, name, root, python)
        bare = Bare(copy, python)
        learned = learn(name, bare)
        # This also compiles.
        floor = min(bare.pytest("--collect-only", *paths)[1] for paths in ([], ["tests/conftest.py"]))
        print(f"{name}: pytest with no test takes {floor:.2f} s", flush=True)
        for number, (fault, testmon_seconds) in enumerate(caught_faults(name, bare, learned, seed)):
            if number % FAULTS_PER_TURN == 0:
                code, whole = bare.pytest(*learned.green)
                assert code == 0, f"{name}'s suite fails without any fault"
                print(f"{name}: the whole suite takes {whole:.2f} s, at a load of {os.getloadavg()[0]:.1f}", flush=True)
            layer, seconds, named = submit(agent.open(name), fault)
            found = f"{layer or 'MISSED'} {seconds:.2f} s ({named[:80]}); pytest-testmon {testmon_seconds:.2f} s"
            print(f"  {fault.path}:{fault.line} {fault.kind}: {found}", flush=True)
            yield Outcome(name, whole, layer, seconds, testmon_seconds)


def report(outcomes: list[Outcome]) -> None:
    # A fault that the checks block never reaches the tests, so it says nothing about their choice.
    tested = [one for one in outcomes if one.layer in ("mapped_tests", "tests", "")]
    print(f"Faults: {len(outcomes)}; blocked before any test: {len(outcomes) - len(tested)}")
    for name in sorted({one.project for one in tested}):
        own = [one for one in tested if one.project == name]
        whole = statistics.median(one.whole_seconds for one in own)
        first_red = statistics.median(one.seconds if one.layer else math.inf for one in own)
        report_ratio(f"{name}, {len(own)} faults, submit to first red", first_red, "the whole suite", whole, 0.2)
        peer = statistics.median(one.testmon_seconds for one in own)
        print(f"{name}, pytest-testmon to first red: {peer:.2f} s, {peer / whole:.2f} x the whole suite")
    if total := len(tested):
        share = statistics.median(one.seconds / one.whole_seconds if one.layer else math.inf for one in tested)
        verdict = "holds" if share <= 0.2 else "MISSED"
        print(f"All faults, submit to first red: {share:.3f} x the whole suite; at most 0.2: {verdict}")
        report_share("Caught by the mapped tests", sum(one.layer == "mapped_tests" for one in tested), total, 0.97)
        report_share("Caught by both layers", sum(bool(one.layer) for one in tested), total, 1)
        print(
            f"Caught by pytest-testmon: {sum(one.testmon_seconds < math.inf for one in tested)} of {total}", flush=True
        )


def prepare(name: str, count: int, seed: int) -> None:
    with checkout(source_of(name)) as copy:
        bare = Bare(copy, environment_of(name))
        for fault, _ in itertools.islice(caught_faults(name, bare, learn(name, bare), seed), count):
            print(f"  {fault.path}:{fault.line} {fault.kind}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=list(PROJECTS))
    parser.add_argument("--count", type=int, default=100, help="Faults in all. The projects take turns.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=0, help="Stop after this long, and report what there is.")
    parser.add_argument("--prepare", action="store_true", help="Only find and keep which faults each suite catches.")
    asked = parser.parse_args()
    if asked.prepare:
        for name in asked.projects:
            prepare(name, -(-asked.count // len(asked.projects)), asked.seed)
        return
    for ending in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    signal.alarm(asked.seconds)
    outcomes: list[Outcome] = []
    with installation() as server, contextlib.ExitStack() as stack:
        agent = Api(server.url, server.token("agent", "agent"))
        each = [stack.enter_context(contextlib.closing(measure(server, agent, n, asked.seed))) for n in asked.projects]
        try:
            for project in itertools.islice(itertools.cycle(each), asked.count):
                outcomes.append(next(project))
        except KeyboardInterrupt:
            print(f"Stopped after {len(outcomes)} of {asked.count} faults.")
        finally:
            signal.alarm(0)
            report(outcomes)


if __name__ == "__main__":
    main()
