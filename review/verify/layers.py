"""The layers of a verification, cheapest first."""

from collections.abc import Callable
from typing import NamedTuple

from review.policy import Policy
from review.proof.layer import run_proof_layer
from review.verify.checks import budgets_for, run_checks
from review.verify.environments import run_dependencies_layer
from review.verify.evidence import Evidence
from review.verify.linting import linter_tasks, run_linters_layer
from review.verify.rewrites import due_formatters, due_generators, run_rewrites_layer
from review.verify.sides import rewrites_tests, run_sides_layer
from review.verify.testing import has_tests_to_choose, run_mapped_layer, run_tests_layer


class Layer(NamedTuple):
    name: str
    title: str
    # Adds to the evidence, and returns a few words on what it did. A `Refusal` makes the layer incomplete.
    run: Callable[[Evidence], str]
    seconds: Callable[[Policy], int]
    applies: Callable[[Evidence], object] = lambda evidence: True
    # Whether it runs the repository's code, and so waits for one of the worker's slots.
    sandboxed: bool = True
    # How many times `seconds` this change gets.
    budgets: Callable[[Evidence], int] = lambda evidence: 1
    # Whether it is incomplete when any of its tools is absent, and not only when all are.
    needs_all: bool = False

    def budget(self, evidence: Evidence) -> int:
        return self.seconds(evidence.policy) * self.budgets(evidence)


LAYERS = (
    Layer(
        "checks",
        "Checks",
        run_checks,
        lambda policy: policy.checks_seconds,
        sandboxed=False,
        budgets=lambda evidence: budgets_for(evidence.files),
    ),
    Layer(
        "dependencies",
        "Dependencies",
        run_dependencies_layer,
        lambda policy: policy.tests_seconds,
        lambda evidence: evidence.altered,
    ),
    Layer(
        "rewrites",
        "Rewrites",
        run_rewrites_layer,
        lambda policy: policy.tools_seconds,
        lambda evidence: due_generators(evidence) or due_formatters(evidence),
    ),
    Layer("linters", "Linters", run_linters_layer, lambda policy: policy.tools_seconds, linter_tasks, needs_all=True),
    Layer("mapped_tests", "Mapped tests", run_mapped_layer, lambda policy: policy.tests_seconds, has_tests_to_choose),
    Layer("tests", "Tests", run_tests_layer, lambda policy: policy.tests_seconds),
    Layer(
        "sides",
        "Comparisons",
        run_sides_layer,
        lambda policy: policy.tests_seconds,
        lambda evidence: evidence.policy.compare_commands or rewrites_tests(evidence),
    ),
    Layer(
        "proof", "Proof", run_proof_layer, lambda policy: policy.tests_seconds, lambda evidence: evidence.policy.proof
    ),
)
