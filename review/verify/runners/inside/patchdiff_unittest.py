"""Starts a script or module as Python would, with unittest's runner, which Django uses too, carrying out an order."""

import os
import re
import runpy
import sys
import time
import unittest

from patchdiff_record import ORDER, RANKS, Lines, describe, rank_of, write

STAND_IN = re.compile(r"unittest\.loader\.\w+\.(.*)|\w+ \((.*)\)")
clock = time.perf_counter


def name_of(test):
    """The test's id and file. What stands in for a module or class that could not be set up gets that one's."""
    test = getattr(test, "test_case", test)
    stand_in = STAND_IN.fullmatch(test.id())
    if not stand_in:
        return test.id(), getattr(sys.modules.get(type(test).__module__), "__file__", None) or "", False
    name = stand_in[1] or stand_in[2]
    modules = (name, name.rpartition(".")[0])
    files = (f"{folder}/{module.replace('.', '/')}.py" for module in modules for folder in sys.path)
    return name, next(filter(os.path.isfile, files), ""), True


def flattened(suite):
    for test in suite:
        yield from flattened(test) if isinstance(test, unittest.TestSuite) else [test]


def chosen(suite):
    django = sys.modules.get("django.test")
    ranked = []
    for test in flattened(suite):
        name, file, is_stand_in = name_of(test)
        rank = rank_of(name, file)
        if rank is None and is_stand_in and any(asked.startswith(f"{name}.") for asked in RANKS):
            rank = 0
        if rank is not None:
            # These empty the database, so Django runs them after the tests that need its initial data.
            flushes = django and isinstance(test, django.TransactionTestCase) and not isinstance(test, django.TestCase)
            ranked.append((bool(flushes), rank, test))
    return unittest.TestSuite(test for *_, test in sorted(ranked, key=lambda entry: entry[:2]))


def recording(base, lines):
    class Recording(base):
        began = 0

        def record(self, test, outcome, error=None, message=""):
            name, file, is_stand_in = name_of(test)
            outcome = "uncollected" if is_stand_in and outcome == "failed" else outcome
            seconds = 0 if is_stand_in else clock() - self.began
            found = {"test": name, "file": file, "outcome": outcome, "message": message, "seconds": seconds}
            write("results", {**found, **(describe(error[1], error[2]) if error else {})})

        def startTest(self, test):
            self.began = clock()
            lines.switch(test.id())
            super().startTest(test)

        def stopTest(self, test):
            super().stopTest(test)
            lines.switch("")

        def addSuccess(self, test):
            self.record(test, "passed")
            super().addSuccess(test)

        def addFailure(self, test, err):
            self.record(test, "failed", err)
            super().addFailure(test, err)

        def addError(self, test, err):
            self.record(test, "failed", err)
            super().addError(test, err)

        def addSubTest(self, test, subtest, err):
            self.record(test, "failed" if err else "passed", err)
            super().addSubTest(test, subtest, err)

        def addSkip(self, test, reason):
            self.record(test, "skipped", message=str(reason))
            super().addSkip(test, reason)

        def addExpectedFailure(self, test, err):
            self.record(test, "skipped", message="Expected to fail.")
            super().addExpectedFailure(test, err)

        def addUnexpectedSuccess(self, test):
            self.record(test, "failed", message="It was expected to fail, and passed.")
            super().addUnexpectedSuccess(test)

    return Recording


def take_over(lines):
    run = unittest.TextTestRunner.run

    def run_order(runner, suite):
        # A runner that a test makes is left alone.
        unittest.TextTestRunner.run = run
        runner.resultclass, runner.failfast = recording(runner.resultclass, lines), ORDER["stop_early"]
        result = run(runner, suite if ORDER["tests"] is None else chosen(suite))
        lines.switch("")
        write("results", {"ended": True})
        unittest.TextTestRunner.run = run_order
        return result

    unittest.TextTestRunner.run = run_order


if __name__ == "__main__":
    take_over(Lines())
    if sys.argv[1] == "-m":
        sys.argv, sys.path[0] = sys.argv[2:], os.getcwd()
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        script = os.path.abspath(sys.argv[1])
        sys.argv, sys.path[0] = sys.argv[1:], os.path.dirname(script)
        runpy.run_path(script, run_name="__main__")
