"""The pytest plugin that carries out an order. It has no assertions: PYTEST_DONT_REWRITE."""

import gc
import os
import re

import pytest
from patchdiff_record import ORDER, RANKS, Lines, describe, own_path, rank_of, shown, write

OUR_OPTIONS = re.compile(r"-p patchdiff_pytest .*?--maxfail=\d ?")
# The project's interpreter need not be CPython.
CAN_FREEZE = hasattr(gc, "freeze")
if CAN_FREEZE:
    # pytest ends by looking through all objects for garbage, several times. So far they are all its own.
    gc.freeze()
# Made on import, which comes before that of conftest.py.
LINES = Lines()
FILES = {test.partition("::")[0] for test in RANKS}
FOLDERS = {file[:end] for file in FILES for end, character in enumerate(file) if character == "/"}


def pytest_configure(config):
    config.pluginmanager.register(Recorder(config), "patchdiff-recorder")
    pytest_cov = config.pluginmanager.get_plugin("_cov")
    if pytest_cov and ORDER["tests"] is not None:
        # A part of the suite cannot reach the coverage that is asked of the whole.
        pytest_cov.options.cov_fail_under = 0


def is_left_out(file):
    path = own_path(str(file))
    if ORDER["tests"] is None or path.startswith("/") or path in FOLDERS or path.endswith("/__init__.py"):
        return None
    return None if path in FILES or rank_of(path, "") is not None else True


class Recorder:
    def __init__(self, config):
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        # Under xdist, results are written by the process that gathers them.
        self.is_worker = hasattr(config, "workerinput")
        self.compared = {}

    def name(self, node):
        file, separator, rest = node.partition("::")
        file = os.path.normpath(f"{self.root}/{file}")
        return own_path(file) + separator + rest, file

    if int(pytest.__version__.partition(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path):
            return is_left_out(collection_path)
    else:

        def pytest_ignore_collect(self, path):
            return is_left_out(path)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items):
        yield
        if ORDER["tests"] is not None:
            ranks = {item: rank_of(*self.name(item.nodeid)) for item in items}
            items[:] = sorted((item for item in items if ranks[item] is not None), key=ranks.get)

    def pytest_collection_finish(self):
        # Looking through the project's modules too would be a third of a short run.
        if ORDER["tests"] is not None and CAN_FREEZE:
            gc.collect()
            gc.freeze()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item):
        self.compared = {}
        # No sooner, since xdist's workers need it; a pytest that a test starts may not find this plugin.
        os.environ["PYTEST_ADDOPTS"] = OUR_OPTIONS.sub("", os.environ.get("PYTEST_ADDOPTS", ""))
        LINES.switch(self.name(item.nodeid)[0])
        yield
        LINES.switch("")

    def pytest_assertrepr_compare(self, op, left, right):
        if op in ("in", "not in"):
            op, left, right = "with" if op == "in" else "without", right, left
        self.compared = {"actual": shown(left), "expected": ("" if op == "==" else f"{op} ") + shown(right)}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call):
        report = (yield).get_result()
        if report.failed and call.excinfo:
            compared = self.compared if call.excinfo.errisinstance(AssertionError) else {}
            report.patchdiff = {**compared, **describe(call.excinfo.value, call.excinfo.tb)}

    def pytest_exception_interact(self, call, report):
        if report.when == "collect":
            error = call.excinfo.value
            error = error.__cause__ or error
            report.patchdiff = describe(error, error.__traceback__)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.record(report, "uncollected" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report):
        if report.failed or report.skipped:
            # A subtest that is skipped does not make its test a skipped one.
            if report.failed or not hasattr(report, "context"):
                self.record(report, report.outcome)
        elif report.when == "call" and report.passed:
            self.record(report, "passed")

    def record(self, report, outcome):
        if self.is_worker:
            return
        test, file = self.name(report.nodeid)
        found = {"test": test, "file": file, "outcome": outcome, "seconds": getattr(report, "duration", 0)}
        if outcome == "skipped":
            is_plain = isinstance(report.longrepr, (tuple, list))
            found["message"] = (
                report.longrepr[2] if is_plain else f"Expected to fail. {getattr(report, 'wasxfail', '')}"
            )
        elif outcome != "passed":
            found.update(getattr(report, "patchdiff", None) or {"message": report.longreprtext[-2000:]})
            if hasattr(report.longrepr, "errorstring"):
                found["message"] = report.longrepr.errorstring.partition("\n")[0]
        write("results", found)

    def pytest_sessionfinish(self, session, exitstatus):
        LINES.switch("")
        if not self.is_worker:
            is_cut = exitstatus in (2, 3, 4) and not (ORDER["stop_early"] and session.testsfailed)
            write("results", {"ended": True, "problem": "pytest stopped before its last test." if is_cut else ""})
