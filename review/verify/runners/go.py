"""`go test`. A test's id is `import/path::TestName/subtest`."""

import posixpath
import re
import shlex
from collections import defaultdict
from functools import partial

from patchdiff.ledger.blobs import read_blobs
from review.checks import manifests
from review.verify.results import (
    CUT_SHORT,
    FAILED,
    PASSED,
    SKIPPED,
    UNCOLLECTED,
    Coverage,
    Result,
    Results,
    failure,
    short,
)
from review.verify.runners.messages import compared_values, frames_in
from review.verify.runners.stage import Invocation, Reading, Runner, Stage, json_lines
from review.verify.sandbox.workspace import Execution

TEST_FUNCTION = re.compile(rb"^func ((?:Test|Example|Fuzz)[^\s(]*)\(", re.MULTILINE)
PACKAGE_PATTERN = re.compile(r"(?<!\S)\.(/\S*)?(?!\S)")
BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ [1-9]\d*$", re.MULTILINE)
NOISE = re.compile(r"^\s*(=== \w+|--- \w+:|FAIL\b|exit status).*\n?", re.MULTILINE)
UNBUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]$", re.MULTILINE)
OUTCOMES = {"pass": PASSED, "skip": SKIPPED, "fail": FAILED}
TESTED_PACKAGES = "go list -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}'"
NAMES_PER_COMMAND = 500


class Module:
    """The packages under the suite's folder, by import path, and the test functions in them."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        wanted = {path: entry.blob for path, entry in stage.files.items() if path.endswith(("_test.go", "go.mod"))}
        contents = dict(read_blobs(wanted.values()))
        self.folders = {
            found[1].decode(errors="replace"): posixpath.dirname(path)
            for path, blob in wanted.items()
            if path.endswith("go.mod") and (found := re.search(rb'^module\s+"?([^\s"]+)', contents[blob] or b"", re.M))
        }
        self.functions = {
            path: [name.decode(errors="replace") for name in TEST_FUNCTION.findall(contents[blob] or b"")]
            for path, blob in wanted.items()
            if path.endswith("_test.go")
        }
        self.files = {(posixpath.dirname(path), name): path for path, names in self.functions.items() for name in names}

    def path_of(self, imported: str) -> str:
        module = max((name for name in self.folders if f"{imported}/".startswith(f"{name}/")), key=len, default=None)
        return imported if module is None else (self.folders[module] + imported.removeprefix(module)).lstrip("/")

    def file_in(self, folder: str, reported: str) -> str:
        """A test names a file from its package's folder, and the compiler from the command's."""
        beside = posixpath.join(folder, reported)
        return beside if beside in self.stage.files else self.stage.path_of(reported)

    def batches(self, tests: list[str]) -> list[tuple[str, list[str]]]:
        """Each package's folder, in the order of its first test, with the functions to run; none for all."""
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for test in tests:
            package, _, name = test.partition("::")
            if test in self.functions:
                names[posixpath.dirname(test)] |= dict.fromkeys(self.functions[test])
            else:
                names[self.path_of(package)][name.partition("/")[0]] = None
        tested = {folder for folder, _ in self.files}
        return [
            (folder, [] if "" in wanted else list(wanted)[start : start + NAMES_PER_COMMAND])
            for folder, wanted in names.items()
            for start in range(0, 1 if "" in wanted else len(wanted), NAMES_PER_COMMAND)
            if folder in tested
        ]


def _invoke(stage: Stage) -> Invocation:
    out, order = shlex.quote(stage.workspace.out), stage.order
    # `go vet` has its own layer, where only what is new counts.
    flags = "go test -json -count=1 -vet=off" + (" -failfast" if order.stop_early else "")
    command = stage.filled("").replace("go test", flags, 1)
    bare = PACKAGE_PATTERN.sub("", command).rstrip()
    whole = command if bare != command else f"{command} ./..."
    if order.tests is None and not order.coverage:
        lines = [whole]
    elif order.tests is None:
        # One at a time, since a profile does not say which package's tests ran a line.
        patterns = " ".join(found[0] for found in PACKAGE_PATTERN.finditer(whole))
        lines = [f'for package in $({TESTED_PACKAGES} {patterns}); do one "$package" {bare} "$package"; done']
    else:
        lines = []
        for folder, names in Module(stage).batches(list(order.tests)):
            choice = ["-run", f"^({'|'.join(map(re.escape, names))})$"] if names else []
            package = f"./{stage.from_folder(folder)}"
            label = f'"$(go list -e {shlex.quote(package)})"' if order.coverage else "-"
            lines.append(f"one {label} {bare} {shlex.join([package, *choice])}")
    cover = f' -coverpkg=./... -coverprofile={out}/cover-$n; code=$?; echo "$label" > {out}/package-$n; (exit $code)'
    stop = '[ "$status" = 0 ] || return; ' if order.stop_early else ""
    one = f'one() {{ {stop}label=$1; shift; n=$((n + 1)); env "$@"{cover if order.coverage else ""} || status=1; }}'
    body = "\n".join(f"{line} || status=$?" if line is whole else line for line in lines) or ":"
    return Invocation(f"status=0; {one}\n{{\n{body}\n}} > {out}/events\nexit $status")


def _read(stage: Stage, execution: Execution) -> Reading:
    events = list(json_lines(execution, "events"))
    if not execution.files.get("events") and execution.exit_code:
        return Reading(None)
    module, printed = Module(stage), defaultdict[str, str](str)
    results: Results = {}
    running: dict[str, dict[str, str]] = defaultdict(dict)
    for event in events:
        package, name = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
        test, folder = f"{package}::{name}" if name else package, module.path_of(package)
        path = module.files.get((folder, name.partition("/")[0]), "")
        printed[test] += event.get("Output", "")
        if event["Action"] == "run":
            running[package][test] = path
        elif name and event["Action"] in OUTCOMES:
            running[package].pop(test, None)
            results[test] = _result(OUTCOMES[event["Action"]], printed[test], path, module, folder)
            results[test] = results[test]._replace(seconds=float(event.get("Elapsed", 0)))
        elif event["Action"] == "fail":
            # A test that exits or times out never gets a result of its own.
            crashed = running.pop(package, {})
            results |= {test: _result(FAILED, printed[test], file, module, folder) for test, file in crashed.items()}
            failed = [t for t, result in results.items() if t.startswith(f"{package}::") and result.outcome == FAILED]
            if not failed:
                text = printed[event["FailedBuild"]] if "FailedBuild" in event else printed[package] + execution.log
                results[package] = _result(UNCOLLECTED, text, "", module, folder)
            elif crashed or any(re.search(r"^(panic|fatal error): ", printed[t], re.M) for t in [package, *failed]):
                results[package] = Result(CUT_SHORT, f"{failed[-1]} ended the package's run.")
    # Before Go 1.24, a package that does not build gets a plain line and no event.
    for package in UNBUILT.findall(execution.files.get("events", b"").decode(errors="replace")):
        results[package] = _result(UNCOLLECTED, execution.log, "", module, module.path_of(package))
    log = "".join(event.get("Output", "") for event in events)
    return Reading(results, _coverage(execution, module) if stage.order.coverage else None, log=log)


def _result(outcome: str, printed: str, path: str, module: Module, folder: str) -> Result:
    text = NOISE.sub("", printed)
    if outcome in (PASSED, SKIPPED):
        return Result(outcome, short(text) if outcome == SKIPPED else "", path)
    frames = frames_in(text, partial(module.file_in, folder))
    return failure(outcome, text.partition("\ngoroutine ")[0], path, frames, *compared_values(text))


def _coverage(execution: Execution, module: Module) -> Coverage:
    coverage: Coverage = {}
    for name, profile in execution.files.items():
        if name.startswith("cover-"):
            package = execution.files[name.replace("cover-", "package-")].decode().strip()
            for file, first, last in BLOCK.findall(profile.decode()):
                if (path := module.path_of(file)) in module.stage.files and int(last) < 1_000_000:
                    coverage.setdefault(package, {}).setdefault(path, set()).update(range(int(first), int(last) + 1))
    return coverage


GO = Runner("go", _invoke, _read, manifests.GO)
