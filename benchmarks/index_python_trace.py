"""A pytest plugin that records what each call really called. It runs in the measured package's own environment."""

import itertools
import json
import os
import sys
import threading

ROOT = os.getcwd() + os.sep  # noqa: PTH109
calls = set()


def profile(frame, event, argument):
    if event == "c_call":
        if frame.f_code.co_filename.startswith(ROOT):
            calls.add((frame.f_code, frame.f_code.co_filename, frame.f_lasti, argument.__name__, "", ""))
    elif event == "call" and (caller := frame.f_back) and caller.f_code.co_filename.startswith(ROOT):
        code = frame.f_code
        name, file, qualified = code.co_name, code.co_filename, code.co_qualname
        site = (caller.f_code, caller.f_code.co_filename, caller.f_lasti)
        calls.add((*site, name, file, qualified))
        if name in ("__init__", "__new__") and code.co_argcount:
            first = frame.f_locals.get(code.co_varnames[0])
            made = first if name == "__new__" else type(first)
            if issubclass(type(made), type):
                file = getattr(sys.modules.get(made.__module__), "__file__", None) or ""
                calls.add((*site, made.__name__, file, made.__qualname__))


def pytest_sessionstart():
    threading.setprofile(profile)
    sys.setprofile(profile)


def pytest_runtest_setup():
    # A test that reaches the recursion limit switches profiling off.
    sys.setprofile(profile)


def pytest_sessionfinish():
    sys.setprofile(None)
    rows = []
    for code, caller, instruction, name, file, qualified in list(calls):
        _, end_line, _, end_byte = next(itertools.islice(code.co_positions(), instruction // 2, None))
        callee = file.removeprefix(ROOT) if file.startswith(ROOT) else ""
        rows.append([caller.removeprefix(ROOT), end_line, end_byte, name, callee, qualified.replace(".<locals>", "")])
    with open(os.environ["TRACE_OUTPUT"], "w") as output:  # noqa: PTH123
        json.dump(rows, output)
