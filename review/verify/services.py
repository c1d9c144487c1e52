"""What policy has started before a suite's command: a private PostgreSQL, and the set-up command."""

import shlex
from pathlib import Path

from patchdiff.server.programs import install_advice, postgres_installations
from review.policy import Policy
from review.verify.sandbox.workspace import CannotRun
from review.verify.toolchain import Toolchain, installation_of

# Its presence in the run's output names the step that failed.
UNREADY = "unready"
# The server lives and dies inside the sandbox, so it is thrown away with it.
POSTGRES = """
export PGHOST="$TMPDIR/postgres" PGPORT=5432 PGUSER=postgres PGDATABASE=postgres PATH="$PATH":{programs}
: "${{DATABASE_URL:=postgresql://postgres@{host}:5432/postgres}}"; export DATABASE_URL
echo "PostgreSQL did not start" > {unready}
{programs}/initdb -D "$PGHOST" -U postgres -A trust -E UTF8 --locale=C --no-sync > /dev/null || exit
trap '{programs}/pg_ctl -D "$PGHOST" -s -m immediate stop' EXIT
{programs}/pg_ctl -D "$PGHOST" -s -l "$PGHOST/log" -o "-F -k $PGHOST -h '{listen}'" start ||
  {{ cat "$PGHOST/log"; exit 1; }}
"""


def _postgres_programs() -> Path:
    installed = postgres_installations()
    if not installed:
        raise CannotRun("The policy asks for PostgreSQL, which this worker lacks.", install_advice("postgresql"))
    return installed[max(installed)]


def with_services(toolchain: Toolchain) -> tuple[Toolchain, Path | None]:
    if not toolchain.policy.postgres:
        return toolchain, None
    programs = _postgres_programs()
    return toolchain.varied(places=[*toolchain.surroundings.places, *installation_of(programs / "initdb")]), programs


def after_set_up(command: str, policy: Policy, postgres: Path | None, out: str) -> str:
    unready = shlex.quote(f"{out}/{UNREADY}")
    lines = []
    if postgres:
        # On the worker's own network, a port would be open to others, or be the worker's own database.
        listen = "localhost" if policy.sandbox and not policy.network else ""
        host = listen or "$(echo \"$PGHOST\" | sed 's,/,%2F,g')"
        lines.append(POSTGRES.format(programs=shlex.quote(str(postgres)), host=host, listen=listen, unready=unready))
    if policy.setup_command:
        # In this shell, so that what it exports holds for the tests.
        lines += [f'echo "The set-up command failed" > {unready}', "set -e", "{", policy.setup_command, "} || exit"]
        lines.append("set +e")
    return "\n".join([*lines, f"rm {unready}", command] if lines else [command])
