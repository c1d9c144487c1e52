"""Changed dependencies. Confirming this finding is also what lets the server install them."""

import posixpath
import re

from patchdiff.canonical import digest_of, sha256_of
from patchdiff.wording import counted
from review.checks.finding import Found
from review.checks.manifests import LOCKS, manifest_kind
from review.checks.rule import Kind, Results, rule
from review.checks.view import ChangeView
from review.wording import listed, quoted, some

MAX_LISTED = 60
DEPENDENCY = Kind(
    "dependency_change",
    "confirm",
    "Dependencies change. It says if the lock file is missing, what else that moves, and if logic changes too.",
    "Check each package's name and version. Once confirmed, the policy's install command downloads and runs its code.",
)
CONFIRMED = Kind(
    DEPENDENCY.code,
    "note",
    "The same, where a person confirmed exactly these manifests on an earlier revision.",
    "Nothing to do.",
)


@rule("dependencies", DEPENDENCY, CONFIRMED)
def dependencies(change: ChangeView) -> Results:
    for found in dependency_findings(change):
        if person := change.confirmed.get(found.key):
            headline, newline, rest = found.message.partition("\n")
            message = f"{headline} {person} confirmed this on an earlier revision.{newline}{rest}"
            yield CONFIRMED.found(message, found.path, subject=found.subject, **found.details)
        else:
            yield found


def dependency_findings(change: ChangeView) -> list[Found]:
    """One for each ecosystem. Its `paths` are the manifests and lock files that it stands for."""
    by_ecosystem: dict[str, dict[str, list[str]]] = {}
    for path in sorted({*change.by_path, *change.by_old_path}):
        if kind := manifest_kind(path):
            old, new = (kind.entries(side.content(path) or b"") for side in (change.before, change.after))
            lines = [f"-{entry}" for entry in old if entry not in new] + [f"+{e}" for e in new if e not in old]
            lines += [
                f"~{entry}: other source, hash or needs" for entry in new if old.get(entry, new[entry]) != new[entry]
            ]
            if lines:
                by_ecosystem.setdefault(kind.ecosystem, {})[path] = lines
    return [_finding(change, altered) for altered in by_ecosystem.values()]


def _finding(change: ChangeView, altered: dict[str, list[str]]) -> Found:
    locks = [path for path in altered if (kind := manifest_kind(path)) and kind.is_lock]
    manifests = [path for path in altered if path not in locks]
    asked = {_plain(word) for path in manifests for line in altered[path] for word in _names(line[1:])}
    besides = [line for path in locks for line in altered[path] if _plain(line[1:].split(" ")[0]) not in asked]
    stale = sorted({lock for path in manifests if (lock := _lock_of(change, path)) and lock not in change.by_path})
    logic = sorted(
        {found.file.path for found in change.definitions if found.file.provenance == "hand-written"} - {*altered}
    )
    first = (manifests or locks)[0]
    said = [f"{first} changes the project's dependencies."]
    # The approval dialog shows only this first line, and approving installs them.
    if new := [quoted(line[1:]) for path in manifests for line in altered[path] if line.startswith("+")]:
        said.append(f"It now asks for {some(new, 3)}.")
    said += [f"Its lock file, {lock}, is not updated." for lock in stale]
    if moved := {line[1:].split(" ")[0] for line in besides}:
        said.append(f"The lock file also moves {counted(len(moved), 'package')} that no manifest asks to move.")
    said += [f"Logic changes with it, in {counted(len(logic), 'file')}."] * bool(logic)
    lines = [line for path in manifests for line in [f"{path}:"] * (len(altered) > 1) + altered[path]]
    lines += [f"Also in {', '.join(locks)}:", *besides] if besides else []
    return DEPENDENCY.found(
        listed(" ".join(said), [line[:200] for line in lines], MAX_LISTED),
        first,
        # A confirmation holds for exactly these bytes.
        subject=digest_of({path: sha256_of(change.after.content(path) or b"") for path in altered}),
        paths=list(altered),
        stale_locks=stale,
        also_moved=besides[:1000],
        mixed_with=logic[:1000],
    )


def _names(entry: str) -> list[str]:
    """A package's name is a word of the entry, or the end of its key, as in "dependencies/@scope/name 1.0"."""
    words = re.findall(r"[\w@./-]+", entry)
    return [word.split("/", cut)[-1] for word in words for cut in range(word.count("/") + 1)]


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.lower())


def _lock_of(change: ChangeView, manifest: str) -> str | None:
    folder, name = posixpath.split(manifest)
    while True:
        for lock in LOCKS.get(name, ()):
            if (path := posixpath.join(folder, lock)) in change.before.paths():
                return path
        if not folder:
            return None
        folder = posixpath.dirname(folder)
