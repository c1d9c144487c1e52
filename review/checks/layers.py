"""New imports against the layers that the policy or the base's import-linter contracts declare."""

import contextlib
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import permutations
from typing import Any, NamedTuple

from review.checks.manifests import MALFORMED, ini_sections
from review.checks.rule import Kind, Results, file_rule
from review.checks.view import ChangeView, FileChange, shared
from review.policy.patterns import matching_pattern

AGAINST_LAYERS = Kind(
    "layer_violation",
    "confirm",
    "A new import runs against the policy's layers, or an import-linter contract of the base.",
    "Move the code to a layer that may import it, or pass in what it needs.",
)


class Ban(NamedTuple):
    importer: str
    imported: str
    contract: str
    exceptions: list[str]


@file_rule("imports against the layers", AGAINST_LAYERS)
def imports_against_layers(change: ChangeView, file: FileChange) -> Results:
    if not file.new.facts or file.provenance == "test":
        return
    stayed = file.old.facts and file.status == "modified"
    known = {(found.module, found.name) for found in file.old.facts.imports} if file.old.facts and stayed else set()
    for number, found in enumerate(file.new.facts.imports):
        if (found.module, found.name) in known or not (change.policy.layers or bans(change)):
            continue
        paths = change.after.resolver.imported(file.path, number).paths
        why = _against_policy(change, file.path, paths)
        if not why and file.new.language == "python":
            names = [_module(change, path) for path in paths] or [found.module]
            why = _against_contracts(change, _module(change, file.path), [*names, f"{names[0]}.{found.name}"])
        if why:
            yield AGAINST_LAYERS.found(why, file.path, found.line)


def _against_policy(change: ChangeView, importer: str, paths: tuple[str, ...]) -> str:
    layers = change.policy.layers

    def level(path: str) -> int | None:
        return next((at for at, layer in enumerate(layers) if matching_pattern(tuple(layer.split()), path)), None)

    own = level(importer)
    for other in map(level, paths):
        if own is not None and other is not None and other < own:
            return f"The layer `{layers[own]}` imports from `{layers[other]}`, which the policy puts above it."
    return ""


def _against_contracts(change: ChangeView, importer: str, names: list[str]) -> str:
    for ban in bans(change):
        is_banned = _is_within(importer, ban.importer) and any(_is_within(name, ban.imported) for name in names)
        edges = [f"{importer}->{name}" for name in names]
        if is_banned and not any(fnmatchcase(edge, one.replace(" ", "")) for edge in edges for one in ban.exceptions):
            return f"`{ban.importer}` may not import `{ban.imported}`, by the contract “{ban.contract}”."
    return ""


def _is_within(module: str, package: str) -> bool:
    return fnmatchcase(module, package) or fnmatchcase(module, f"{package}.*")


def _module(change: ChangeView, path: str) -> str:
    parts = path.rpartition(".")[0].split("/")
    packages = (at for at in range(1, len(parts)) if "/".join([*parts[:at], "__init__.py"]) in change.after.paths())
    return ".".join(parts[next(packages, 1 + (parts[0] == "src")) - 1 :]).removesuffix(".__init__")


@shared
def bans(change: ChangeView) -> list[Ban]:
    """From the base, so that a change cannot lift the rule that it breaks."""
    found: list[Ban] = []
    for path in ("pyproject.toml", ".importlinter", "setup.cfg"):
        if "importlinter" in (text := change.before.text(path) or ""):
            with contextlib.suppress(*MALFORMED):
                found += [ban for contract in _contracts(path, text) for ban in _bans(contract)]
    return found


def _contracts(path: str, text: str) -> list[dict[str, Any]]:
    if path.endswith(".toml"):
        return list(tomllib.loads(text).get("tool", {}).get("importlinter", {}).get("contracts", []))
    return [section for name, section in ini_sections(text).items() if name.startswith("importlinter:contract")]


def _bans(contract: dict[str, Any]) -> Iterator[Ban]:
    def listed(key: str) -> list[str]:
        value = contract.get(key, [])
        return [value] if isinstance(value, str) else value

    pairs = [(source, other) for source in listed("source_modules") for other in listed("forbidden_modules")]
    pairs += permutations(listed("modules"), 2) if listed("type") == ["independence"] else ()
    for container in [f"{name}." for name in listed("containers")] or [""]:
        above: list[str] = []
        for layer in listed("layers"):
            siblings = [container + name.strip("() ") for name in layer.replace(":", "|").split("|")]
            pairs += [(module, higher) for module in siblings for higher in above]
            pairs += permutations(siblings, 2) if "|" in layer else ()
            above += siblings
    return (Ban(*pair, "".join(listed("name")), listed("ignore_imports")) for pair in pairs)
