"""The file watcher: a thread of the worker that keeps every repository's snapshot and facts current.

One watch serves all repositories, since the kernel grants few. It covers the folders that git does not ignore, one by
one, so that `node_modules` and virtual environments cost nothing.
"""

import logging
import os
import threading
import time
from collections.abc import Generator
from pathlib import Path

from django.db import connection
from watchfiles import Change, watch

from index.actions import being_added, is_from_older_extractors, update
from patchdiff import home
from patchdiff.errors import Refusal
from patchdiff.git import ENVIRONMENT_MARKERS, git_records
from patchdiff.ledger.models import Repository
from patchdiff.ledger.repositories import rescan
from patchdiff.ledger.snapshots import folders_above, manifest

logger = logging.getLogger(__name__)
TICK_MILLISECONDS = 500
# How often we look for repositories that were added, and for checkouts that have come back.
LOOK_SECONDS = 2
# Where the kernel refuses a watch, every repository is rescanned this often instead, within a share of the time.
POLL_SECONDS = 10
POLL_SHARE = 0.05

Events = Generator[set[tuple[Change, str]], None, None]
_threads: list[threading.Thread] = []


def keep_watching() -> None:
    """A sweep. It starts the watcher, and starts it again if it has failed."""
    if home.has_checkouts() and not any(thread.is_alive() for thread in _threads):
        _threads[:] = [threading.Thread(target=_run, name="watcher", daemon=True)]
        _threads[0].start()


def _run() -> None:
    watcher = _Watcher()
    try:
        while True:
            watcher.step()
    except Exception as error:
        logger.warning("The file watcher stopped, and will start again: %s", error)
    finally:
        connection.close()


class _Watcher:
    def __init__(self) -> None:
        # By the repository's path. A checkout that is gone has none.
        self.folders: dict[str, set[str]] = {}
        self.events: Events | None = None
        self.complaints: dict[str, str] = {}
        self.next_look = self.next_poll = 0.0

    def step(self) -> None:
        changes = next(self.events) if self.events else set()
        due = self._owners(changes) | self._appeared()
        started = time.monotonic()
        is_poll = not self.events and started >= self.next_poll
        if is_poll:
            due |= {root for root, folders in self.folders.items() if folders}
        if due:
            self._follow(due, changes)
        elif not self.events:
            time.sleep(TICK_MILLISECONDS / 1000)
        if is_poll:
            self.next_poll = time.monotonic() + max(POLL_SECONDS, (time.monotonic() - started) / POLL_SHARE)

    def _appeared(self) -> set[str]:
        if time.monotonic() < self.next_look:
            return set()
        self.next_look = time.monotonic() + LOOK_SECONDS
        unwatched = {
            number: root
            for number, root in Repository.objects.values_list("pk", "path")
            if not self.folders.get(root) and os.path.isdir(root)  # noqa: PTH112
        }
        # Scanning one that is being added would take a core from its first update.
        return {unwatched[number] for number in unwatched.keys() - being_added()} if unwatched else set()

    def _follow(self, due: set[str], changes: set[tuple[Change, str]]) -> None:
        # The watch on a folder ends with the folder, even if another takes its name at once.
        watched = set().union(*self.folders.values()) if changes else set()
        must_renew = not self.events or any(kind != Change.modified and path in watched for kind, path in changes)
        while due:
            moved = {root for root in due if self._catch_up(root)}
            # What was written before the new watch began has raised no event, so those are scanned once more.
            due = self._renew() | (due if must_renew and self.events else moved) if moved or must_renew else set()
            must_renew = False

    def _owners(self, changes: set[tuple[Change, str]]) -> set[str]:
        places = {place for _, path in changes for place in (path, path.rpartition("/")[0])}
        return {root for root, folders in self.folders.items() if not places.isdisjoint(folders)} if places else set()

    def _catch_up(self, root: str) -> bool:
        """Whether the repository's folders are no longer those that are watched."""
        before = self.folders.setdefault(root, set())
        repository = Repository.objects.get(path=root)
        try:
            scanned = repository.snapshot
            # One that is not watched yet has moved by that alone, and so is scanned once its watch has begun.
            if before and (rescan(repository) != scanned or is_from_older_extractors(repository)):
                update(repository)
            self.folders[root] = _folders_of(repository)
            self.complaints.pop(root, None)
        except Refusal as refusal:
            if not os.path.isdir(root):  # noqa: PTH112
                self.folders[root] = set()
            else:
                self._complain(root, f"{repository.name} could not be scanned: {refusal.message}")
                self.folders[root] = before or {root}
        return self.folders[root] != before

    def _renew(self) -> set[str]:
        """Start a new watch before the old one ends, and return the repositories that changed meanwhile."""
        folders = [folder for folders in self.folders.values() for folder in folders if os.path.isdir(folder)]  # noqa: PTH112
        old, self.events, changes = self.events, None, set()
        try:
            if folders:
                new = _watch(folders)
                changes |= next(new)
                self.events = new
        except FileNotFoundError:
            # A folder went away just now. Its event, or else the next poll, leads here again.
            self.events = old
            return set()
        except (OSError, RuntimeError) as error:
            self._complain("", f"Files cannot be watched ({error}); rescanning every {POLL_SECONDS} s instead.")
        if old:
            changes |= next(old)
            old.close()
        return self._owners(changes)

    def _complain(self, about: str, message: str) -> None:
        if self.complaints.get(about) != message:
            logger.warning("%s", message)
        self.complaints[about] = message


def _watch(folders: list[str]) -> Events:
    return watch(
        *folders,
        watch_filter=lambda _, path: not path.endswith("/.git"),
        recursive=False,
        debounce=1000,
        step=100,
        rust_timeout=TICK_MILLISECONDS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )


def _folders_of(repository: Repository) -> set[str]:
    """Those of its snapshot, and the empty ones in which a file may appear."""
    root = repository.path
    folders = {root, *(f"{root}/{folder}" for folder in folders_above(manifest(repository.snapshot)))}
    listing = ("ls-files", "-z", "--others", "--exclude-standard", "--exclude=node_modules", "--directory")
    for top in git_records(Path(root), *listing):
        for folder, inside, files in os.walk(f"{root}/{top[:-1]}") if top.endswith("/") else ():
            is_foreign = any(Path(folder, mark).exists() for mark in (".git", *ENVIRONMENT_MARKERS))
            # Files that are not in the snapshot are ignored ones.
            if is_foreign or Path(folder) == home.home() or (files and folder not in folders):
                inside.clear()
            inside[:] = [name for name in inside if name != "node_modules"]
            folders.add(folder)
    # The watcher takes only paths that are UTF-8.
    return {folder for folder in folders if folder.encode(errors="replace").decode() == folder}
