"""The two layers of tests: those that are mapped to the change, and then those of everything that it impacts."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from patchdiff.wording import counted
from review.checks.finding import Gap
from review.policy.verification import SuiteSetting
from review.verify.attribution import incomplete
from review.verify.choice import choose_rest, choose_suites, is_small, known_in
from review.verify.comparing import Compared, Pair, called, compare
from review.verify.evidence import Evidence
from review.verify.jobs import queue_recording
from review.verify.models import Status
from review.verify.results import Results
from review.verify.sandbox.workspace import CannotRun
from review.verify.selection.known import Known, recordings, unit_of
from review.verify.selection.mapped import mapped_tests
from review.verify.selection.picks import Picks, Reason, waves
from review.verify.suite import NO_SUITE, prepare_suite, suites_of
from review.wording import some

# A longer group is listed by its files.
MAX_LISTED = 500
IN_OWN_ORDER = "The whole suite runs: some of its tests pass only in its own order"


def has_tests_to_choose(evidence: Evidence) -> bool:
    known = (known_in(evidence, setting) for setting in choose_suites(evidence))
    return any(one and not is_small(evidence.policy, one) for one in known)


def run_mapped_layer(evidence: Evidence) -> str:
    ran = _in_each_suite(evidence, _run_mapped)
    return f"{counted(ran, 'test')} ran" if ran else "No test is mapped to the change"


def run_tests_layer(evidence: Evidence) -> str:
    earlier, ran = evidence.tests.ran, _in_each_suite(evidence, _run_rest)
    chosen = choose_suites(evidence)
    for setting in suites_of(evidence.policy):
        if setting not in chosen:
            evidence.not_verified.append(Gap(called(setting.name), "not run: the change touches none of its paths"))
    if not any(progress.is_spared for progress in evidence.suites.values()):
        _note_if_none_ran(evidence)
    return f"{counted(ran, 'more test' if earlier else 'test')} ran"


def run_asked_tests(evidence: Evidence, tests: Sequence[str]) -> str:
    ran = _in_each_suite(evidence, lambda evidence, pair: compare(evidence, pair, [[], [], list(tests)]))
    _note_if_none_ran(evidence)
    return f"{counted(ran, 'test')} ran"


def _note_if_none_ran(evidence: Evidence) -> None:
    if not evidence.tests.ran and evidence.status() == Status.PASSED:
        why = "Every test was skipped." if evidence.tests.skipped else "There are no tests to run."
        incomplete(evidence, "the change's behaviour", why, "Add a test, or accept the change without one.")


def _in_each_suite(evidence: Evidence, run: Callable[[Evidence, Pair], object]) -> int:
    """Returns how many tests ran for the first time."""
    settings, ran = choose_suites(evidence), evidence.tests.ran
    if not settings:
        raise CannotRun(*NO_SUITE)
    for setting in settings:
        if evidence.suites[setting.name].is_broken:
            evidence.is_held_up = True
            continue
        try:
            if pair := suite_on_each_side(evidence, setting):
                run(evidence, pair)
                _keep_coverage_current(evidence, setting)
        except CannotRun as obstacle:
            # One suite's missing toolchain must not hide what the others find.
            incomplete(evidence, called(setting.name), obstacle.message, obstacle.next_action)
            evidence.suites[setting.name].is_broken = True
    return evidence.tests.ran - ran


def suite_on_each_side(evidence: Evidence, setting: SuiteSetting) -> Pair | None:
    """None while the change's dependencies are not installed."""
    if setting.name in evidence.installed and evidence.installed[setting.name] is None:
        evidence.is_held_up = True
        return None
    on_base = prepare_suite(setting, evidence.toolchain(setting.python), evidence.base)
    installed = evidence.installed.get(setting.name)
    return Pair(on_base, prepare_suite(setting, installed, evidence.snapshot) if installed else on_base)


def _keep_coverage_current(evidence: Evidence, setting: SuiteSetting) -> None:
    known = known_in(evidence, setting)
    if known and (recordings(evidence.repository, setting.name).exists() or not is_small(evidence.policy, known)):
        queue_recording(evidence.repository, setting.name, evidence.base)


def _run_mapped(evidence: Evidence, pair: Pair) -> None:
    known = known_in(evidence, pair.on_base.setting)
    if known and not is_small(evidence.policy, known):
        evidence.say("Choosing tests")
        _run_picks(evidence, pair, known, mapped_tests(evidence, known))


def _run_picks(evidence: Evidence, pair: Pair, known: Known, picks: Picks) -> None:
    if picks:
        progress = evidence.suites[pair.name]
        compared = compare(evidence, pair, waves(known, picks), partial(_is_green, known))
        progress.asked.update(picks)
        progress.out_of_order += compared.out_of_order
        _note_reasons(evidence, pair, compared, picks, "It ran along with the chosen tests")
        if compared.out_of_order and evidence.status() == Status.FAILED:
            why = "they fail on the base too, without the rest of the suite"
            evidence.not_verified.append(Gap(some(compared.out_of_order), why))


def _is_green(known: Known, test: str, path: str) -> bool:
    unit = known.inventory.units.get(unit_of(known.runner, test, path))
    return unit is not None and not unit.is_red


def _run_rest(evidence: Evidence, pair: Pair) -> None:
    progress, known = evidence.suites[pair.name], known_in(evidence, pair.on_base.setting)
    why = IN_OWN_ORDER
    if not progress.out_of_order:
        picks, why = choose_rest(evidence, known, pair.on_base)
        if known and picks is not None:
            _run_picks(evidence, pair, known, picks)
            if not progress.out_of_order or evidence.status() == Status.FAILED:
                _note_left_out(evidence, known)
                return
            why = IN_OWN_ORDER
    compared = compare(evidence, pair, None)
    # A small suite had no layer of mapped tests, but which of its tests concern the change is still worth showing.
    known = known_in(evidence, pair.on_base.setting)
    reasons = mapped_tests(evidence, known) if known and is_small(evidence.policy, known) else Picks()
    _note_reasons(evidence, pair, compared, reasons, why)


def _note_left_out(evidence: Evidence, known: Known) -> None:
    progress, units = evidence.suites[known.setting.name], known.inventory.units
    left_out = sum(unit.tests for name, unit in units.items() if progress.asked.isdisjoint([name, unit.path]))
    if left_out:
        progress.is_spared = True
        what = f"{left_out:,} of {called(known.setting.name)}"
        evidence.not_verified.append(Gap(what, "not run: no coverage, import or package links them to the change"))


def _note_reasons(
    evidence: Evidence, pair: Pair, compared: Compared, reasons: Mapping[str, Reason], otherwise: str
) -> None:
    groups: dict[str, Results] = {why: {} for _, why in sorted(reasons.values())}
    for test, result in compared.first_run.items():
        own = [reasons.get(unit_of(pair.on_change.runner.name, test, result.path)), reasons.get(result.path)]
        groups.setdefault(min(filter(None, own), default=Reason(0, otherwise)).why, {})[test] = result
    for why, results in groups.items():
        if results:
            listed = results if len(results) <= MAX_LISTED else {one.path or test: one for test, one in results.items()}
            group = {"layer": evidence.layer, "suite": pair.name, "why": why}
            evidence.selection.append(group | {"count": len(results), "tests": list(listed)})
    evidence.show(selection=evidence.selection)
