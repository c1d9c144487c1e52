"""30,000 source files, 10,000 changes and a million trail events, beside a tenth of each.

Both installations run at once, and each thing is timed on them in turns.
"""

import contextlib
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import installation, seconds
from benchmarks.index_scale import LARGE, SMALL, generated, package_of
from benchmarks.index_speed import add_repository
from tests.support.api import Api, match
from tests.support.checkouts import git, make_checkout

NAME = "generated"
ROUNDS = 15
# Ten real changes are cloned. Most of a team's changes are closed.
STATES = [*["published"] * 5, "abandoned", "draft", "needs_work", "in_review", "approved"]
SWEEPS = """
import statistics, time
from django.conf import settings
from django.utils.module_loading import import_string
sweeps = [import_string(name) for name in settings.PATCHDIFF_SWEEPS if "watch" not in name]
def once():
    started = time.perf_counter()
    for sweep in sweeps:
        sweep()
    return time.perf_counter() - started
print(statistics.median(once() for _ in range(25)))
"""
# The rows that transactions after a given one wrote to any table but the sweeps' own, and their bytes.
WRITTEN = """
SELECT sum((xpath('//count/text()', answer))[1]::text::int), sum((xpath('//bytes/text()', answer))[1]::text::int)
FROM pg_tables, query_to_xml(format(
    'SELECT count(*), coalesce(sum(length(one::text)), 0) bytes FROM %I one WHERE xmin::text::bigint > {}', tablename
), false, true, '') answer
WHERE schemaname = 'public' AND tablename NOT IN ('server_heartbeat', 'trail_signedcheckpoint')
"""


def path_of(number):
    return f"{package_of(number).replace('.', '/')}/part_{number}.py"


def symbol_of(number):
    return f"{package_of(number)}.part_{number}.Stock{number}"


class Site:
    """One installation, with its repository and the clients that use it."""

    def __init__(self, server, root):
        self.server, self.root = server, root
        self.agent, self.lead = (Api(server.url, server.token(role, role)) for role in ("agent", "lead"))
        self.pages = httpx.Client(base_url=server.url, trust_env=False, timeout=120, follow_redirects=True)
        form = self.pages.get(server.link)
        if token := re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text):
            self.pages.post(server.link, data={"csrfmiddlewaretoken": token[1]})
        self.pages.follow_redirects = False
        # Python modules that nothing has asked about yet.
        self.numbers, self.versions = itertools.count(111, 10), itertools.count()

    def add(self):
        [web] = [one for one in psutil.Process(self.server.process.pid).children() if "uvicorn" in one.cmdline()]
        idle = web.memory_info().rss
        adding, peak = add_repository(self.server, self.root, NAME)
        adding += seconds(partial(self.look_up, "definitions"))
        return adding, peak / 1e6, (web.memory_info().rss - idle) / 1e6

    def fill(self, changes, events):
        self.real = {state: self.change_in(state, 10 * n + 1) for n, state in enumerate(STATES)}
        self.shell("from benchmarks.scale_filling import main; main()", CHANGES=str(changes), EVENTS=str(events))
        self.draft = self.agent.open(NAME)

    def change_in(self, state, number):
        change = self.agent.open(NAME, f"Count the stock of part {number}")
        change.edit(match(path_of(number), "self.size = size", "self.size = abs(size)"))
        if state == "abandoned":
            change.post("/abandon")
        elif state != "draft":
            change.verify()
            if state == "needs_work":
                change.by(self.lead).review("request_changes", message="Keep the sign.")
            elif state != "in_review":
                change.by(self.lead).accept()
            if state == "published":
                change.by(self.lead).post("/publish")
        assert change.state == state, change.get()
        return change

    def shell(self, code, **variables):
        command = [sys.executable, "-m", "patchdiff.server.manage", "shell", "--no-imports", "--command", code]
        return subprocess.run(
            command, env=self.server.environment | variables, check=True, stdout=subprocess.PIPE
        ).stdout

    def sql(self, query):
        return [int(value) for value in self.server.cli("dbshell", "--", "-Atc", query).stdout.split("|")]

    def page(self, address, /, **query):
        return self.pages.get(address, params=query).raise_for_status()

    def rest(self, address, /, **query):
        return self.lead.http.get(address, params=query).raise_for_status()

    def look_up(self, route):
        assert self.rest(f"/repos/{NAME}/index/{route}", symbol=symbol_of(next(self.numbers))).json()["total"]

    def edit(self):
        version = next(self.versions)
        operation = match(path_of(2), "class Stock2:", f"# {version}\nclass Stock2:", version)
        body = {"intent": "Edit", "operations": [operation]}
        self.agent.http.post(f"{self.draft.path}/transactions", json=body).raise_for_status()

    def open(self):
        self.agent.http.post(f"/repos/{NAME}/changes", json={"title": "One more"}).raise_for_status()


def trail(**filters):
    return lambda site: site.page("/audit", **filters)


def days_ago(days):
    return f"{datetime.now(UTC) - timedelta(days):%Y-%m-%d}"


TIMED = {
    "inbox": lambda site: site.page("/"),
    "inbox, searched": lambda site: site.page("/", q="part 81"),
    "change page": lambda site: site.page(site.real["in_review"].path),
    "change page, timeline": lambda site: site.page(f"{site.real['in_review'].path}/timeline"),
    "trail": trail(),
    "trail by actor": trail(actor="agent-7"),
    "trail by kind": trail(kind="change_opened"),
    "trail by repository and dates": trail(repo=NAME, since=days_ago(200), until=days_ago(100)),
    "trail by change": trail(change=5001),
    "trail by path": trail(path=path_of(81)),
    "trail by a path that no change has": trail(path=path_of(999)),
    "trail status": lambda site: site.page("/audit/status"),
    "charts": lambda site: site.page("/audit/charts"),
    "explorer search": lambda site: site.page(f"/explore/{NAME}/search", q=f"report_{next(site.numbers)}"),
    "symbol page": lambda site: site.page(f"/explore/{NAME}/symbol", name=symbol_of(next(site.numbers))),
    "metrics": lambda site: site.rest(f"{site.server.url}/metrics"),
    "GET /changes": lambda site: site.rest("/changes"),
    "definitions": lambda site: site.look_up("definitions"),
    "references": lambda site: site.look_up("references"),
    "one edit": Site.edit,
}


@contextlib.contextmanager
def site_with(files):
    with tempfile.TemporaryDirectory() as scratch:
        root = make_checkout(Path(scratch).resolve() / NAME, {})
        # A repack in the background would take a core from what is being measured.
        git(root, "config", "gc.auto", "0")
        make_checkout(root, generated(files))
        with installation() as server:
            yield Site(server, root)


def in_turns(sites, action):
    """The median on each site, after one call that loads what the action needs."""
    rounds = [[seconds(partial(action, site)) for site in sites] for _ in range(ROUNDS + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def report_growth(what, small, large, unit, at_most):
    verdict = "holds" if large <= at_most * small else "MISSED"
    print(f"{what}: {small:,.1f} and {large:,.1f} {unit}, {large / small:.2f} x; at most {at_most}: {verdict}")


def measure_opening(sites):
    def written(site):
        # Signing marks the chains of the changes that were opened before.
        site.server.cli("audit", "checkpoint").check_returncode()
        [before] = site.sql("SELECT txid_current()")
        site.open()
        return site.sql(WRITTEN.format(before))

    opening, status = in_turns(sites, Site.open), in_turns(sites, lambda site: git(site.root, "status"))
    report_growth("opening a change", *(1000 * each for each in opening), "ms", 2)
    print(f"git status, which looks at every file too: {status[0] * 1000:.1f} and {status[1] * 1000:.1f} ms")
    print(f"opening a change: {opening[0] / status[0]:.2f} and {opening[1] / status[1]:.2f} x git status")
    for unit, small, large in zip(("rows", "bytes"), *map(written, sites), strict=True):
        report_growth("opening a change writes", small, large, unit, 2)


def measure(sites):
    for what, action in TIMED.items():
        report_growth(what, *(1000 * each for each in in_turns(sites, action)), "ms", 2)
    measure_opening(sites)
    report_growth("one round of a worker's sweeps", *(1000 * float(site.shell(SWEEPS)) for site in sites), "ms", 2)
    collecting = [seconds(lambda site=site: site.server.cli("collect").check_returncode()) for site in sites]
    report_growth("patchdiff collect", *collecting, "s", LARGE // SMALL)


def prepare(stack):
    sites = [stack.enter_context(site_with(files)) for files in (SMALL, LARGE)]
    units = {"indexing": "s", "indexing, peak memory": "MB", "the web process's memory for the index": "MB"}
    for (what, unit), small, large in zip(units.items(), *(site.add() for site in sites), strict=True):
        report_growth(what, small, large, unit, LARGE // SMALL)
    for site, files in zip(sites, (SMALL, LARGE), strict=True):
        site.fill(changes=files // 3, events=files * 100 // 3)
        counts = site.sql("SELECT (SELECT count(*) FROM changes_change), count(*) FROM trail_event")
        print(f"{files:,} source files, {counts[0]:,} changes, {counts[1]:,} events")
    return sites


def main():
    with contextlib.ExitStack() as stack:
        measure(prepare(stack))


if __name__ == "__main__":
    main()
