"""Third-party packages that a change begins to import, and that nothing declares.

Only a note: a package's name to import may differ from its name to install, and a bundler can make up modules.
"""

import re
import sys

from index.languages.facts import Facts
from review.checks.manifests import NODE, PYTHON, manifest_kind
from review.checks.nodes import SCRIPTS
from review.checks.rule import Kind, Results, rule
from review.checks.symbols.sites import must_be_sound
from review.checks.view import ChangeView, shared

MAX_PACKAGES = 10
ECOSYSTEMS = {"python": PYTHON} | dict.fromkeys(SCRIPTS, NODE)
# Those that may be imported without `node:`.
_NODE_MODULES = re.compile(
    r"assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|diagnostics_channel|dns|domain"
    r"|events|fs|http[2s]?|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream"
    r"|string_decoder|timers|tls|trace_events|tty|url|util|v8|vm|wasi|worker_threads|zlib"
)
_NPM_NAME = re.compile(r"(@[a-z\d][\w.-]*/)?[a-z\d][\w.-]*(?=/|$)")
UNDECLARED = Kind(
    "undeclared_package",
    "note",
    "A new import of a Python or npm package that no manifest or lock file names, and that the base never imports.",
    "Add it to the manifest and its lock file, or use what the project already has.",
)


@rule("the imported packages", UNDECLARED)
def packages(change: ChangeView) -> Results:
    places: dict[tuple[str, str], tuple[str, int]] = {}
    for file in change.in_time(change.files):
        facts = file.new.facts
        if not facts or facts.language not in ECOSYSTEMS or not must_be_sound(file.path, facts):
            continue
        known = _packages_of(file.old.facts)
        for number, entry in enumerate(facts.imports):
            package = _package(facts, entry.module)
            is_new = package and package not in known and not entry.optional and not entry.type_only
            if is_new and change.after.resolver.imported(file.path, number).kind == "external":
                places.setdefault((ECOSYSTEMS[facts.language], package), (file.path, entry.line))
    undeclared = [key for key in places if not _may_be_declared(change, *key)]
    for ecosystem, package in change.in_time(undeclared[:MAX_PACKAGES]):
        if not _was_imported(change, ecosystem, package):
            message = f"It imports `{package}`, which no manifest or lock file names."
            yield UNDECLARED.found(message, *places[ecosystem, package], subject=package, package=package)


def _package(facts: Facts, module: str) -> str:
    """Empty for a relative path, an alias or a part of the language's own library."""
    if facts.language == "python":
        top = module.partition(".")[0]
        return "" if top in sys.stdlib_module_names or top.startswith("_") else top
    name = _NPM_NAME.match(module)
    return name[0] if name and not _NODE_MODULES.fullmatch(name[0]) else ""


def _packages_of(facts: Facts | None) -> set[str]:
    return {_package(facts, entry.module) for entry in facts.imports} if facts else set()


@shared
def _manifests(change: ChangeView) -> dict[str, str]:
    """The text of all of an ecosystem's manifests and lock files."""
    texts: dict[str, str] = {}
    for path in change.in_time(change.after.paths()):
        if kind := manifest_kind(path):
            text = (change.after.content(path) or b"").decode(errors="replace")
            texts[kind.ecosystem] = f"{texts.get(kind.ecosystem, '')}\n{text}"
    return texts


def _may_be_declared(change: ChangeView, ecosystem: str, package: str) -> bool:
    text = _manifests(change).get(ecosystem)
    if text is None:
        return True
    # In Python, any part of a name will do: `yaml` comes from PyYAML, and `dateutil` from python-dateutil.
    python, node = package.replace("_", "[-_.]?"), rf"""["'/\s]{re.escape(package)}["'@:]"""
    return bool(re.search(python if ecosystem == PYTHON else node, text, re.IGNORECASE))


def _was_imported(change: ChangeView, ecosystem: str, package: str) -> bool:
    starts = ("import ", "from ") if ecosystem == PYTHON else ("'", '"')
    paths = {path for start in starts for path, _, _ in change.search(start + package).lines}
    return any(package in _packages_of(change.before.facts(path)) for path in change.in_time(paths))
