"""Every rule, in the order in which they run and their findings are listed."""

from importlib import import_module

from review.checks.rule import Rule

MODULES = [
    "syntax",
    "structure",
    "symbols.rules",
    "secrets",
    "weakened_tests",
    "deletions",
    "dependencies",
    "packages",
    "interfaces",
    "infrastructure",
    "schema",
    "layers",
    "scope",
    "leftovers",
    "formatting",
]


def rules_of(module: str) -> list[Rule]:
    return [found for found in vars(import_module(f"review.checks.{module}")).values() if isinstance(found, Rule)]


RULES = [found for module in MODULES for found in rules_of(module)]
