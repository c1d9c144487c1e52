"""Which files declare or lock dependencies, and what they say. A malformed file says its whole text."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

from patchdiff.canonical import sha256_of

PYTHON, NODE, GO, OTHER = "python", "node", "go", "other"
MALFORMED = (ValueError, SyntaxError, RecursionError, MemoryError, AttributeError, TypeError, configparser.Error)
# Each dependency in a few words, with a fingerprint of whatever else is said about it, such as its source.
Entries = dict[str, str]


def _plain(entries: list[str]) -> Entries:
    return dict.fromkeys(entries, "")


def _lines(text: str) -> Entries:
    lines = (" ".join(re.sub(r"(^|\s)(#|//).*", "", line).split()) for line in text.splitlines())
    return _plain(list(filter(None, lines)))


def _go_requirements(text: str) -> Entries:
    return _plain([" ".join(found) for found in re.findall(r"(\S+) (v\d\S*|=> \S+)", text)])


def _go_sums(text: str) -> Entries:
    return {" ".join(words[:2]): "".join(words[2:]) for words in map(str.split, text.splitlines()) if words}


def under(document: Any, wanted: str, above: str = "") -> list[str]:
    """Everything that stands under a key like `wanted`, at any depth and in no order."""
    if isinstance(document, dict):
        return sorted(found for key, value in document.items() for found in under(value, wanted, f"{above}/{key}"))
    values = document if isinstance(document, list) else [document]
    return [f"{above[1:]} {value}" for value in values] if re.search(wanted, above) else []


def ini_sections(text: str) -> dict[str, dict[str, list[str]]]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {
        name: {key: value.strip().splitlines() for key, value in section.items()} for name, section in parser.items()
    }


def _toml(text: str) -> Entries:
    owners = r"project/|tool/(poetry|pdm|uv)/(group/[^/]+/)?|workspace/|target/[^/]+/"
    return _plain(under(tomllib.loads(text), rf"^/({owners})?[\w-]*dependenc|^/tool/uv/sources|^/(dev-)?packages/"))


def _package_json(text: str) -> Entries:
    return _plain(under(json.loads(text), r"^/(\w*[dD]ependencies|overrides|resolutions|pnpm/overrides)/"))


def _setup_cfg(text: str) -> Entries:
    return _plain(under(ini_sections(text), r"^/options.*(install|extras|tests)_require"))


def _setup_py(text: str) -> Entries:
    nodes = list(ast.walk(ast.parse(text)))
    named = [(node.arg or "", node.value) for node in nodes if isinstance(node, ast.keyword)]
    named += [(ast.unparse(node.targets[0]), node.value) for node in nodes if isinstance(node, ast.Assign)]
    values = [(name, value) for name, value in named if re.search(r"(?i)(?<!python_)require|dep(s|end)|extras", name)]
    return _plain([f"{name} {ast.unparse(one)}" for name, value in values for one in getattr(value, "elts", [value])])


def _toml_lock(text: str) -> Entries:
    # The project's own entry moves with each of its releases.
    blocks = [
        b for b in re.split(r"(?m)^\[\[packages?\]\]", text)[1:] if not re.search(r'(editable|virtual) = "\."', b)
    ]
    return {
        " ".join(re.findall(r'(?m)^(?:name|version) = "(.*)"', block)[:2]): block.partition("\n[metadata]")[0].strip()
        for block in blocks
    }


def _json_lock(text: str) -> Entries:
    document = json.loads(text)
    sections = ("packages",) if "packages" in document else ("dependencies", "default", "develop")
    packages = [(name, about) for section in sections for name, about in document.get(section, {}).items() if name]
    return {f"{name.removeprefix('node_modules/')} {about.get('version', '')}": repr(about) for name, about in packages}


def _yarn_lock(text: str) -> Entries:
    blocks = re.findall(r'(?m)^"?(@?[^@\s"]+)@.*:\n((?:  .*\n?)+)', text)
    return {" ".join([name, *re.findall(r'(?m)^  version:? "?([^"\s]+)', body)]): body for name, body in blocks}


def _pnpm_lock(text: str) -> Entries:
    packages = text.partition("\npackages:")[2].partition("\nsnapshots:")[0]
    blocks = re.findall(r"(?m)^  '?/?(@?[^@\s']+)[@/](\d[^\s(':]*).*\n((?:    .*\n?)*)", packages)
    return {f"{name} {version}": body for name, version, body in blocks}


class Manifest(NamedTuple):
    name: str
    ecosystem: str
    read: Callable[[str], Entries]
    is_lock: bool = False

    def entries(self, content: bytes) -> Entries:
        text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        try:
            found = self.read(text) if text.strip() else {}
            if found or not self.is_lock or not content:
                return found
        except MALFORMED:
            pass
        return {"(the file as a whole)": sha256_of(content)}


MANIFESTS = (
    Manifest(
        r"([^/]*[-_.])?(requirements|constraints)([-_.][^/]*)?\.(txt|in)|requirements/[^/]+\.(txt|in)", PYTHON, _lines
    ),
    Manifest(r"pyproject\.toml|Pipfile", PYTHON, _toml),
    Manifest(r"setup\.cfg", PYTHON, _setup_cfg),
    Manifest(r"setup\.py", PYTHON, _setup_py),
    Manifest(r"(uv|poetry|pdm)\.lock|pylock\.toml", PYTHON, _toml_lock, True),
    Manifest(r"Pipfile\.lock", PYTHON, _json_lock, True),
    Manifest(r"package\.json", NODE, _package_json),
    Manifest(r"package-lock\.json|npm-shrinkwrap\.json|bun\.lockb?", NODE, _json_lock, True),
    Manifest(r"yarn\.lock", NODE, _yarn_lock, True),
    Manifest(r"pnpm-lock\.yaml", NODE, _pnpm_lock, True),
    Manifest(r"go\.mod", GO, _go_requirements),
    Manifest(r"go\.sum", GO, _go_sums, True),
    Manifest(r"Cargo\.toml", OTHER, _toml),
    Manifest(r"Cargo\.lock", OTHER, _toml_lock, True),
    Manifest(r"Gemfile", OTHER, _lines),
    Manifest(r"(Gemfile|composer)\.lock", OTHER, _lines, True),
)
NAMES = re.compile("(?:^|/)(?:" + "|".join(f"(?P<m{n}>{kind.name})" for n, kind in enumerate(MANIFESTS)) + ")$")
# The lock files that follow a manifest, in its folder or one above.
LOCKS = {
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"),
    "Pipfile": ("Pipfile.lock",),
    "requirements.in": ("requirements.txt",),
    "package.json": (
        "package-lock.json",
        "npm-shrinkwrap.json",
        "yarn.lock",
        "pnpm-lock.yaml",
        "bun.lock",
        "bun.lockb",
    ),
    "go.mod": ("go.sum",),
    "Cargo.toml": ("Cargo.lock",),
    "Gemfile": ("Gemfile.lock",),
}


def manifest_kind(path: str) -> Manifest | None:
    found = NAMES.search(path)
    return MANIFESTS[int(found.lastgroup[1:])] if found and found.lastgroup else None
