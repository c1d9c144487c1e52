"""Which files declare dependencies, and whether a change alters what they declare."""

import ast
import configparser
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from review.verify.sources import bytes_at, json_at, text_at, toml_at

PYTHON, NODE, GO, OTHER = "python", "node", "go", "other"


def _lines(snapshot: str, path: str) -> object:
    lines = (re.sub(r"(^|\s)(#|//).*", "", line).split() for line in text_at(snapshot, path).splitlines())
    return sorted(filter(None, lines))


def _go_requirements(snapshot: str, path: str) -> object:
    return sorted(re.findall(r"(\S+) (v\d\S*|=> \S+)", text_at(snapshot, path)))


def _under(document: Any, wanted: str, above: str = "") -> list[str]:
    """Everything that stands under a key like `wanted`, at any depth and in no order."""
    if isinstance(document, dict):
        return sorted(found for key, value in document.items() for found in _under(value, wanted, f"{above}/{key}"))
    values = document if isinstance(document, list) else [document]
    return [f"{above} {value}" for value in values] if re.search(wanted, above) else []


def _toml(snapshot: str, path: str) -> object:
    owners = r"project/|tool/(poetry|pdm|uv)/(group/[^/]+/)?|workspace/|target/[^/]+/"
    return _under(toml_at(snapshot, path), rf"^/({owners})?[\w-]*dependenc|^/tool/uv/sources|^/(dev-)?packages/")


def _package_json(snapshot: str, path: str) -> object:
    return _under(json_at(snapshot, path), r"^/(\w*[dD]ependencies|overrides|resolutions|pnpm/overrides)/")


def _setup_cfg(snapshot: str, path: str) -> object:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text_at(snapshot, path))
    except configparser.Error:
        return text_at(snapshot, path)
    return _under(
        {name: dict(section) for name, section in parser.items()}, r"^/options.*(install|extras|tests)_require"
    )


def _setup_py(snapshot: str, path: str) -> object:
    try:
        nodes = list(ast.walk(ast.parse(bytes_at(snapshot, path))))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text_at(snapshot, path)
    named = [(node.arg or "", node.value) for node in nodes if isinstance(node, ast.keyword)]
    named += [(ast.unparse(node.targets[0]), node.value) for node in nodes if isinstance(node, ast.Assign)]
    return [ast.dump(value) for name, value in named if re.search(r"(?i)(?<!python_)require|dep(s|end)|extras", name)]


class Manifest(NamedTuple):
    name: str
    ecosystem: str
    declared: Callable[[str, str], object]


MANIFESTS = (
    Manifest(
        r"([^/]*[-_.])?(requirements|constraints)([-_.][^/]*)?\.(txt|in)|requirements/[^/]+\.(txt|in)", PYTHON, _lines
    ),
    Manifest(r"pyproject\.toml|Pipfile", PYTHON, _toml),
    Manifest(r"setup\.cfg", PYTHON, _setup_cfg),
    Manifest(r"setup\.py", PYTHON, _setup_py),
    Manifest(r"(uv|poetry|pdm|Pipfile)\.lock|pylock\.toml", PYTHON, bytes_at),
    Manifest(r"package\.json", NODE, _package_json),
    Manifest(r"package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?", NODE, bytes_at),
    Manifest(r"go\.mod", GO, _go_requirements),
    Manifest(r"Cargo\.toml", OTHER, _toml),
    Manifest(r"Gemfile|(Cargo|Gemfile|composer)\.lock", OTHER, _lines),
)
NAMES = re.compile("(?:^|/)(?:" + "|".join(f"(?P<m{n}>{kind.name})" for n, kind in enumerate(MANIFESTS)) + ")$")


def manifest_kind(path: str) -> Manifest | None:
    found = NAMES.search(path)
    return MANIFESTS[int(found.lastgroup[1:])] if found and found.lastgroup else None


def altered_manifests(base: str, snapshot: str, touched: Iterable[str]) -> dict[str, str]:
    """Each file whose dependencies differ, with its ecosystem. Its other settings do not count."""
    return {
        path: kind.ecosystem
        for path in sorted(touched)
        if (kind := manifest_kind(path)) and kind.declared(base, path) != kind.declared(snapshot, path)
    }
