"""Running each capability's tests against a few mutants of its changed lines."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from patchdiff.canonical import sha256_of, storable
from patchdiff.credentials import redacted
from patchdiff.ledger.blobs import store_blobs
from patchdiff.ledger.snapshots import derive, entry_at
from patchdiff.wording import counted
from review.checks.finding import Found, Gap
from review.proof.bench import Bench, ecosystem_of
from review.proof.code import Source, lines_by_path, lines_run
from review.proof.mutants import Mutant, mutants_of, mutated, spread
from review.proof.record import INVALID, KILLED, SURVIVED, TIMED_OUT, UNREACHED, Attempt, CapabilityProof
from review.verify.attribution import capped
from review.verify.evidence import Evidence
from review.verify.results import FAILED, PASSED, UNCOLLECTED, Order, Result
from review.verify.suite import Tested, run_tests

MUTANT_SURVIVED = "mutant_survived"
# A mutant hangs once it takes this much longer than the sound code did.
SLOWER_BY, SPARE_SECONDS = 3, 2
# Tests that take less together are all run. A cache can hide from coverage that a test depends on a line.
CHEAP_SECONDS = 1.0
MAX_QUOTED = 200
# What a compiler would have said.
ILL_FORMED = re.compile(
    r"NameError|UnboundLocalError|SyntaxError|ReferenceError|TypeError: (unsupported operand|bad operand|can only conc)"
)


def run_mutants(
    evidence: Evidence, benches: Sequence[Bench], proofs: Sequence[CapabilityProof], sources: Mapping[str, Source]
) -> None:
    """The capabilities take turns, so that the budget is shared."""
    deadline = min(time.monotonic() + evidence.policy.mutation_seconds, evidence.clock.deadline)
    for _ in zip_longest(*(_trials(evidence, benches, proof, sources, deadline) for proof in proofs)):
        pass
    findings = [_survivor(proof, mutant) for proof in proofs for mutant in proof.mutants if mutant.is_alive]
    evidence.findings += capped(findings)
    for proof in proofs:
        if proof.untried:
            what = f"{proof.untried} of {proof.capability.id}'s {proof.untried + len(proof.mutants)} mutants"
            evidence.not_verified.append(Gap(what, proof.untried_why))


def _trials(
    evidence: Evidence, benches: Sequence[Bench], proof: CapabilityProof, sources: Mapping[str, Source], deadline: float
) -> Iterator[None]:
    """Pauses after each mutant."""
    changed = {path: lines for path, lines in lines_by_path(proof.hunks).items() if path in sources}
    mutants = spread(one for path, lines in changed.items() for one in _mutants(path, sources[path], lines))
    passing = {(test.suite, test.id) for test in proof.passing}
    tests = {
        bench.name: [t for t in bench.traced if (bench.name, t) in passing and t in bench.steady] for bench in benches
    }
    able = [bench for bench in benches if tests[bench.name]]
    is_seen = not any(bench.starts_processes(tests[bench.name]) for bench in able)
    most, why = evidence.policy.mutants, ""
    for mutant in mutants:
        if proof.tried >= most or len(proof.mutants) >= 2 * most:
            why = f"Policy tries {most} for a capability, spread over its lines."
            break
        if time.monotonic() >= deadline or evidence.clock.cancelled.is_set():
            why = f"The {evidence.policy.mutation_seconds} s for mutation ran out."
            break
        source = sources[mutant.path]
        bench = next((one for one in able if one.ecosystem in (ecosystem_of(mutant.path), None)), None)
        if bench is None:
            why = "It has no test for such a file that passes apart from the rest of its suite."
            continue
        span = min((span for span in source.statements if mutant.line in span), key=len, default=None)
        ran = lines_run([bench], mutant.path, tests) if is_seen and span else None
        if span and ran is not None and ran.isdisjoint(span):
            proof.mutants.append(_attempt(source, mutant, UNREACHED))
            continue
        evidence.say(f"Trying mutant {len(proof.mutants) + 1} of {proof.capability.id}")
        tested = _run(bench, source, mutant, _likely_killers(bench, tests[bench.name], mutant.path, span))
        if time.monotonic() < evidence.clock.deadline:
            proof.mutants.append(_attempt(source, mutant, *_fate(mutant, tested), tested.run.pk))
        yield
    proof.untried = len(mutants) - len(proof.mutants)
    proof.is_cut_short = bool(proof.untried) and proof.tried < most
    proof.untried_why = (why or "The layer's time ran out.") if proof.untried else ""


def _mutants(path: str, source: Source, lines: set[int]) -> list[Mutant]:
    """None touches a line with a credential, since a mutant's text is shown."""
    text = source.content.decode(errors="replace")
    pairs = enumerate(zip(text.split("\n"), redacted(text).split("\n"), strict=True), 1)
    secret = {number for number, (plain, masked) in pairs if plain != masked}
    return [
        one
        for one in mutants_of(path, source.content, lines)
        if secret.isdisjoint(range(one.line, one.line + source.content.count(b"\n", one.start, one.end) + 1))
    ]


def _likely_killers(bench: Bench, tests: list[str], path: str, span: range | None) -> list[str]:
    if span is None or bench.seconds_of(tests) <= CHEAP_SECONDS:
        return tests
    return [test for test in tests if not bench.lines_run(path, [test]).isdisjoint(span)] or tests


def _run(bench: Bench, source: Source, mutant: Mutant, tests: list[str]) -> Tested:
    content, sound = mutated(source.content, mutant), bench.evidence.snapshot
    [blob] = store_blobs([content], transient={sha256_of(content)})
    entry = entry_at(sound, mutant.path)
    snapshot = derive(sound, {mutant.path: entry and entry._replace(blob=blob)})
    order = Order(tests, stop_early=True, seconds=_patience(bench.start_up + bench.seconds_of(tests)))
    tested = run_tests(bench.suite, snapshot, order)
    if tested.run.exit_code is None:
        # The machine may have become busy since the sound code was timed.
        now = run_tests(bench.suite, sound, replace(order, seconds=None)).run.seconds
        if 2 * now > tested.run.seconds:
            return run_tests(bench.suite, snapshot, replace(order, seconds=_patience(now)))
    return tested


def _patience(sound_seconds: float) -> float:
    return SPARE_SECONDS + SLOWER_BY * sound_seconds


def _fate(mutant: Mutant, tested: Tested) -> tuple[str, str]:
    """With the test that killed it."""
    if tested.run.exit_code is None:
        return TIMED_OUT, ""
    results = tested.results or {}
    failed = {test: result for test, result in results.items() if result.outcome == FAILED}
    if killer := next((test for test, result in failed.items() if not _is_ill_formed(mutant, result)), None):
        return KILLED, killer
    outcomes = {result.outcome for result in results.values()}
    return (SURVIVED if PASSED in outcomes and not (failed or UNCOLLECTED in outcomes) else INVALID), ""


def _is_ill_formed(mutant: Mutant, result: Result) -> bool:
    """A test may import the code itself, and then fails where another would not be collected."""
    own = [frame for frame in result.frames if frame.path == mutant.path]
    is_raised_there = bool(own) and own[-1] == result.frames[-1]
    return any(frame.function == "<module>" for frame in own) or (
        is_raised_there and bool(ILL_FORMED.match(result.message))
    )


def _attempt(source: Source, mutant: Mutant, outcome: str, killed_by: str = "", run: int | None = None) -> Attempt:
    start = max(source.content.rfind(b"\n", 0, mutant.start) + 1, mutant.start - MAX_QUOTED // 2)
    rest = source.content[mutant.end : mutant.end + MAX_QUOTED].partition(b"\n")[0]
    sides = (source.content[mutant.start : mutant.end], mutant.replacement)
    texts = (b" ".join((source.content[start : mutant.start] + side + rest).split()) for side in sides)
    original, changed = (storable(text.decode(errors="replace")[:MAX_QUOTED]) for text in texts)
    return Attempt(mutant.path, mutant.line, mutant.kind, original, changed, outcome, killed_by, run)


def _survivor(proof: CapabilityProof, mutant: Attempt) -> Found:
    tests = f"{proof.capability.id}'s {counted(len(proof.passing), 'test')}"
    said = f"None of {tests} runs this line" if len(proof.passing) > 1 else f"{tests} does not run this line"
    headline = said if mutant.outcome == UNREACHED else f"{tests} would not notice if this line were wrong"
    message = f"{headline}.\n- {mutant.original}\n+ {mutant.mutated}"
    advice = "Assert something that tells the two apart, unless they behave the same."
    details = {"capability": proof.capability.id, "original": mutant.original, "mutated": mutant.mutated}
    return Found(MUTANT_SURVIVED, "note", message, advice, mutant.path, mutant.line, details=details)
