"""Context packs: how much of what a real fix changed they hold, beside BM25, and how long one takes on Django.

    python -m benchmarks.context_packs [recall] [speed]

A function counts only if every line of it, from `def` on, is in the payload.
"""

import re
import shutil
import statistics
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from rank_bm25 import BM25Okapi

from benchmarks.context_fixes import HELD_OUT, TUNED, Fix, Package, fixes_of
from benchmarks.harness import checkout, git_status_seconds, installation, pypi_source, report_ratio, seconds
from index.languages.provenance import provenance
from patchdiff.receipts import estimate_tokens
from review.context.anchors import NOISE
from review.context.pruning import numbers_in
from review.context.words import terms_of
from tests.support.api import Api
from tests.support.installation import Installation

BUDGET, MARGIN = 12_000, 15
PEERS = ("BM25, cut", "BM25, whole")
Shown = dict[str, set[int]]


def found_in(shown: Shown, fix: Fix) -> int:
    return sum(shown.get(one.path, set()).issuperset(range(one.start_line, one.end_line + 1)) for one in fix.changed)


def bm25_payloads(fix: Fix) -> Iterator[Shown]:
    """The best files up to the budget: with the last one cut, and with those passed over that do not fit.

    It has the pack's own tokeniser, and spends its budget only on Python files outside tests.
    """
    paths = sorted(file.relative_to(fix.before).as_posix() for file in fix.before.rglob("*.py"))
    texts = {path: (fix.before / path).read_text(errors="replace") for path in paths if provenance(path) != "test"}
    ranker = BM25Okapi([list(terms_of(f"{path} {text}").elements()) for path, text in texts.items()])
    scores = ranker.get_scores(list(terms_of(NOISE.sub(" ", fix.description)).elements()))
    best = [path for _, path in sorted(zip(-scores, texts, strict=True))][:50]
    for may_cut in (True, False):
        shown, left = Shown(), BUDGET
        for path in best:
            costs = [estimate_tokens(f"{line}\n") for line in texts[path].split("\n")]
            for number, cost in enumerate(costs if may_cut or sum(costs) <= left else (), 1):
                if (left := left - cost) < 0:
                    break
                shown.setdefault(path, set()).add(number)
        yield shown


def measure_package(server: Installation, api: Api, package: Package) -> Counter[str]:
    """One checkout becomes each release in turn."""
    fixes, counts = list(fixes_of(package)), Counter[str]()
    with checkout(fixes[0].before) as root:
        register(server, root, package.name)
        for fix in fixes:
            become(root, fix.before)
            pack = api.post(f"/repos/{package.name}/context", requirement=fix.description, budget_tokens=BUDGET)
            assert estimate_tokens(pack["text"]) <= BUDGET
            shown = {file["path"]: numbers_in(file["ranges"]) for file in pack["receipt"]["files"]}
            counts.update(fixes=1, functions=len(fix.changed), pack=found_in(shown, fix))
            counts.update({peer: found_in(one, fix) for peer, one in zip(PEERS, bm25_payloads(fix), strict=True)})
    return counts


def register(server: Installation, root: Path, name: str) -> None:
    done = server.cli("repo", "add", root, "--name", name, "--test-command", "true")
    assert done.returncode == 0, done.stderr


def become(root: Path, source: Path) -> None:
    """Files that are the same stay untouched, as they would in a checkout."""
    wanted = {file.relative_to(source) for file in source.rglob("*") if file.is_file()}
    for file in list(root.rglob("*")):
        if file.is_file() and (path := file.relative_to(root)) not in wanted and path.parts[0] != ".git":
            file.unlink()
    for path in wanted:
        if not (root / path).exists() or (root / path).read_bytes() != (source / path).read_bytes():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / path, root / path)


def report(what: str, counts: Counter[str]) -> float:
    """Returns the lead over the better peer, in points."""
    total = counts["functions"]
    lead = 100 * (counts["pack"] - max(counts[peer] for peer in PEERS)) / total
    shares = "; ".join(f"{name} {counts[name]} ({counts[name] / total:.0%})" for name in ("pack", *PEERS))
    print(f"{what}: {counts['fixes']} fixes, {total} functions: {shares}; lead {lead:+.0f} points", flush=True)
    return lead


def recall(server: Installation, api: Api) -> None:
    for group, packages in (("held out", HELD_OUT), ("tuned", TUNED)):
        together = Counter[str]()
        for package in packages:
            report(f"  {package.name}", counts := measure_package(server, api, package))
            together += counts
        lead = report(group, together)
        if packages is HELD_OUT:
            print(f"at least {MARGIN} points: {'holds' if lead >= MARGIN else 'MISSED'}")


def tasks_on_django(source: Path) -> list[str]:
    """The first 25 bug fixes in the notes of 5.1's patch releases."""
    notes = "\n".join(file.read_text() for file in sorted(source.glob("docs/releases/5.1.*.txt")))
    return [" ".join(entry.split()) for entry in re.findall(r"^\* (Fixed .*(?:\n  .*)*)", notes, re.MULTILINE)][:25]


def speed(server: Installation, api: Api) -> None:
    """Over HTTP, with the rescan and the receipt. No task is asked twice."""
    with checkout(pypi_source("django", "5.2")) as root:
        register(server, root, "timed")
        first, *rest = [
            seconds(
                lambda task=task: api.http.post("/repos/timed/context", json={"requirement": task}).raise_for_status()
            )
            for task in tasks_on_django(root)
        ]
        status = git_status_seconds(root)
        report_ratio("a pack, median", statistics.median(rest), "git status", status, 10)
        report_ratio("the slowest", max(rest), "git status", status, 10)
        report_ratio("the first of a process", first, "git status", status, 10)


def main() -> None:
    with installation() as server:
        api = Api(server.url, server.token("agent", "agent"))
        for part in (speed, recall):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(server, api)


if __name__ == "__main__":
    main()
