import re
from dataclasses import dataclass
from typing import Literal

import msgspec

from review.policy.patterns import check_patterns
from review.policy.setting import setting

RunnerName = Literal["", "pytest", "unittest", "vitest", "jest", "go", "command"]


class SuiteSetting(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: str
    command: str
    # Where the command runs, from the repository's root.
    folder: str = ""
    # The suite runs when a change touches one of these patterns; without any, for every change.
    paths: tuple[str, ...] = ()
    # Empty: told from the command.
    runner: RunnerName = ""
    python: str = ""
    install_command: str = ""

    def __post_init__(self) -> None:
        check_patterns(self.paths)
        if not self.name.strip() or not self.command.strip():
            raise ValueError("A suite needs a name and a command")
        if self.folder and {"", ".", ".."} & set(self.folder.split("/")):
            raise ValueError("A suite's folder is a plain path from the repository's root, such as web/shop")


class Generator(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    sources: tuple[str, ...]
    command: str
    # Without any, whatever the command writes counts.
    outputs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_patterns((*self.sources, *self.outputs))


class Formatter(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    paths: tuple[str, ...]
    command: str

    def __post_init__(self) -> None:
        check_patterns(self.paths)


def _distinct_names(suites: tuple[SuiteSetting, ...]) -> None:
    if len({suite.name for suite in suites}) < len(suites):
        raise ValueError("Give each suite a name of its own")


def _absolute_paths(mounts: tuple[str, ...]) -> None:
    if not all(re.fullmatch(r"(/(?!\.\.?(/|$))[^/]+)+/?", mount) for mount in mounts):
        raise ValueError("Give absolute paths below /, without . or ..")


def _variable_names(variables: dict[str, str]) -> None:
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in variables):
        raise ValueError("A variable's name has letters, digits and underscores only")


@dataclass(frozen=True)
class VerificationPolicy:
    """Tests and sandbox"""

    python: str = setting("", "Interpreter", "The Python that runs the tests, with their dependencies installed.")
    test_command: str = setting(
        "", "Test command", "A shell command. {junit} is the report to write, and {tests} the tests to run."
    )
    suites: tuple[SuiteSetting, ...] = setting(
        (),
        "More suites",
        "Each has a name and a command, and may have folder, paths, runner, python and install_command.",
        check=_distinct_names,
    )
    setup_command: str = setting("", "Set-up command", "Runs in the sandbox before each run of the tests.")
    install_command: str = setting(
        "",
        "Install command",
        "Builds a separate environment, online, once new dependencies are confirmed.",
    )
    variables: dict[str, str] = setting({}, "Variables", "Set in each run.", check=_variable_names)
    mounts: tuple[str, ...] = setting((), "Mounts", "Paths that each run may read.", check=_absolute_paths)
    postgres: bool = setting(False, "PostgreSQL", "Start an empty server for each run, named by DATABASE_URL.")
    network: bool = setting(False, "Network", "When on, a change's code reaches whatever the worker reaches.")
    sandbox: bool = setting(True, "Sandbox", "When off, a change's code runs with the server's own rights.")
    linters: bool = setting(True, "Linters", "Run the type checkers and linters that the repository configures.")
    generators: tuple[Generator, ...] = setting(
        (), "Generators", "Each has sources and a command, and may have outputs."
    )
    formatters: tuple[Formatter, ...] = setting(
        (), "Formatters", "Each has paths, and a command that rewrites {files} in place."
    )
    compare_commands: tuple[str, ...] = setting(
        (), "Side by side", "Commands to run on base and change. A difference in output must be confirmed."
    )
    base_tests: bool = setting(False, "Base's tests", "Also run the tests as the base has them on the changed code.")
    whole_suite: bool = setting(False, "Whole suite", "Run every test for each change, however long that takes.")
    whole_suite_seconds: int = setting(
        60, "Cheap suite (s)", "A suite that takes no longer always runs whole.", least=0
    )
    flaky_reruns: int = setting(7, "Re-runs", "How often a failing test is run again to tell if it is flaky.", least=0)
    checks_seconds: int = setting(30, "Checks (s)", "The budget of the checks that run no code, for each 100 files.")
    tools_seconds: int = setting(180, "Tools (s)", "The budget of the linters, and of generators and formatters.")
    tests_seconds: int = setting(3600, "Tests (s)", "The budget of each layer of tests, with base and re-runs.")
    wall_seconds: int = setting(900, "Wall time (s)", "How long one run may take.")
    cpu_seconds: int = setting(1800, "CPU time (s)", "The processor time of one run, over all its processes.")
    memory_mb: int = setting(4096, "Memory (MiB)", "The memory of one run, over all its processes.", least=64)
    processes: int = setting(1024, "Processes", "How many processes and threads one run may have.", least=16)
    file_mb: int = setting(512, "File size (MiB)", "The largest file that a run may write.")
    disk_mb: int = setting(2048, "Disk (MiB)", "What a run may write to its tree, and to each temporary folder.")
    output_mb: int = setting(64, "Output (MiB)", "What a run may print before it is stopped.")
