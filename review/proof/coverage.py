"""Coverage of the changed lines by any test, and a note wherever there is none."""

from collections.abc import Mapping, Sequence

from patchdiff.wording import counted
from review.checks.finding import Found, Gap
from review.plans.hunks import Hunk
from review.proof.bench import Bench, ecosystem_of
from review.proof.code import Source, lines_run
from review.proof.record import FileCoverage
from review.verify.attribution import capped
from review.verify.evidence import Evidence
from review.wording import some

ZERO_COVERAGE = "zero_coverage"
# Most changed lines are run by the nearest few tests, which spares a run of the rest.
FIRST_SECONDS = 0.5


def _unrun(benches: Sequence[Bench], path: str, source: Source) -> list[range]:
    ran = lines_run(benches, path) or set()
    return [span for span in source.statements if ran.isdisjoint(span)]


def trace_the_rest(evidence: Evidence, benches: Sequence[Bench], sources: Mapping[str, Source]) -> None:
    """Run further tests while a changed statement is not known to run."""
    for bench in benches:
        own = {path: source for path, source in sources.items() if ecosystem_of(path) == bench.ecosystem}
        for seconds in [*([] if bench.traced else [FIRST_SECONDS]), evidence.policy.coverage_seconds]:
            is_open = any(_unrun(benches, path, source) for path, source in own.items())
            if is_open and (tests := bench.nearest(seconds)):
                bench.trace(tests)


def trace_old_tests(benches: Sequence[Bench], statements: Mapping[str, list[range]]) -> None:
    """For a refactor's statements, which only the tests that the change leaves alone can vouch for."""
    for bench in benches:
        for seconds in (FIRST_SECONDS, bench.evidence.policy.coverage_seconds):
            old = bench.steady - bench.written
            ran = {path: bench.lines_run(path, old) for path in statements if ecosystem_of(path) == bench.ecosystem}
            is_open = any(lines.isdisjoint(span) for path, lines in ran.items() for span in statements[path])
            if is_open and (tests := bench.nearest(seconds)):
                bench.trace(tests)


def measure(
    evidence: Evidence, benches: Sequence[Bench], sources: Mapping[str, Source], noticed: set[tuple[str, int]]
) -> dict[str, FileCoverage]:
    """`noticed` are the lines on which a mutant was killed: they ran, if only in a child process."""
    coverage: dict[str, FileCoverage] = {}
    doubts: dict[str, list[str]] = {}
    for path, source in sources.items():
        unrun = [span for span in _unrun(benches, path, source) if not any((path, line) in noticed for line in span)]
        if unrun and (doubt := _doubt(benches, path)):
            doubts.setdefault(doubt, []).append(path)
        elif source.statements:
            covered = [span for span in source.statements if span not in unrun]
            coverage[path] = FileCoverage(*([(span[0], span[-1]) for span in spans] for spans in (covered, unrun)))
    evidence.not_verified += [Gap(f"which changed lines of {some(paths)} run", why) for why, paths in doubts.items()]
    return coverage


def _doubt(benches: Sequence[Bench], path: str) -> str:
    """Why a line that was not recorded may run all the same."""
    able = [bench for bench in benches if bench.ecosystem == ecosystem_of(path)]
    if left := sum(len(bench.untraced) for bench in able):
        return f"The lines of {counted(left, 'test')} were not recorded in the time for coverage."
    ran = lines_run(benches, path)
    if ran is None:
        return "No test run records the lines of such a file."
    in_tests = any(bench.lines_run(path, on_import=False) for bench in able)
    if not in_tests and any(bench.starts_processes(bench.traced) for bench in able):
        return "The tests start other processes, whose lines are not recorded."
    return ""


def note_uncovered(evidence: Evidence, coverage: Mapping[str, FileCoverage], hunks: Sequence[Hunk]) -> None:
    """One note for each hunk, unless a check has said as much already."""
    said = {(found.path, found.line) for found in evidence.findings if found.code == ZERO_COVERAGE}
    findings = []
    for hunk in hunks:
        spans = coverage[hunk.path].uncovered if hunk.path in coverage else []
        lines = [line for first, last in spans for line in range(first, last + 1) if line in hunk.new_lines]
        if lines and not any((hunk.path, line) in said for line in hunk.new_lines):
            place = f"line {lines[0]}" if len(lines) == 1 else f"{len(lines)} changed lines from line {lines[0]} on"
            message = f"No test runs {place}" + (f", in {hunk.symbol}." if hunk.symbol else ".")
            advice = "Add a test that gets there."
            findings.append(
                Found(ZERO_COVERAGE, "note", message, advice, hunk.path, lines[0], details={"lines": lines})
            )
    evidence.findings += capped(findings)
