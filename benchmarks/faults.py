"""Faults put into real code, and how many of them the checks on imports, names and symbols catch or queue.

The faults are chosen from syntax trees alone, without the index: a function or method whose name the project defines
once, and calls outside that definition. A fault counts only if a finding stands in a file with such a call.
`--sound` instead adds each unchanged project as one change, where every block is a false alarm.
"""

import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from benchmarks.harness import npm_source, pypi_source, report_share
from benchmarks.index_go import debian_source
from patchdiff.syntax.grammars import language_of, nodes_of, parse
from review.checks.finding import Found
from tests.support.checking import findings_of, view_of

PER_KIND = 7
# Each with the folder that is read.
PROJECTS: dict[str, tuple[Callable[[], Path], str]] = {
    "click": (partial(pypi_source, "click", "8.2.0"), ""),
    "flask": (partial(pypi_source, "flask", "3.1.1"), ""),
    "httpx": (partial(pypi_source, "httpx", "0.27.2"), ""),
    "jinja2": (partial(pypi_source, "jinja2", "3.1.6"), ""),
    "markdown": (partial(pypi_source, "markdown", "3.8"), ""),
    "rich": (partial(pypi_source, "rich", "14.0.0"), ""),
    "immer": (partial(npm_source, "immer", "10.1.1"), "src"),
    "mobx": (partial(npm_source, "mobx", "6.13.5"), "src"),
    "query-core": (partial(npm_source, "@tanstack/query-core", "5.62.0"), "src"),
    "cobra": (partial(debian_source, "github.com/spf13/cobra", "golang-github-spf13-cobra-dev"), ""),
    "gin": (partial(debian_source, "github.com/gin-gonic/gin", "golang-github-gin-gonic-gin-dev"), ""),
}
NEW_PARAMETER = {"python": b"added", "typescript": b"added: string", "go": b"added string"}
DEFINITIONS = frozenset({"function_definition", "function_declaration", "method_definition", "method_declaration"})
CALLS = frozenset({"call", "call_expression"})
# A call by one of these names is more likely the language's own.
COMMON = {name for own in (str, list, dict, set) for name in dir(own)} | {
    "push",
    "has",
    "delete",
    "then",
    "constructor",
}


class Function(NamedTuple):
    path: str
    node: Node
    callers: set[str]


def files_of(root: Path, folder: str) -> dict[str, bytes]:
    paths = (path for path in sorted((root / folder).rglob("*")) if path.is_file() and path.stat().st_size < 500_000)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _last_name(node: Node | None) -> str:
    return (node.text or b"").decode().rpartition(".")[2] if node else ""


def used_functions(files: dict[str, bytes]) -> list[Function]:
    defined, called = defaultdict(list), defaultdict(list)
    for path, content in files.items():
        if (language := language_of(path)) in NEW_PARAMETER and language and (tree := parse(language, content)):
            for node in nodes_of(language, tree.root_node, DEFINITIONS):
                defined[_last_name(node.child_by_field_name("name"))].append((path, node))
            for node in nodes_of(language, tree.root_node, CALLS):
                called[_last_name(node.child_by_field_name("function"))].append((path, node.start_byte))
    found = []
    for name, [(path, node), *others] in defined.items():
        callers = {at for at, offset in called[name] if at != path or not node.start_byte <= offset < node.end_byte}
        # A decorator could not be removed with it, and an only member would leave its class empty.
        is_removable = node.parent and node.parent.type != "decorated_definition" and node.parent.named_child_count > 1
        is_exported = node.parent and node.parent.type == "export_statement"
        if callers and not others and name not in COMMON and (is_removable or is_exported):
            found.append(Function(path, node, callers))
    return found


def with_parameter(content: bytes, function: Function) -> bytes | None:
    """Only where every call must break: all the parameters are required."""
    listed = function.node.child_by_field_name("parameters")
    text = (listed and listed.text) or b""
    if not listed or any(mark in text for mark in (b"=", b"?", b"...", b" *", b"(*", b"#", b"//")):
        return None
    head = text[:-1].rstrip().rstrip(b",")
    added = (b", " if head != b"(" else b"") + NEW_PARAMETER[language_of(function.path) or ""]
    return content[: listed.start_byte] + head + added + content[listed.end_byte - 1 :]


def renamed(content: bytes, function: Function) -> bytes | None:
    name = function.node.child_by_field_name("name")
    return content[: name.end_byte] + b"Anew" + content[name.end_byte :] if name else None


def removed(content: bytes, function: Function) -> bytes | None:
    node = function.node
    node = node.parent if node.parent and node.parent.type == "export_statement" else node
    return content[: node.start_byte] + content[node.end_byte :]


def faults(name: str, files: dict[str, bytes]) -> Iterator[tuple[str, Function, bytes]]:
    functions = used_functions(files)
    for make in (with_parameter, renamed, removed):
        made = [(function, edit) for function in functions if (edit := make(files[function.path], function))]
        for function, edit in random.Random(name + make.__name__).sample(made, min(PER_KIND, len(made))):
            yield make.__name__, function, edit


def check(files: dict[str, bytes], edits: dict[str, bytes]) -> list[Found]:
    view = view_of(files, edits)
    return [*findings_of("structure", view), *findings_of("symbols.rules", view)]


def outcome(findings: list[Found], function: Function) -> str:
    if any(found.severity == "block" and found.path in function.callers for found in findings):
        return "caught"
    places = (place for found in findings for place in found.details.get("places", ()))
    return "queued" if any(place.rpartition(":")[0] in function.callers for place in places) else "missed"


def main() -> None:
    chosen = [word for word in sys.argv[1:] if not word.startswith("--")]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name in chosen or PROJECTS:
        source, folder = PROJECTS[name]
        files = files_of(source(), folder)
        if "--sound" in sys.argv:
            blocks = [found for found in check({}, files) if found.severity == "block"]
            print(f"{name}: {len(files)} files, {len(blocks)} blocks", flush=True)
            for found in blocks[:10]:
                print(f"  {found.code} {found.path}:{found.line} {found.message[:160]}")
            continue
        for kind, function, edit in faults(name, files):
            result = outcome(check(files, {function.path: edit}), function)
            counts[language_of(function.path) or ""][result] += 1
            if result == "missed":
                print(f"missed: {name} {function.path}:{function.node.start_point[0] + 1} {kind}", flush=True)
    for language, count in counts.items():
        print(f"{language}: {count['caught']} caught, {count['queued']} queued, {count['missed']} missed")
    if total := sum(counts.values(), Counter()):
        report_share("Caught or queued", total["caught"] + total["queued"], total.total(), 0.95)


if __name__ == "__main__":
    main()
