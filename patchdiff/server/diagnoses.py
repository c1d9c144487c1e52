"""What `patchdiff doctor` looks at. Each function says what it found, or raises a refusal that says what to do."""

import os
from pathlib import Path

import httpx
from django.conf import settings

from patchdiff import home
from patchdiff.client.connection import server_url
from patchdiff.errors import Unavailable
from patchdiff.git import git
from patchdiff.server import database, postgres
from patchdiff.server.locks import is_held


def git_program() -> str:
    return git(Path("/"), "--version").decode().strip()


def state_folder() -> str:
    if home.folder("keys").stat().st_uid != os.geteuid():
        advice = "Run as that user, or set PATCHDIFF_HOME to a folder of your own."
        raise Unavailable("folder_foreign", f"{home.home()} belongs to another user.", advice)
    return str(home.home())


def postgresql() -> str:
    if not settings.DATABASE_URL:
        return f"private, run from {postgres.programs_folder()}"
    database.connect()
    return "DATABASE_URL answers"


def server() -> str:
    if not is_held("up"):
        return "not running; `patchdiff up` starts it"
    try:
        parts = httpx.get(f"{server_url()}/healthz", trust_env=False, timeout=15).json()
    except (httpx.HTTPError, ValueError):
        parts = {"web server": False}
    if silent := [part for part, works in parts.items() if not works]:
        raise Unavailable("unhealthy", f"No answer from: {', '.join(silent)}.", "See the output of `patchdiff up`.")
    return f"running at {server_url()}"
