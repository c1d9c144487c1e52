"""The state folder, PATCHDIFF_HOME, and the places inside it."""

import os
import secrets
import sys
import tempfile
from pathlib import Path

import platformdirs

from patchdiff.canonical import sha256_of

# A socket's path holds 103 bytes on macOS and 107 on Linux; "/.s.PGSQL.5432" takes 14 of them.
MAX_SOCKET_FOLDER_BYTES = 88


def home() -> Path:
    if chosen := os.environ.get("PATCHDIFF_HOME"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0 and sys.platform == "linux":
        return Path("/var/lib/patchdiff")
    return platformdirs.user_data_path("patchdiff").resolve()


def folder(*names: str) -> Path:
    """A folder inside the state folder, created on first use and closed to other users."""
    path = home()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in names:
        path /= name
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def socket_folder() -> Path:
    inside = home() / "socket"
    # libpq reads a comma in `host` as a list of hosts.
    if len(os.fsencode(inside)) <= MAX_SOCKET_FOLDER_BYTES and "," not in str(inside):
        return inside
    return Path("/tmp") / f"patchdiff-{os.geteuid()}-{sha256_of(os.fsencode(home()))[:16]}"


def client_file() -> Path:
    """Where `up` leaves its address and an agent token for the local command line."""
    return home() / "client.json"


def claim_checkouts() -> None:
    """The web process says that its state folder is the one beside the checkouts."""
    (folder("run") / "checkouts").touch()


def has_checkouts() -> bool:
    """False for a further worker. What it has at a checkout's path, if anything, is not that checkout."""
    return (home() / "run" / "checkouts").exists()


def write_private(path: Path, content: bytes) -> None:
    """Replace `path` in one step, readable by its owner alone."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(content)
    Path(draft.name).replace(path)


def secret_key() -> str:
    path = folder("keys") / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            try:
                path.hardlink_to(draft.name)
            except FileExistsError:
                # Another process got there first; both must use its key.
                return path.read_text()
    return path.read_text()
