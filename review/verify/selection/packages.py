"""The build system's own package graph: npm's and pnpm's workspaces, and `go list`."""

import posixpath
from collections.abc import Collection, Mapping

from index.resolve.paths import enclosing_folders
from patchdiff.ledger.snapshots import manifest
from review.verify.sandbox.workspace import CannotRun
from review.verify.sources import json_at
from review.verify.suite import Suite

KINDS_OF_DEPENDENCY = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
GO_LIST = (
    '{ pwd -P; go list -e -f \'{{.Dir}}|{{.ImportPath}}|{{join .Deps " "}}|{{join .TestImports " "}} '
    '{{join .XTestImports " "}}\' ./...; } > "$PATCHDIFF_OUT/packages"'
)


class Workspaces:
    """The packages below the suite's own folder or beside it, each by its folder."""

    def __init__(self, snapshot: str, suite_folder: str) -> None:
        files = [path for path in manifest(snapshot) if posixpath.basename(path) == "package.json"]
        outer = {suite_folder, *enclosing_folders(suite_folder)}
        packages = {posixpath.dirname(path): json_at(snapshot, path) for path in files}
        self.names = {folder: str(package.get("name")) for folder, package in packages.items() if folder not in outer}
        self.needs = {
            folder: {
                name for kind in KINDS_OF_DEPENDENCY if isinstance(package.get(kind), dict) for name in package[kind]
            }
            for folder, package in packages.items()
        }

    def package_of(self, path: str) -> str | None:
        return next((folder for folder in enclosing_folders(path) if folder in self.names), None)

    def depending_on(self, folder: str) -> list[str]:
        """At any distance."""
        found = [folder]
        for reached in found:
            found += [other for other in self.names if self.names[reached] in self.needs[other] and other not in found]
        return found[1:]


def go_dependents(suite: Suite, snapshot: str, folders: Collection[str]) -> Mapping[str, str]:
    """The folders of the packages whose tests are built with one of `folders`, each with that one."""
    execution = suite.toolchain.execute(snapshot, GO_LIST, suite.setting.folder)
    if execution.exit_code != 0:
        raise CannotRun("`go list` failed", "")
    here, *rows = execution.files["packages"].decode(errors="replace").splitlines()
    folder_of, built_with, tested_with = {}, {}, {}
    for place, package, dependencies, of_tests in (row.rsplit("|", 3) for row in rows):
        folder_of[package] = (suite.setting.folder + place.removeprefix(here)).lstrip("/")
        built_with[package], tested_with[package] = {package, *dependencies.split()}, of_tests.split()
    changed = {package for package, folder in folder_of.items() if folder in folders}
    dependents = {}
    for package, folder in folder_of.items():
        needed = built_with[package].union(*(built_with.get(other, ()) for other in tested_with[package]))
        if reached := needed & changed:
            dependents[folder] = folder_of[min(reached)]
    return dependents
