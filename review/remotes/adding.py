"""Registering a repository by the address of its remote."""

import re
import shutil
from pathlib import Path
from typing import Any

from django.utils import timezone

from patchdiff import home
from patchdiff.errors import Conflict, Malformed
from patchdiff.git import current_branch
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import NAME, free_name
from patchdiff.trail.chain import record
from review.remotes.following import clone
from review.remotes.models import Remote
from review.repositories import add_repository

# Over HTTP, a token often stands in the place of the user's name.
CREDENTIALS = re.compile(r"(https?://[^/]*|\w+://[^/]*:[^/]*)@", re.IGNORECASE)


def follow_remote(url: str, branch: str, name: str, given: dict[str, Any], by: str) -> Repository:
    if CREDENTIALS.match(url):
        advice = "Leave them out, and give the server's user an SSH key or a git credential helper."
        raise Malformed("url_invalid", "The address holds credentials, which the trail would keep for ever.", advice)
    url = str(Path(url).resolve()) if url and Path(url).exists() else url
    name = name or free_name(Path(re.split("[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]))
    if not NAME.fullmatch(name):
        raise Malformed("name_invalid", f"{name!r} cannot name a repository.", "Choose another --name.")
    root = home.folder("clones") / name
    if root.exists() or Repository.objects.filter(name=name).exists():
        raise Conflict("name_taken", f"Another repository is named {name}.", "Choose another --name.")
    clone(url, branch, root)
    try:
        # No one works in this checkout, so what is written to its working tree would reach no one.
        return add_repository(root, name, given | {"publish_to": "branch"}, by)
    finally:
        # The repository is registered even if its first indexing was cut short.
        if repository := Repository.objects.filter(path=str(root)).first():
            now, branch = timezone.now(), current_branch(root)
            Remote.objects.create(repository=repository, url=url, branch=branch, tried_at=now, fetched_at=now)
            record("remote_added", by, repository=name, on=repository.snapshot, url=url, branch=branch)
        else:
            shutil.rmtree(root)
