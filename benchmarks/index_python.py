"""How often the index names the function that a Python call really ran, beside jedi.

Each package's own tests run under `sys.setprofile`. A call site counts if it spells the name of what ran. Name some
packages on the command line to measure only those, or give others as NAME==VERSION[,REQUIREMENT...].
"""

import ast
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import jedi

from benchmarks.harness import pypi_source, report_share
from index.languages.registry import extract, indexed_language
from index.resolve.model import MemorySource
from index.resolve.resolver import Resolver

# The package, then what its tests need.
TUNED_ON = [
    "click==8.5.1",
    "jinja2==3.1.6,markupsafe,trio",
    "marshmallow==3.26.1,packaging,simplejson,tzdata",
    "mako==1.3.10,markupsafe",
    "mistune==3.1.3",
    "boltons==25.0.0",
    "flask==3.1.1,werkzeug,jinja2,itsdangerous,click,blinker,asgiref,python-dotenv",
]
HELD_OUT = [
    "h2==4.2.0,hpack,hyperframe,hypothesis",
    "markdown==3.8,pyyaml",
    "sqlparse==0.5.3",
    "tomlkit==0.13.2,pyyaml",
]
# What ran outside the package.
FOREIGN = ("", "")


class Site(NamedTuple):
    path: str
    line: int
    column: int
    name: str


class Answer(NamedTuple):
    static: bool
    # Each is a path and a qualified name.
    targets: frozenset[tuple[str, str]]


def trace(root: Path, requirements: list[str], scratch: Path) -> list[list]:
    tools, output = scratch / "tools", scratch / "trace.json"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tools], check=True)
    python = str(tools / "bin/python")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "pytest<9", *requirements], check=True)
    subprocess.run([*pip, "--no-deps", "--editable", root], check=True)
    shutil.copy(Path(__file__).with_name("index_python_trace.py"), scratch)
    tests = [name for name in ("tests", "test") if (root / name).is_dir()][:1]
    options = ["-q", "--tb=no", "-p", "index_python_trace", "--continue-on-collection-errors"]
    environment = os.environ | {"PYTHONPATH": str(scratch), "TRACE_OUTPUT": str(output)}
    run = subprocess.run([python, "-m", "pytest", *options, *tests], cwd=root, env=environment, capture_output=True)
    print("its tests:", run.stdout.decode().strip().rpartition("\n")[2] or run.stderr.decode())
    return json.loads(output.read_text())


def call_sites(root: Path, path: str) -> dict[tuple[int, int], Site]:
    """By the line and byte at which each call ends. Python's own parser finds them, not the index."""
    content = (root / path).read_bytes()
    lines, sites = content.split(b"\n"), {}
    for node in ast.walk(ast.parse(content)):
        if isinstance(node, ast.Call) and isinstance(callee := node.func, ast.Name | ast.Attribute):
            name = callee.id if isinstance(callee, ast.Name) else callee.attr
            column = len(lines[callee.end_lineno - 1][: callee.end_col_offset].decode(errors="replace")) - len(name)
            sites[node.end_lineno, node.end_col_offset] = Site(path, callee.end_lineno, column, name)
    return sites


def truth_of(root: Path, rows: list[list]) -> dict[Site, set[tuple[str, str]]]:
    callers = {row[0] for row in rows if row[0].endswith(".py") and (root / row[0]).is_file()}
    sites = {path: call_sites(root, path) for path in callers}
    truth = defaultdict(set)
    for path, end_line, end_byte, name, file, qualified in rows:
        site = sites.get(path, {}).get((end_line, end_byte))
        if site and site.name == name:
            truth[site].add((file, qualified) if file else FOREIGN)
    return dict(sorted(truth.items()))


def resolver_of(root: Path) -> Resolver:
    contents = {str(file.relative_to(root)): file.read_bytes() for file in root.rglob("*") if file.is_file()}
    facts = {
        path: extract("python", content) for path, content in contents.items() if indexed_language(path) == "python"
    }
    return Resolver(MemorySource(contents, facts))


def ask_index(root: Path, sites: list[Site]) -> dict[Site, Answer]:
    resolver = resolver_of(root)
    answers = {}
    for path in {site.path for site in sites}:
        for _, _, reference, resolution in resolver.outgoing(path):
            targets = frozenset((target.path, resolver.definition(target).qualified) for target in resolution.targets)
            site = Site(path, reference.line, reference.column, reference.name)
            answers[site] = Answer(resolution.kind == "static", targets)
    return {site: answers.get(site, Answer(False, frozenset())) for site in sites}


def ask_jedi(root: Path, sites: list[Site]) -> dict[Site, Answer]:
    """One definition within the package counts as a static answer."""
    # Once its parser's cache holds 600 files, it drops old ones that are still in use, and jedi fails on those.
    jedi.cache.clear_time_caches(delete_all=True)
    # The package goes first, or jedi would read another copy of it that is installed here.
    project = jedi.Project(root, sys_path=[str(root / "src"), str(root), *sys.path[1:]])
    scripts = {path: jedi.Script(path=root / path, project=project) for path in {site.path for site in sites}}
    answers, failures = {}, 0
    for site in sites:
        try:
            names = scripts[site.path].goto(site.line, site.column, follow_imports=True)
            targets = frozenset(_jedi_target(root, name) for name in names)
        except Exception:
            # jedi fails on some inputs, which is no answer.
            targets, failures = frozenset(), failures + 1
        answers[site] = Answer(len(targets) == 1 and FOREIGN not in targets, targets - {FOREIGN})
    assert failures < len(sites) / 20, f"jedi failed on {failures} of {len(sites)} sites, so it is no peer in this run"
    return answers


def _jedi_target(root: Path, name) -> tuple[str, str]:
    if not name.module_path or not name.module_path.is_relative_to(root) or name.type in ("param", "statement"):
        return FOREIGN
    path, chain = name.module_path.relative_to(root), []
    while name and name.type != "module":
        chain.insert(0, name.name)
        name = name.parent()
    return str(path.with_suffix(".py")), ".".join(chain)


class Score(NamedTuple):
    # Sites that ran something of the package's own.
    sites: int
    found: int
    # Static answers, also at sites that ran something foreign.
    claims: int
    among_candidates: int


def score(truth: dict[Site, set[tuple[str, str]]], answers: dict[Site, Answer]) -> Score:
    own = [site for site in truth if truth[site] != {FOREIGN}]
    hits = [site for site in own if truth[site] & answers[site].targets]
    claims = sum(answer.static for answer in answers.values())
    return Score(len(own), sum(answers[site].static for site in hits), claims, len(hits))


def measure(package: str) -> None:
    pinned, *requirements = package.split(",")
    print(f"\n{pinned}", "(tuned on)" if package in TUNED_ON else "(not tuned on)")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        root = Path(shutil.copytree(pypi_source(*pinned.split("==")), scratch / "package"))
        truth = truth_of(root, trace(root, requirements, scratch))
        ours, peer = (score(truth, ask(root, list(truth))) for ask in (ask_index, ask_jedi))
    print(
        f"jedi: found {peer.found / peer.sites:.1%}, right {peer.found / peer.claims:.1%},"
        f" among the candidates {peer.among_candidates / peer.sites:.1%}"
    )
    needed = 0.85 if pinned.startswith("click==") else min(0.85, peer.found / peer.sites - 0.02)
    report_share("found as static", ours.found, ours.sites, needed)
    report_share("static answers right", ours.found, ours.claims, 0.98)
    report_share("among the candidates", ours.among_candidates, ours.sites, 0.98)


if __name__ == "__main__":
    known = {package.partition("==")[0]: package for package in TUNED_ON + HELD_OUT}
    for wanted in sys.argv[1:] or known:
        measure(known.get(wanted, wanted))
