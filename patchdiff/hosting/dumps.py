"""Running pg_dump and pg_restore on the installation's database."""

import os
import subprocess
from pathlib import Path

from django.conf import settings
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from patchdiff.errors import Unavailable
from patchdiff.server.database import client_program
from patchdiff.server.programs import install_advice

# Messages only point at rows, and a sweep sends them again. A heartbeat would vouch for a worker that is gone.
PASSING = ("pgmq.q_*", "pgmq.a_*", "server_heartbeat")
# So that any database user can take the dump in.
PORTABLE = ("--no-owner", "--no-privileges")


def _run(name: str, *arguments: str) -> None:
    if (program := client_program(name)) is None:
        raise Unavailable("postgres_missing", f"{name} is not installed.", install_advice("postgresql"))
    address = {key: str(value) for key, value in conninfo_to_dict(settings.DATABASE_CONNINFO).items()}
    # Other users can read a command line.
    password = {"PGPASSWORD": address.pop("password")} if "password" in address else {}
    command = [str(program), "--no-password", f"--dbname={make_conninfo(**address)}", *PORTABLE, *arguments]
    done = subprocess.run(command, env=os.environ | password, capture_output=True, check=False)
    if done.returncode:
        advice = f"Mend that and try again. {name} must be no older than the PostgreSQL that the data comes from."
        raise Unavailable(f"{name}_failed", done.stderr.decode(errors="replace").strip()[-2000:], advice)


def dump(file: Path) -> None:
    """As of one moment, while others go on writing."""
    _run("pg_dump", "--format=custom", f"--file={file}", *(f"--exclude-table-data={table}" for table in PASSING))


def load(file: Path) -> None:
    """All of it or nothing."""
    _run("pg_restore", "--single-transaction", "--no-comments", str(file))
