"""Snapshots: immutable maps of path to blob and mode, stored as trees of folders named by their digests."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.db import connection

from patchdiff.canonical import canonical_json, digest_of, sha256_of
from patchdiff.edits.files import FOLDER
from patchdiff.ledger.models import RENEWAL

EMPTY = digest_of({})
MAX_CACHED_FOLDERS = 50_000
SELECT = "SELECT digest, entries FROM ledger_folder WHERE digest = ANY(string_to_array(%s, ' '))"
UNLEASED = f"""
SELECT DISTINCT wanted FROM unnest(%(snapshots)s::text[]) wanted
WHERE NOT EXISTS (SELECT FROM ledger_lease WHERE snapshot = wanted AND at > statement_timestamp() - {RENEWAL})
"""
# One message, and so one transaction. Its locks keep collection off the folders until the leases are there to be seen;
# no other writer waits for them. Rows go in by order of key, so that two writers of new folders cannot wait on each
# other. Canonical JSON holds no line break.
STORE = f"""
SELECT FROM ledger_folder WHERE digest = ANY(string_to_array(%(digests)s, chr(10)) || %(snapshots)s::text[])
    AND EXISTS ({UNLEASED}) FOR KEY SHARE;
INSERT INTO ledger_folder (digest, entries)
SELECT * FROM unnest(string_to_array(%(digests)s, chr(10)), string_to_array(%(entries)s, chr(10))) ORDER BY 1
ON CONFLICT DO NOTHING;
INSERT INTO ledger_lease (snapshot) {UNLEASED} AND EXISTS (SELECT FROM ledger_folder WHERE digest = wanted)
"""
HOLD = f"""
WITH held AS (SELECT digest FROM ledger_folder WHERE digest IN ({UNLEASED}) FOR KEY SHARE),
leased AS (INSERT INTO ledger_lease (snapshot) SELECT digest FROM held)
SELECT EXISTS (SELECT FROM held) OR NOT EXISTS ({UNLEASED})
"""


class Entry(NamedTuple):
    blob: str
    mode: str


Listing = Mapping[str, Entry]

# A digest names one content for ever, so nothing here can go stale.
_cache: dict[str, Listing] = {}


def _listings(digests: Iterable[str]) -> dict[str, Listing]:
    found = {digest: {} if digest == EMPTY else _cache.get(digest) for digest in digests}
    listings = {digest: listing for digest, listing in found.items() if listing is not None}
    if missing := found.keys() - listings.keys():
        if len(_cache) > MAX_CACHED_FOLDERS:
            _cache.clear()
        for digest, entries in read_folders(missing):
            listings[digest] = _cache[digest] = {name: Entry(*entry) for name, entry in json.loads(entries).items()}
    return listings


def read_folders(digests: Iterable[str]) -> list[tuple[str, str]]:
    with connection.cursor() as cursor:
        cursor.execute(SELECT, [" ".join(digests)])
        rows: list[tuple[str, str]] = cursor.fetchall()
    return rows


def is_stored(snapshot: str) -> bool:
    """If it is, collection now spares it for a while. Ask this of any snapshot that a cache or a link has named."""
    if snapshot == EMPTY:
        return True
    with connection.cursor() as cursor:
        cursor.execute(HOLD, {"snapshots": [snapshot]})
        return bool(cursor.fetchone()[0])


def folder_listing(snapshot: str, folder: str) -> Listing:
    """What is directly inside `folder`. A subfolder's entry has the mode FOLDER, and its digest as its blob."""
    listing = _listings([snapshot])[snapshot]
    for name in folder.split("/") if folder else ():
        entry = listing.get(name)
        if entry is None or entry.mode != FOLDER:
            return {}
        listing = _listings([entry.blob])[entry.blob]
    return listing


def entry_at(snapshot: str, path: str) -> Entry | None:
    folder, _, name = path.rpartition("/")
    entry = folder_listing(snapshot, folder).get(name)
    return entry if entry and entry.mode != FOLDER else None


def difference(old: str, new: str) -> dict[str, tuple[Entry | None, Entry | None]]:
    """The files that differ, with their entry on each side. Folders that are the same are not read."""
    files = {}
    level = [("", old, new)]
    while level:
        listings = _listings(digest for _, *pair in level for digest in pair)
        deeper = []
        for prefix, old_digest, new_digest in level:
            before, after = listings[old_digest], listings[new_digest]
            for name in before.keys() | after.keys():
                if before.get(name) == after.get(name):
                    continue
                (old_file, old_folder), (new_file, new_folder) = _sides(before.get(name)), _sides(after.get(name))
                if old_file != new_file:
                    files[prefix + name] = (old_file, new_file)
                if old_folder != new_folder:
                    deeper.append((f"{prefix}{name}/", old_folder, new_folder))
        level = deeper
    return files


def _sides(entry: Entry | None) -> tuple[Entry | None, str]:
    return (None, entry.blob) if entry and entry.mode == FOLDER else (entry, EMPTY)


def manifest(snapshot: str) -> dict[str, Entry]:
    """Every file of a snapshot."""
    files = {}
    level = [("", snapshot)]
    while level:
        listings = _listings(digest for _, digest in level)
        deeper = []
        for prefix, digest in level:
            for name, entry in listings[digest].items():
                if entry.mode == FOLDER:
                    deeper.append((f"{prefix}{name}/", entry.blob))
                else:
                    files[prefix + name] = entry
        level = deeper
    return files


def folders_above(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the paths, at any depth, except the top one."""
    folders = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def derive(snapshot: str, changes: Mapping[str, Entry | None]) -> str:
    """Store and return `snapshot` with some files replaced or deleted. Their blobs must be stored already."""
    new_folders: dict[str, str] = {}
    derived = _derive(snapshot, changes, new_folders) if changes else snapshot
    if new_folders:
        folders = {"digests": "\n".join(new_folders), "entries": "\n".join(new_folders.values())}
        with connection.cursor() as cursor:
            # The old one too: when a scan replaces it, others may have just read it from the repository's row.
            cursor.execute(STORE, folders | {"snapshots": [snapshot, derived]})
    return derived


def _derive(digest: str, changes: Mapping[str, Entry | None], new_folders: dict[str, str]) -> str:
    before = _listings([digest])[digest]
    after = dict(before)
    below: dict[str, dict[str, Entry | None]] = {}
    for path, entry in changes.items():
        name, slash, rest = path.partition("/")
        if slash:
            below.setdefault(name, {})[rest] = entry
        elif entry:
            after[name] = entry
        elif _sides(before.get(name))[0]:
            del after[name]
    for name, inner in below.items():
        folder = _derive(_sides(before.get(name))[1], inner, new_folders)
        if folder != EMPTY:
            after[name] = Entry(folder, FOLDER)
        elif name in after and after[name].mode == FOLDER:
            del after[name]
    entries = canonical_json(after)
    new_folders[derived := sha256_of(entries.encode())] = entries
    return derived
