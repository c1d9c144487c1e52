"""The private PostgreSQL under PATCHDIFF_HOME. It listens on a Unix socket in a closed folder, and nowhere else."""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import psycopg

from patchdiff import home
from patchdiff.errors import Unavailable
from patchdiff.server.children import start_child, stop_child
from patchdiff.server.programs import OLDEST_POSTGRES, install_advice, postgres_installations

# PostgreSQL's "fast" shutdown: roll back, write a checkpoint, exit.
STOP_SIGNAL = signal.SIGINT
START_SECONDS = 120
SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "max_connections": "150",
    "jit": "off",
}


def data_folder() -> Path:
    return home.home() / "postgres" / "data"


def log_file() -> Path:
    return home.folder("logs") / "postgres.log"


def programs_folder() -> Path:
    """The installation that can open our data, or the newest one if there is no data yet."""
    installed = postgres_installations()
    version_file = data_folder() / "PG_VERSION"
    version = int(version_file.read_text()) if version_file.exists() else max(installed, default=None)
    if version is None:
        message = f"No PostgreSQL server, version {OLDEST_POSTGRES} or later, is installed."
        raise Unavailable("postgres_missing", message, install_advice("postgresql"))
    if version not in installed:
        message = f"The data in {data_folder()} is from PostgreSQL {version}, which is not installed."
        raise Unavailable("postgres_missing", message, f"Install PostgreSQL {version}, or upgrade it with pg_upgrade.")
    return installed[version]


def _service_account() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return None
    for name in ("patchdiff", "postgres"):
        with contextlib.suppress(KeyError):
            return pwd.getpwnam(name)
    command = ["useradd", "--system", "--no-create-home", "--shell", "/usr/sbin/nologin", "patchdiff"]
    if not shutil.which("useradd") or subprocess.run(command, check=False).returncode:
        message = "PostgreSQL cannot run as root, and there is no service account for it."
        raise Unavailable("account_missing", message, "Create a system user named patchdiff.")
    return pwd.getpwnam("patchdiff")


def _own_folder(path: Path, account: pwd.struct_passwd | None) -> None:
    path.mkdir(mode=0o700, exist_ok=True)
    owner = path.lstat().st_uid
    if path.is_symlink() or owner not in (os.geteuid(), account.pw_uid if account else None):
        raise Unavailable("folder_foreign", f"{path} belongs to another user.", "Run as that user, or remove it.")
    path.chmod(0o700)
    if account and owner != account.pw_uid:
        os.chown(path, account.pw_uid, account.pw_gid)


@contextlib.contextmanager
def _launch_options() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """How PostgreSQL's own programs should name its folder and its socket's folder, and how to start them."""
    account = _service_account()
    folders = [home.folder() / "postgres", home.socket_folder()]
    for folder in folders:
        _own_folder(folder, account)
    options: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if account:
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    if not account or sys.platform != "linux":
        yield str(folders[0]), str(folders[1]), options
        return
    # The folders above ours are root's and stay closed, so the service account gets in through open descriptors.
    descriptors = [os.open(folder, os.O_RDONLY | os.O_DIRECTORY) for folder in folders]
    try:
        yield f"/proc/self/fd/{descriptors[0]}", f"/proc/self/fd/{descriptors[1]}", options | {"pass_fds": descriptors}
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _initialise(programs: Path, folder: str, options: dict[str, Any]) -> None:
    # Built aside and then renamed, so that an interrupted first start leaves no half-made data.
    draft = data_folder().with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    command = [
        str(programs / "initdb"),
        "-D",
        f"{folder}/draft",
        "-U",
        "patchdiff",
        "-A",
        "trust",
        "-E",
        "UTF8",
        "--no-locale",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise Unavailable("postgres_failed", f"initdb failed: {done.stderr.strip()}", "Run `patchdiff doctor`.")
    draft.rename(data_folder())


def _clear_leftovers() -> None:
    """Stop what is left of a server that lost its owner, and remove lock files whose pid means nothing now.

    The caller holds the database lock, so no server here has an owner.
    """
    if not (data_folder() / "postmaster.pid").exists():
        leftovers = []
    else:
        processes = psutil.process_iter(["name", "cwd"])
        leftovers = [p for p in processes if p.info["name"] == "postgres" and p.info["cwd"] == str(data_folder())]
    for stop_signal in (signal.SIGQUIT, signal.SIGKILL):
        for process in leftovers:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(stop_signal)
        _, leftovers = psutil.wait_procs(leftovers, timeout=3)
    (data_folder() / "postmaster.pid").unlink(missing_ok=True)
    (home.socket_folder() / ".s.PGSQL.5432.lock").unlink(missing_ok=True)


def start_postgres() -> subprocess.Popen[bytes]:
    """Start the server, and return once its database takes connections."""
    programs = programs_folder()
    with _launch_options() as (folder, sockets, options), log_file().open("ab") as log:
        if not data_folder().exists():
            _initialise(programs, folder, options)
        _clear_leftovers()
        settings = SETTINGS | {"unix_socket_directories": f'"{sockets}"'}
        command = [str(programs / "postgres"), "-D", f"{folder}/data", *(f"--{k}={v}" for k, v in settings.items())]
        server = start_child(command, STOP_SIGNAL, stdout=log, stderr=log, **options)
    try:
        _create_database(server)
    except BaseException:
        stop_child(server, STOP_SIGNAL)
        raise
    return server


def _create_database(server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    address: dict[str, Any] = {"host": str(home.socket_folder()), "port": 5432, "user": "patchdiff"}
    while server.poll() is None and time.monotonic() < deadline:
        try:
            with psycopg.connect(dbname="postgres", autocommit=True, **address) as connection:
                if not connection.execute("SELECT FROM pg_database WHERE datname = 'patchdiff'").rowcount:
                    connection.execute("CREATE DATABASE patchdiff")
                return
        except psycopg.OperationalError:
            time.sleep(0.05)
    last_lines = "\n".join(log_file().read_text(errors="replace").splitlines()[-5:])
    raise Unavailable("postgres_failed", f"PostgreSQL did not start:\n{last_lines}", f"See {log_file()}.")
