import contextlib
import os
import signal
import subprocess
import time
from argparse import ArgumentParser
from pathlib import Path
from types import FrameType
from typing import Any

import httpx
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection

from patchdiff import home
from patchdiff.accounts.tokens import adopt_agents, create_sign_in_link
from patchdiff.errors import Conflict
from patchdiff.hosting.listening import Address, add_address_options, free_address
from patchdiff.ledger.repositories import checkout_root
from patchdiff.server import postgres
from patchdiff.server.children import python_command, start_child, stop_child, stop_orphans
from patchdiff.server.command import PlainCommand
from patchdiff.server.database import OWNER_LOCK, READY_LOCK, migrate
from patchdiff.server.first_accounts import connect_local_client, first_lead
from patchdiff.server.health import forget_local_worker
from patchdiff.server.locks import lock
from patchdiff.server.supervisor import Service, Supervisor
from patchdiff.trail.chain import OPERATOR

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Command(PlainCommand):
    help = "Run the database, a worker and the web server in the foreground, until SIGINT or SIGTERM."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", nargs="?", type=Path, help="a git checkout to register")
        add_address_options(parser)
        parser.add_argument("--demo", action="store_true", help="add a small shop project, and send it some changes")

    def handle(self, *args: Any, **options: Any) -> None:
        root = checkout_root(options["path"]) if options["path"] else None
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, _interrupt)
        with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as cleanup:
            if not cleanup.enter_context(lock("up", wait=False)):
                advice = "Use that one, stop it, or set PATCHDIFF_HOME to another folder."
                raise Conflict("already_running", f"PatchDIFF is already running on {home.home()}.", advice)
            cleanup.enter_context(lock(OWNER_LOCK, wait=True))
            stop_orphans()
            self._serve(cleanup, root, options)

    def _serve(self, cleanup: contextlib.ExitStack, root: Path | None, options: dict[str, Any]) -> None:
        address = free_address(options["host"], options["port"])
        # A first start makes the database, and is the slowest: silence would look like a hang.
        self.stdout.write(f"Starting PatchDIFF, with its state in {home.home()}")
        self.stdout.flush()
        supervisor = Supervisor()
        cleanup.callback(supervisor.stop)
        if not settings.DATABASE_URL:
            supervisor.add(Service("database", postgres.start_postgres, postgres.STOP_SIGNAL))
        migrate()
        lead = first_lead()
        connect_local_client(address.local_url)
        home.claim_checkouts()
        adopt_agents(OPERATOR)
        link = address.url + create_sign_in_link(lead, OPERATOR)
        cleanup.enter_context(lock(READY_LOCK, wait=True))
        supervisor.add(Service("worker", _start_worker, signal.SIGTERM))
        if root:
            call_command("repo", "add", str(root), "--if-new")
        connection.close()
        supervisor.add(Service("web server", lambda: _start_web(address), signal.SIGTERM))
        with httpx.Client(trust_env=False, verify=False) as client:
            while not _is_healthy(client, address.local_url):
                supervisor.revive()
                time.sleep(0.1)
        self.stdout.write(f"PatchDIFF is running at {address.url} (Ctrl-C stops it)")
        for notice in address.notices():
            self.stdout.write(notice)
        self.stdout.write(f"Sign in as {lead.name} with this one-time link: {link}")
        self.stdout.flush()
        if options["demo"]:
            demo = start_child(python_command("patchdiff.server.manage", "demo"), signal.SIGTERM, cwd=home.home())
            cleanup.callback(stop_child, demo, signal.SIGTERM)
        while True:
            supervisor.revive()
            time.sleep(0.2)


def _interrupt(number: int, frame: FrameType | None) -> None:
    # A second Ctrl-C must not cut the orderly stop short.
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    raise KeyboardInterrupt


def _start_worker() -> subprocess.Popen[bytes]:
    # The last worker's heartbeat must not vouch for this one.
    with contextlib.suppress(DatabaseError):
        forget_local_worker()
    connection.close()
    environment = os.environ | {"CELERY_SKIP_CHECKS": "1"}
    command = python_command("patchdiff.server.worker")
    return start_child(command, signal.SIGTERM, cwd=home.home(), env=environment, stdout=subprocess.DEVNULL)


def _start_web(address: Address) -> subprocess.Popen[bytes]:
    return start_child(address.command(), signal.SIGTERM, cwd=home.home(), env=address.environment())


def _is_healthy(client: httpx.Client, url: str) -> bool:
    try:
        return client.get(f"{url}/healthz").status_code == 200
    except httpx.TransportError:
        return False
