"""Agents and reviewers go through the whole cycle while their installation's processes are killed.

    python -m benchmarks.soak [--seconds 600] [--seed 1]

The seed fixes each caller's choices, and the order and spacing of the kills. What a kill hits also depends on timing.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from benchmarks.harness import installation
from benchmarks.soak_callers import MODES, Caller, Site, Soak, first_files, review, work
from benchmarks.soak_checks import CHECKS, changes_in, trail
from benchmarks.soak_kills import is_being_written, kill_at_random
from tests.support.checkouts import make_checkout
from tests.support.installation import PROJECT, Installation

REPOSITORIES = 4
SETTLING_SECONDS = 300


@contextlib.contextmanager
def soaked(
    seconds: float, seed: int, agents: int = 32, reviewers: int = 4, pause: float = 10, calm: float = 8
) -> Iterator[Soak]:
    """Yields the record of a run, with its installation still up.

    `pause` is the mean time between an agent's edits, and `calm` that between a recovery and the next kill.
    """
    with tempfile.TemporaryDirectory() as scratch, installation() as server:
        names = [f"agent_{number}" for number in range(agents)]
        count = min(REPOSITORIES, max(agents // 4, 1))
        sites = [Site(Path(scratch).resolve() / f"soak-{n}", first_files(names[n::count])) for n in range(count)]
        people = [f"reviewer_{number}" for number in range(reviewers)]
        tokens = _furnish(server, sites, dict.fromkeys(names, "agent") | dict.fromkeys(people, "reviewer"))
        soak = Soak(server, sites, pause)
        callers = {name: Caller(soak, name, token, Random(f"{seed}/{name}")) for name, token in tokens.items()}
        soak.lead = callers["lead"]
        with ThreadPoolExecutor(agents + reviewers) as pool:
            running = [
                pool.submit(work, callers[name], sites[n % count], MODES[n // count % 2])
                for n, name in enumerate(names)
            ]
            running += [pool.submit(review, callers[name], n, reviewers) for n, name in enumerate(people)]
            try:
                kill_at_random(soak, Random(seed), seconds, calm)
                # A short run on a busy machine may not have come that far.
                _await(lambda: {event["data"]["mode"] for event in trail(soak, "published")} == set(MODES))
            finally:
                soak.is_over.set()
            ended = time.monotonic()
            for one in running:
                one.result()
        # From here on no one asks for anything, so what is under way must end by itself.
        _await(lambda: not changes_in(soak, "verifying") and not any(is_being_written(site) for site in sites))
        soak.settled_in = time.monotonic() - ended
        yield soak


def _await(is_so: Callable[[], bool]) -> None:
    """If it does not come about, a check says so."""
    deadline = time.monotonic() + SETTLING_SECONDS
    while not is_so() and time.monotonic() < deadline:
        time.sleep(0.5)


def _furnish(server: Installation, sites: list[Site], roles: dict[str, str]) -> dict[str, str]:
    for site in sites:
        make_checkout(site.root, site.files)
    # Every other repository runs its tests in the sandbox; the rest have only the checks.
    asked = {
        "checkouts": {str(site.root): n % 2 == 1 for n, site in enumerate(sites)},
        "roles": roles | {"lead": "lead"},
    }
    environment = server.environment | {"DJANGO_SETTINGS_MODULE": "patchdiff.settings"}
    command = [sys.executable, "-m", "benchmarks.soak_accounts", json.dumps(asked)]
    return dict(json.loads(subprocess.check_output(command, env=environment, cwd=PROJECT)))


def summary(soak: Soak) -> list[str]:
    def counted(things: Iterator[object]) -> str:
        return ", ".join(f"{count} {thing}" for thing, count in Counter(things).most_common()) or "none"

    receipts = [receipt for piece in soak.pieces.values() for receipt in piece.receipts.values()]
    down = [reply.seconds for reply in soak.replies_in_outages()]
    return [
        f"kills: {counted(iter(soak.kills))}",
        f"replies: {counted(reply.status or 'unanswered' for reply in soak.replies)}",
        f"transactions: {len(receipts)} acknowledged, {soak.recovered} of them to a retry after a lost reply",
        f"changes: {counted(change['state'] for change in changes_in(soak))}",
        f"published to: {counted(event['data']['mode'] for event in trail(soak, 'published'))}",
        f"cut short, and then: {counted(e['data']['outcome'] for e in trail(soak, 'publication_recovered'))}",
        f"calls while the database was down: {len(down)}; the slowest answer took {max(down, default=0):.2f} s",
        f"settled {soak.settled_in:.0f} s after the end; load average {os.getloadavg()[1]:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seconds": 600, "seed": 1, "agents": 32, "reviewers": 4, "pause": 10.0, "calm": 8.0}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    parser.add_argument("--log", type=Path, help="keep the installation's log in this file")
    options = vars(parser.parse_args())
    log = options.pop("log")
    with soaked(**options) as soak:
        if log:
            log.write_text(soak.server.log)
        print(*summary(soak), sep="\n")
        faults = {promise: list(check(soak)) for promise, check in CHECKS.items()}
    for promise, found in faults.items():
        print(f"{promise}: {f'MISSED {len(found)} times' if found else 'holds'}", *found[:10], sep="\n  ")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
