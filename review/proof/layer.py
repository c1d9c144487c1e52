"""The last layer of a verification: whether each capability's tests show anything."""

from collections.abc import Mapping, Sequence

from patchdiff.ledger.snapshots import entry_at
from patchdiff.syntax.grammars import language_of
from review.checks.finding import Found, Gap
from review.checks.plan import Plan
from review.plans.assessment import plan_and_hunks
from review.plans.hunks import Hunk
from review.proof.before import run_before, take_from_base
from review.proof.bench import Bench, benches_of, ecosystem_of
from review.proof.claims import declared_tests, hunks_for, named, test_files_among, written_tests
from review.proof.code import Source, lines_run, sources_of, statements_in
from review.proof.coverage import FIRST_SECONDS, measure, note_uncovered, trace_old_tests, trace_the_rest
from review.proof.judging import Whole, dangling_among, judge
from review.proof.mutation import run_mutants
from review.proof.record import FLAKY, KILLED, CapabilityProof, Proof, Witness
from review.proof.stored import store_proof
from review.verify.evidence import Evidence
from review.verify.queries import latest_verification
from review.verify.results import PASSED, SKIPPED
from review.wording import some


def run_proof_layer(evidence: Evidence) -> str:
    assert evidence.revision
    verification = latest_verification(evidence.revision)
    proof = _prove(evidence, *plan_and_hunks(evidence.revision))
    if not evidence.clock.cancelled.is_set():
        store_proof(verification, proof)
    return f"{proof.proven} of {len(proof.capabilities)} proven"


def _prove(evidence: Evidence, plan: Plan, hunks: list[Hunk]) -> Proof:
    benches = benches_of(evidence)
    with_tests = {result.path for bench in benches for result in bench.results.values()}
    test_files = test_files_among(evidence.touched, with_tests)
    code = [hunk for hunk in hunks if hunk.path not in test_files]
    sources = sources_of(evidence.snapshot, code) if benches else {}
    proofs = [CapabilityProof(one, hunks_for(plan, one.id, code)) for one in plan.capabilities]
    for bench in benches:
        _find_tests(bench, plan, proofs, [hunk for hunk in hunks if hunk.path in test_files], sources)
    trace_the_rest(evidence, benches, sources)
    for proof in proofs:
        _complete(benches, plan, proof, hunks_for(plan, "", code), sources)
    compared = [proof for proof in proofs if proof.capability.kind != "removal"]
    passing = [test for proof in compared for test in proof.passing]
    run_before(evidence, benches, passing, test_files)
    take_from_base(benches, passing)
    run_mutants(
        evidence, benches, [one for one in compared if one.capability.kind == "feature" and one.passing], sources
    )
    noticed = {(mutant.path, mutant.line) for proof in proofs for mutant in proof.mutants if mutant.outcome == KILLED}
    coverage = measure(evidence, benches, sources, noticed)
    note_uncovered(evidence, coverage, code)
    for proof in proofs:
        judge(proof, _whole(evidence, benches))
        _report(evidence, plan, proof)
    return Proof(proofs, coverage)


def _find_tests(
    bench: Bench, plan: Plan, proofs: list[CapabilityProof], test_hunks: list[Hunk], sources: Mapping[str, Source]
) -> None:
    """Give each capability its tests in one suite, and record their lines."""
    evidence = bench.evidence
    declared = named({name for one in plan.capabilities for name in declared_tests(plan, one)}, bench.results)
    written = written_tests(plan, test_hunks, bench.results, evidence.tests.added)
    bench.written = {test for tests in written.values() for test in tests}
    undeclared = [one.id for one in plan.capabilities if not declared_tests(plan, one)]
    own = {test for tests in declared.values() for test in tests}
    own |= {test for owner in [*undeclared, ""] for test in written[owner] if undeclared}
    # A declared test need not be among those that were selected.
    asked = [_order_for(bench, name) for name, tests in declared.items() if not tests]
    if sources:
        asked = [test for test, result in bench.results.items() if test in own and result.outcome == PASSED] + asked
    if asked := [name for name in asked if name]:
        # Only Python's lines are recorded test by test, so that others can come along without being mistaken.
        bench.trace(list(dict.fromkeys(asked + (bench.nearest(FIRST_SECONDS) if bench.ecosystem == "python" else []))))
    features = statements_in(sources, [h for one in proofs if one.capability.kind == "feature" for h in one.hunks])
    for proof in proofs:
        if names := declared_tests(plan, proof.capability):
            tests = [test for found in named(names, bench.results).values() for test in found]
        else:
            strays = [test for test in written[""] if _reaches(bench, test, statements_in(sources, proof.hunks))]
            if proof.capability.kind == "refactor":
                # A feature's test is meant to fail on the base, whatever else it runs.
                strays = [test for test in strays if not _reaches(bench, test, features)]
            tests = written[proof.capability.id] + strays
        proof.tests += [_witness(bench, test) for test in dict.fromkeys(tests)]


def _order_for(bench: Bench, name: str) -> str:
    """What to ask a suite for, to find a declared test in it; "" if it cannot be there."""
    path = name.strip().removeprefix("./").partition("::")[0]
    if not ecosystem_of(path):
        return name
    is_there = entry_at(bench.evidence.snapshot, path) and bench.ecosystem in (ecosystem_of(path), None)
    return path if is_there else ""


def _reaches(bench: Bench, test: str, statements: Mapping[str, list[range]]) -> bool:
    for path, spans in statements.items():
        ran = bench.lines_run(path, [test], on_import=False)
        if ran and any(not ran.isdisjoint(span) for span in spans):
            return True
    return False


def _witness(bench: Bench, test: str) -> Witness:
    result, runs = bench.results[test], bench.evidence.runs
    first = next((run["id"] for run in runs if run["suite"] == bench.name and run["side"] == "change"), None)
    outcome = FLAKY if test in bench.evidence.tests.flaky else result.outcome
    return Witness(test, bench.name, result.path, outcome, after_run=bench.traced.get(test, first))


def _complete(
    benches: Sequence[Bench], plan: Plan, proof: CapabilityProof, unclaimed: list[Hunk], sources: Mapping[str, Source]
) -> None:
    """Fill in from coverage what the plan leaves open, and count the statements that its tests run."""
    names = declared_tests(plan, proof.capability)
    found = {name for bench in benches for name, tests in named(names, bench.results).items() if tests}
    proof.missing = [name for name in names if name not in found] if benches else []
    by_name = {bench.name: bench for bench in benches}
    if not proof.hunks:
        proof.hunks = [
            hunk
            for hunk in unclaimed
            if any(_reaches(by_name[test.suite], test.id, statements_in(sources, [hunk])) for test in proof.passing)
        ]
    statements, is_refactor = statements_in(sources, proof.hunks), proof.capability.kind == "refactor"
    if is_refactor and not names:
        if not proof.tests:
            trace_old_tests(benches, statements)
        for bench in benches:
            # Another capability's new test may run these lines too, and is meant to fail on the base.
            known = {test.id for test in proof.tests if test.suite == bench.name} | bench.written
            old = (test for test in bench.traced if test in bench.steady and test not in known)
            proof.tests += [_witness(bench, test) for test in old if _reaches(bench, test, statements)]
    tests: dict[str, list[str]] = {}
    for test in proof.passing:
        tests.setdefault(test.suite, []).append(test.id)
    is_seen = is_refactor or not any(by_name[suite].starts_processes(ids) for suite, ids in tests.items())
    for path, spans in statements.items() if tests and is_seen else ():
        if (ran := lines_run(benches, path, tests)) is not None:
            proof.statements += len(spans)
            proof.covered += sum(not ran.isdisjoint(span) for span in spans)
    unread = {
        hunk.path for hunk in proof.hunks if hunk.new_count and language_of(hunk.path) and not ecosystem_of(hunk.path)
    }
    unread |= {path for path, spans in statements.items() if spans and lines_run(benches, path, tests) is None}
    proof.unmeasured = sorted(unread) if tests else []


def _whole(evidence: Evidence, benches: Sequence[Bench]) -> Whole:
    tests, obstacle = evidence.tests, ""
    if not benches:
        obstacle = "The test command names no tests." if tests.ran else "No test ran."
    elif not (tests.ran or any(bench.steady for bench in benches)):
        obstacle = "No test is linked to the change."
    return Whole(
        tests.ran, tests.regressions, tests.fixed, dangling_among(one.code for one in evidence.findings), obstacle
    )


def _report(evidence: Evidence, plan: Plan, proof: CapabilityProof) -> None:
    name = proof.capability.id
    for test in proof.missing:
        message, advice = f"{name} declares {test}, but no such test is found.", "Write it, or correct the plan."
        evidence.findings.append(Found("declared_test_missing", "note", message, advice, subject=f"{name} {test}"))
    if skipped := [test.id for test in proof.tests if test.after == SKIPPED]:
        evidence.not_verified.append(Gap(f"{name}, by {some(skipped)}", "skipped, so no evidence for it"))
    is_told = any(found.severity == "block" for found in evidence.findings)
    if proof.status == "failing" and not (plan.derived or is_told):
        message, advice = f"{name} does not hold. {proof.reason}", "Mend the change, or correct the plan."
        evidence.findings.append(Found("capability_failing", "confirm", message, advice, subject=name))
