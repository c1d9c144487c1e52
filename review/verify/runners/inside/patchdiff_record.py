"""Choosing tests, and recording their results and lines.

The scripts in this folder run in the sandbox under the project's own interpreter, which may be as old as Python 3.7.
They need nothing installed, and so trace lines themselves: coverage.py is built for one version of Python.
"""

import json
import os
import re
import sys
import threading
import traceback

with open(os.path.join(os.path.dirname(__file__), "order.json")) as order_file:
    ORDER = json.load(order_file)
TREE = ORDER["tree"] + "/"
RANKS = {test: rank for rank, test in reversed(list(enumerate(ORDER["tests"] or ())))}
BOUNDARY = re.compile(r"::|[/.\[]")
# Tests replace these with mocks.
_open, _write, _pid, _dumps = os.open, os.write, os.getpid, json.dumps
_files = {}


def write(kind, record):
    name = f"{ORDER['out']}/{kind}-{_pid()}"
    if name not in _files:
        _files[name] = _open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
    _write(_files[name], _dumps(record).encode() + b"\n")


def own_path(file):
    return file[len(TREE) :] if file.startswith(TREE) else file


def rank_of(test, file):
    """Its place in the order; None if it was not asked for."""
    names = [test, own_path(file), *(test[: boundary.start()] for boundary in BOUNDARY.finditer(test))]
    return min((RANKS[name] for name in names if name in RANKS), default=None)


def shown(value):
    try:
        return repr(value)[:1000]
    except Exception:
        return f"<{type(value).__name__}>"


def describe(error, trace):
    """The message, frames and compared values of an exception."""
    found = {"message": "".join(traceback.format_exception_only(type(error), error))[:2000], "frames": []}
    for frame, line in traceback.walk_tb(trace):
        code, names = frame.f_code, frame.f_locals
        found["frames"].append([code.co_filename, line or 0, code.co_name])
        is_comparison = code.co_name.startswith("assert") and "__unittest" in frame.f_globals
        if is_comparison and "actual" not in found and "first" in names and "second" in names:
            found.update(actual=shown(names["first"]), expected=shown(names["second"]))
    return found


class Lines:
    """The lines that ran in the repository's own files, since the last `switch`."""

    def __init__(self):
        self.test, self.seen = "", {}
        self.tracers = {}
        self.monitoring = getattr(sys, "monitoring", None) if ORDER["coverage"] else None
        if self.monitoring:
            # The ids from 0 to 2 are for debuggers, coverage.py and profilers.
            self.monitoring.use_tool_id(4, "patchdiff")
            self.monitoring.register_callback(4, self.monitoring.events.LINE, self._line)
            self.monitoring.set_events(4, self.monitoring.events.LINE)
        self.switch("")

    def switch(self, test):
        if not ORDER["coverage"]:
            return
        ran = {file: list(lines) for file, lines in list(self.seen.items()) if lines}
        for file in ran:
            self.seen[file].clear()
        if ran:
            write("lines", [self.test, ran])
        self.test = test
        if self.monitoring:
            self.monitoring.restart_events()
        else:
            # Again for each test, since a test or a plugin may have put its own tracer in place.
            sys.settrace(self._call)
            threading.settrace(self._call)

    def _is_own(self, file):
        return "/site-packages/" not in file and (file.startswith(TREE) or not file.startswith(("/", "<")))

    def _line(self, code, line):
        if self._is_own(code.co_filename):
            self.seen.setdefault(code.co_filename, set()).add(line)
        return self.monitoring.DISABLE

    def _call(self, frame, event, argument):
        file = frame.f_code.co_filename
        if file not in self.tracers:
            self.tracers[file] = self._tracer(self.seen.setdefault(file, set()).add) if self._is_own(file) else None
        return self.tracers[file]

    def _tracer(self, add):
        def trace(frame, event, argument):
            if event == "line":
                add(frame.f_lineno)
            return trace

        return trace
