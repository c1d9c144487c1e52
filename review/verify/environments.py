"""The layer for a change that alters dependencies: a person confirms them, and they get an environment of their own."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

from index.resolve.paths import enclosing_folders
from patchdiff.canonical import digest_of
from patchdiff.ledger.snapshots import manifest
from patchdiff.wording import counted
from review.checks.dependencies import dependency_findings
from review.checks.finding import Found
from review.checks.manifests import GO, NODE, PYTHON, manifest_kind
from review.policy.verification import SuiteSetting
from review.verify.attribution import incomplete
from review.verify.choice import choose_suites
from review.verify.evidence import Evidence
from review.verify.reading import with_view
from review.verify.results import short
from review.verify.sandbox.built import built
from review.verify.sandbox.workspace import CannotRun
from review.verify.suite import runner_of
from review.verify.toolchain import Toolchain
from review.wording import some

ASIDE = re.compile(r"(^|/)(docs?|examples?|fixtures|testdata)/")
# How the worker is told of a company's own certificate authority. Proxies and indexes stay out: they hold passwords.
CERTIFICATES = ("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")
# The tree is thrown away, so what was installed into it moves to the environment.
KEEP_NODE_MODULES = """
find . -name node_modules -type d -prune | while read -r found; do
  mkdir -p "$ENVIRONMENT/tree/${found%/*}" && cp -RP "$found" "$ENVIRONMENT/tree/$found" || exit
done
"""


class Unconfirmed(Exception):
    """An install runs the change's own code with the network, so it waits for a person who has seen that code."""


def run_dependencies_layer(evidence: Evidence) -> str:
    due = with_view(dependency_findings, evidence.base, evidence.snapshot, evidence.files, evidence.policy)
    findings = {path: found for found in due for path in found.details["paths"]}
    _report(evidence, [found for found in due if found.key not in evidence.confirmed])
    for setting in choose_suites(evidence):
        if not (paths := [path for path in evidence.altered if _concerns(evidence, setting, path)]):
            continue
        evidence.installed[setting.name] = None
        what, command = (
            f"{setting.name} with the new dependencies",
            setting.install_command or evidence.policy.install_command,
        )
        if not command:
            why = f"{some(paths)} changed, and the policy has no install command."
            advice = "A lead can run `patchdiff repo set NAME --install-command CMD`, and repeat the verification."
            incomplete(evidence, what, why, advice)
            continue
        unwaived = [findings[path] for path in paths if findings[path].key not in evidence.waived]
        try:
            if any(found.key not in evidence.confirmed for found in unwaived):
                raise Unconfirmed
            evidence.installed[setting.name] = _environment(evidence, setting, command, may_install=not unwaived)
        except Unconfirmed:
            _report(evidence, unwaived)
            evidence.awaited += [found.key for found in unwaived]
            why = "An approval confirms them: they are then installed, and the tests run before any publication."
            incomplete(evidence, f"{what}, until they are confirmed", why, "Confirm the dependencies.", awaits=True)
        except CannotRun as obstacle:
            # Under another name, or a waiver for the lack of a command would cover its failure too.
            incomplete(evidence, f"{what}, which were not installed", obstacle.message, obstacle.next_action)
    is_installed = evidence.installed and all(evidence.installed.values())
    return f"{counted(len(findings), 'manifest')} changed" + (", and installed apart" if is_installed else "")


def _report(evidence: Evidence, findings: list[Found]) -> None:
    """Those that the checks have not reported, as for a run of tests on a draft."""
    for found in findings:
        if all(found.key != known.key for known in evidence.findings):
            evidence.findings.append(found)


def _concerns(evidence: Evidence, setting: SuiteSetting, path: str) -> bool:
    ecosystem = runner_of(setting, evidence.base).ecosystem
    if ecosystem not in (None, evidence.altered[path]) or ASIDE.search(path.removeprefix(f"{setting.folder}/")):
        return False
    is_inside = setting.folder in enclosing_folders(path)
    return is_inside or path.rpartition("/")[0] in enclosing_folders(setting.folder)


def _environment(evidence: Evidence, setting: SuiteSetting, command: str, *, may_install: bool) -> Toolchain:
    own = evidence.toolchain(setting.python)
    given, ecosystem = own.surroundings, runner_of(setting, evidence.base).ecosystem
    ecosystems = {ecosystem} if ecosystem else set(evidence.altered.values())
    files = manifest(evidence.snapshot)
    manifests = {path: entry.blob for path, entry in files.items() if manifest_kind(path)}
    python = own.interpreter if PYTHON in ecosystems else None
    key = digest_of(
        [given.repository, manifests, command, setting.folder, python and python.version, given.policy.variables]
    )
    # The old packages stay out of sight, so that one which was removed is missed, and an install can write its own.
    old = tuple(ending for one, ending in ((NODE, "/node_modules"), (PYTHON, ".egg-info")) if one in ecosystems)
    places = [place for place in given.places if not str(place).endswith(old)]

    def variables(folder: Path) -> dict[str, str]:
        venv, path = f"{folder}/venv", given.variables["PATH"]
        for_python = {"PATH": f"{venv}/bin:{path}", "VIRTUAL_ENV": venv, "UV_PROJECT_ENVIRONMENT": venv}
        return (
            given.variables
            | (for_python if python else {})
            | ({"GOMODCACHE": f"{folder}/go"} if GO in ecosystems else {})
        )

    def install(folder: Path) -> None:
        if not may_install:
            raise Unconfirmed
        evidence.say(f"Installing the dependencies of {setting.name}")
        online = variables(folder) | {"ENVIRONMENT": str(folder), "GOPROXY": given.policy.variables.get("GOPROXY", "")}
        trusted = {
            name: Path(os.environ[name]).resolve() for name in CERTIFICATES if Path(os.getenv(name, "")).is_file()
        }
        installer = own.varied(
            places=[*places, *trusted.values()],
            variables={name: str(file) for name, file in trusted.items()} | online,
            writable=[folder],
            policy=replace(given.policy, network=True),
        )
        lines = [f'{shlex.quote(python.executable)} -m venv "$VIRTUAL_ENV" || exit'] if python else []
        lines += [
            "(",
            installer.script(command, setting.folder),
            ") || exit",
            KEEP_NODE_MODULES if NODE in ecosystems else "",
        ]
        execution = installer.execute(evidence.snapshot, "\n".join(lines))
        run = evidence.cite(installer.record(setting.name, evidence.snapshot, command, execution), "install")
        if execution.exit_code != 0:
            last = [line for line in run.log.splitlines() if line.strip() and not line.startswith("[notice]")][-8:]
            why = execution.stopped or f"It exited with {execution.exit_code}.\n" + short("\n".join(last))
            raise CannotRun(f"The install command failed. {why}", "Read its log; mend the manifests or the command.")

    folder = built("environments", key, install)
    stand_ins = {given.root / place.relative_to(folder / "tree"): place for place in _node_modules(folder / "tree")}
    toolchain = own.varied(places=[*places, folder], variables=variables(folder), stand_ins=stand_ins)
    # Not asked to describe itself: outside the sandbox, nothing that was installed may run.
    interpreter = replace(python, executable=f"{folder}/venv/bin/python") if python else own.interpreter
    return replace(toolchain, interpreter=interpreter, environment=digest_of([own.environment, key]))


def _node_modules(tree: Path) -> list[Path]:
    """Real folders only: the install's code wrote them, and a link could lead anywhere on the worker."""
    found = []
    for top, folders, _ in os.walk(tree):
        if "node_modules" in folders:
            folders.remove("node_modules")
            found.append(Path(top, "node_modules"))
    return [place for place in found if place.resolve() == place]
