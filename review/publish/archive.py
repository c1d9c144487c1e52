"""A snapshot as a tar file."""

import io
import os
import tarfile
import time
from collections import defaultdict

from patchdiff.edits.files import EXECUTABLE, SUBMODULE, SYMLINK
from patchdiff.ledger.blobs import read_blobs
from patchdiff.ledger.snapshots import manifest


def archive_of(snapshot: str) -> bytes:
    """Compressed with gzip. A file whose bytes the ledger does not hold is empty, with a comment that says so."""
    places = defaultdict(list)
    for path, entry in manifest(snapshot).items():
        places[entry.blob].append((path, entry.mode))
    packed, now = io.BytesIO(), int(time.time())
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1, format=tarfile.PAX_FORMAT) as archive:
        for blob, content in read_blobs(places):
            for path, mode in places[blob]:
                member = tarfile.TarInfo(path)
                member.mtime, member.mode = now, 0o755 if mode in (EXECUTABLE, SUBMODULE) else 0o644
                if content is None:
                    member.pax_headers = {"comment": "too large or purged"}
                elif mode == SUBMODULE:
                    member.type = tarfile.DIRTYPE
                elif mode == SYMLINK:
                    member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content)
                else:
                    member.size = len(content)
                archive.addfile(member, io.BytesIO(content or b""))
    return packed.getvalue()
