from dataclasses import dataclass

from review.policy.setting import setting


@dataclass(frozen=True)
class ProofPolicy:
    """Proof"""

    proof: bool = setting(True, "Proof", "Check that each capability's tests need the change, and notice its faults.")
    mutants: int = setting(7, "Mutants", "The most that are tried for one capability. Each is one run of its tests.")
    mutation_seconds: int = setting(60, "Mutation (s)", "No further mutant is started after this long.", least=0)
    coverage_seconds: int = setting(
        10, "Coverage (s)", "How many seconds' worth of other tests are run again to find changed lines that none runs."
    )
