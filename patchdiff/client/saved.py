"""Addresses and tokens that are kept in the state folder, so that no file in a checkout has to hold a secret."""

import json
import os
from pathlib import Path
from typing import Any

from patchdiff import home
from patchdiff.canonical import sha256_of
from patchdiff.errors import Unauthenticated

FOLDER = "agents"


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def local_settings() -> dict[str, Any]:
    """What `up` left for the command line on its own machine."""
    return _read(home.client_file())


def _file_of(url: str, repository: str, name: str) -> Path:
    return home.home() / FOLDER / f"{sha256_of(json.dumps([url, repository, name]).encode())[:16]}.json"


def saved_agent(url: str, repository: str, name: str) -> dict[str, Any]:
    return _read(_file_of(url, repository, name))


def _agents() -> dict[Path, dict[str, Any]]:
    return {path: _read(path) for path in (home.home() / FOLDER).glob("*.json")}


def save_agent(url: str, repository: str, name: str, token: str, worktree: Path | None) -> Path:
    home.folder(FOLDER)
    path, agents = _file_of(url, repository, name), _agents()
    for other, agent in agents.items():
        # A worktree has one agent.
        if other != path and str(worktree) in agent.get("worktrees", ()):
            agent["worktrees"].remove(str(worktree))
            home.write_private(other, json.dumps(agent).encode())
    worktrees = {*agents.get(path, {}).get("worktrees", ()), *([str(worktree)] if worktree else [])}
    agent = {"url": url, "repository": repository, "name": name, "token": token, "worktrees": sorted(worktrees)}
    home.write_private(path, json.dumps(agent).encode())
    return path


def connected_agent() -> dict[str, Any]:
    """The agent that PATCHDIFF_AGENT_FILE names, or else the one whose worktree we are in."""
    if named := os.environ.get("PATCHDIFF_AGENT_FILE"):
        if "token" not in (agent := _read(Path(named))):
            raise Unauthenticated("unauthenticated", f"{named} holds no token.", "Run `patchdiff connect` again.")
        return agent
    by_worktree = {folder: agent for agent in _agents().values() for folder in agent.get("worktrees", ())}
    places = [Path.cwd(), *Path.cwd().parents] if by_worktree else []
    return next((by_worktree[str(place)] for place in places if str(place) in by_worktree), {})
