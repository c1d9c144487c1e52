"""What a repository's commands need on this worker, and running one of them on a snapshot."""

import contextlib
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from patchdiff import home
from patchdiff.canonical import digest_of, storable
from patchdiff.ledger.models import Repository
from patchdiff.ledger.snapshots import manifest
from patchdiff.server.programs import find_program
from review.policy import Policy, policy_from
from review.verify import interpreter as python
from review.verify.dependencies import places_in_checkout
from review.verify.models import Run
from review.verify.results import COLOURS
from review.verify.sandbox.confined import confined_workspace
from review.verify.sandbox.unconfined import unconfined_workspace
from review.verify.sandbox.workspace import SYSTEM_PATH, CannotRun, Clock, Execution, Surroundings, Workspace

# The settings that can change what a run finds.
RUN_SETTINGS = "setup_command variables mounts postgres network sandbox memory_mb processes file_mb disk_mb"

ASK_NODE, ASK_GO = ("node", "-p", "process.execPath"), ("go", "env", "GOROOT", "GOMODCACHE")


@dataclass(frozen=True)
class Toolchain:
    repository: Repository
    surroundings: Surroundings
    interpreter: python.Interpreter | None
    # A digest of all that decides a command's result, beside the command and the snapshot.
    environment: str
    # Shell lines that go before each command.
    prelude: str = ""

    @property
    def policy(self) -> Policy:
        return self.surroundings.policy

    def varied(self, **surroundings: Any) -> "Toolchain":
        return replace(self, surroundings=replace(self.surroundings, **surroundings))

    @contextlib.contextmanager
    def workspace(self, snapshot: str) -> Iterator[Workspace]:
        with (confined_workspace if self.policy.sandbox else unconfined_workspace)(self.surroundings, snapshot) as made:
            yield made

    def script(self, command: str, folder: str = "") -> str:
        """`command`, to run in `folder`, with the programs of the node_modules there and above on its PATH."""
        lines = [self.prelude, 'PATH="$PWD/node_modules/.bin:$PATH"']
        for name in folder.split("/") if folder else ():
            lines += [f"cd ./{shlex.quote(name)} || exit 127", lines[1]]
        if self.interpreter and not Path(self.interpreter.executable).with_name("python").exists():
            # A system's interpreter is often called python3 only.
            lines.append(f'python() {{ {shlex.quote(self.interpreter.executable)} "$@"; }}')
        return "\n".join([*lines, command])

    def execute(self, snapshot: str, command: str, folder: str = "") -> Execution:
        """The command may leave files in $PATCHDIFF_OUT."""
        with self.workspace(snapshot) as workspace:
            return workspace.run(self.script(command, folder), {"PATCHDIFF_OUT": workspace.out})

    def record(self, suite: str, snapshot: str, command: str, execution: Execution, **values: Any) -> Run:
        known = {"environment": self.environment, "problem": execution.stopped, "seconds": execution.seconds}
        return Run.objects.create(
            repository=self.repository,
            suite=suite,
            snapshot=snapshot,
            command=storable(command),
            sandboxed=self.policy.sandbox,
            network=self.policy.network or not self.policy.sandbox,
            exit_code=execution.exit_code,
            log=COLOURS.sub("", execution.log),
            **known | values,
        )


def prepare_toolchain(repository: Repository, snapshot: str, clock: Clock, executable: str = "") -> Toolchain:
    policy, root, files = policy_from(repository.policy), Path(repository.path), manifest(snapshot)
    executable = executable or policy.python
    interpreter = python.describe(executable) if executable else None
    places = [*places_in_checkout(root, files), *_mounts(policy)]
    variables: dict[str, str] = {}
    links, programs = {}, []
    if interpreter:
        places += python.needed_places(interpreter, root)
        links = python.links_on_the_way(interpreter)
        programs.append(Path(interpreter.executable))
        variables |= {"PYTHONUSERBASE": interpreter.user_base} if interpreter.user_base else {}
    names = {path.rpartition("/")[2] for path in files}
    if names & {"package.json", "pyrightconfig.json", "pyproject.toml"} and (said := _ask(*ASK_NODE)):
        programs.append(Path(said[0]))
        places += installation_of(programs[-1])
    if "go.mod" in names and (said := _ask(*ASK_GO)):
        go_root, modules = Path(said[0]), Path(said[1] or "/nonexistent")
        programs.append(go_root / "bin" / "go")
        places += [go_root, *([modules] if modules.is_dir() else [])]
        variables |= {"GOROOT": str(go_root), "GOMODCACHE": str(modules), "GOTOOLCHAIN": "local", "GOPROXY": "off"}
    folders = [str(program.parent) for program in programs if str(program.parent) not in SYSTEM_PATH.split(":")]
    variables["PATH"] = ":".join([*folders, SYSTEM_PATH])
    variables |= {
        name: Template(value).safe_substitute(PATH=variables["PATH"]) for name, value in policy.variables.items()
    }
    watched = [place for place in places if place.is_relative_to(root)] + _mounts(policy) + programs
    environment = [
        [getattr(policy, name) for name in RUN_SETTINGS.split()],
        [[str(place), place.stat().st_mtime_ns] for place in watched],
        interpreter and python.fingerprint(interpreter),
    ]
    surroundings = Surroundings(repository.name, root, policy, places, links, variables, clock)
    return Toolchain(repository, surroundings, interpreter, digest_of(environment))


def _mounts(policy: Policy) -> list[Path]:
    mounts = [Path(mount) for mount in policy.mounts]
    for mount in mounts:
        if not mount.exists():
            raise CannotRun(f"The mount {mount} does not exist on this worker.", "Create it, or take it out of policy.")
        if any(mount.resolve().is_relative_to(secret) for secret in (home.home(), home.socket_folder())):
            raise CannotRun(f"The mount {mount} is part of PatchDIFF's own state.", "Take it out of the policy.")
    return mounts


def installation_of(program: Path) -> list[Path]:
    """The folders that a program in PREFIX/bin needs. A prefix in which a user's other files lie is not shown whole."""
    prefix = program.parent.parent
    if Path.home().is_relative_to(prefix) or prefix == Path.home() / ".local":
        return [program]
    return [prefix / part for part in ("bin", "lib", "libexec", "share") if (prefix / part).is_dir()]


def _ask(program: str, *arguments: str) -> list[str]:
    """Where a program says that it lies, past shims such as asdf's, which cannot run in the sandbox."""
    found = shutil.which(program) or find_program(program)
    return _answer(str(found), *arguments) if found else []


@cache
def _answer(*command: str) -> list[str]:
    environment = os.environ | {"GOTOOLCHAIN": "local"}
    done = subprocess.run(command, cwd=home.folder("cache", "empty"), env=environment, capture_output=True, check=False)
    return [] if done.returncode else os.fsdecode(done.stdout).split("\n")


def with_output_kept(command: str) -> str:
    """Leaves all that `command` prints in the file `said`; a log keeps only the start and end of a long output."""
    return f'(\n{command}\n) > "$PATCHDIFF_OUT/said" 2>&1; code=$?; cat "$PATCHDIFF_OUT/said"; exit $code'


def merged(variables: Mapping[str, str], more: Mapping[str, str]) -> dict[str, str]:
    """`variables` win, except that lists of folders or options get `more` in front."""
    lists = {name for name in variables.keys() & more.keys() if name.endswith(("PATH", "OPTS", "OPTIONS"))}
    joined = {name: (":" if name.endswith("PATH") else " ").join([more[name], variables[name]]) for name in lists}
    return {**more, **variables, **joined}
