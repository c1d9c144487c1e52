"""The layers of a verification, cheapest first."""

from collections.abc import Callable
from typing import NamedTuple

from review.policy import Policy
from review.verify.checks import run_checks
from review.verify.evidence import Evidence
from review.verify.testing import run_tests_layer


class Layer(NamedTuple):
    name: str
    title: str
    # Adds to the evidence, and returns a few words on what it did. A `Refusal` makes the layer incomplete.
    run: Callable[[Evidence], str]
    seconds: Callable[[Policy], int]
    applies: Callable[[Evidence], object] = lambda evidence: True
    # Whether it runs the repository's code, and so waits for one of the worker's slots.
    sandboxed: bool = True


LAYERS = (
    Layer("checks", "Checks", run_checks, lambda policy: policy.checks_seconds, sandboxed=False),
    Layer("tests", "Tests", run_tests_layer, lambda policy: policy.tests_seconds),
)
