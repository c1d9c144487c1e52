"""What a repository's tests need from its checkout, beyond the snapshot."""

import re
from collections.abc import Mapping
from pathlib import Path

from patchdiff.edits.files import SUBMODULE
from patchdiff.git import git_records
from patchdiff.ledger.models import Blob
from patchdiff.ledger.snapshots import Entry

# What installing or building leaves among the sources. Other ignored files, such as .env, stay out of sight.
INSTALLED = re.compile(r"(.*/)?(node_modules/?|[^/]+\.egg-info/|[^/]+\.(so|dylib)|_?_?version_?_?\.py)")


def places_in_checkout(root: Path, files: Mapping[str, Entry]) -> list[Path]:
    """Installed dependencies, submodules, and files too large for the ledger. A worker may have no checkout."""
    if not (root / ".git").exists():
        return [root / "node_modules"] if (root / "node_modules").is_dir() else []
    ignored = git_records(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    untracked = git_records(root, "ls-files", "-z", "--others", "--exclude-standard", "--directory")
    paths = [path for path in ignored if INSTALLED.fullmatch(path) and path not in files]
    paths += [path for path in untracked if path.endswith("node_modules/")]
    oversized = set(Blob.objects.filter(content=None).values_list("pk", flat=True))
    paths += [path for path, entry in files.items() if entry.mode == SUBMODULE or entry.blob in oversized]
    return [root / path for path in paths if (root / path).exists()]
