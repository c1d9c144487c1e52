"""`patchdiff connect`."""

import shutil
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click

from patchdiff.client import connection as connections
from patchdiff.client.checkout import find_repository, is_related
from patchdiff.client.connect import instructions
from patchdiff.client.connect.clients import ALIASES, CLIENTS, Client, http_entry, stdio_entry
from patchdiff.client.connect.files import text_of, with_instructions, with_server, write_files
from patchdiff.client.connect.tokens import agent_and_token
from patchdiff.client.output import reports, say, say_json
from patchdiff.client.saved import save_agent
from patchdiff.client.tools.table import DEFAULT_PROFILE, PROFILES
from patchdiff.errors import Refusal
from patchdiff.git import git, top_folder


@click.command()
@click.argument("agent", type=click.Choice([*CLIENTS, *ALIASES]), default="mcp", metavar="[claude|codex|cursor|mcp]")
@click.option("--repo", help="The repository's name. Found by itself inside a checkout or worktree.")
@click.option("--name", help="The agent's account, as reviewers will see it.")
@click.option("--write", is_flag=True, help="Write the set-up into this checkout, instead of printing it.")
@click.option("--http", is_flag=True, help="Reach the server's /mcp, with nothing installed beside the agent.")
@click.option("--profile", type=click.Choice(list(PROFILES)), help="The MCP profile (default: agent).")
@click.option(
    "--worktree",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="No MCP: the agent edits this git worktree, which is made if need be, and submits with --from-git.",
)
@reports
def connect(
    agent: str,
    repo: str | None,
    name: str | None,
    write: bool,
    http: bool,
    profile: str | None,
    worktree: Path | None,
    as_json: bool,
) -> None:
    """Print or write the set-up of a coding agent, with a token of its own and short instructions.

    Away from the server's machine, set PATCHDIFF_URL, and PATCHDIFF_TOKEN to your own token or the agent's.
    """
    if worktree and (http or profile):
        raise click.UsageError("--worktree uses the command line, so --http and --profile do not apply.")
    kind = ALIASES.get(agent, agent)
    client, here = CLIENTS[kind], top_folder(Path.cwd())
    connection = connections.connect(as_connected_agent=False)
    repository = find_repository(connection, repo, here)
    root = worktree or (_checkout_of(repository, here, repo) if write else None)
    if worktree:
        _make_worktree(worktree, repository, _checkout_of(repository, here, repo))
    elif root:
        # Tried before a token is made, so that a file that we cannot add to leaves nothing behind.
        with_server(client, text_of(root / client.settings_file), {})
    default = _account_name(worktree.name) if worktree else kind
    name, token = agent_and_token(connection, repository["name"], name, default)
    saved = save_agent(connection.url, repository["name"], name, token, worktree) if root else None

    def existing(file: str) -> str:
        return text_of(root / file) if root else ""

    told = instructions.for_worktree(_program()) if worktree else instructions.for_tools(profile or DEFAULT_PROFILE)
    files = {client.instructions_file: with_instructions(client, existing(client.instructions_file), told)}
    if not worktree:
        choices = {"repo": repository["name"]} | ({"profile": profile} if profile else {})
        entry = _entry(client, connection.url, choices, token, saved, http)
        files = {client.settings_file: with_server(client, existing(client.settings_file), entry)} | files
    tracked = write_files(root, files) if root else []
    result = {"name": name, "repository": repository["name"], "url": connection.url, "token": token}
    result |= {"folder": root and str(root), "files": files, "tracked": tracked}
    if as_json:
        say_json(result)
    else:
        say(_written(client, result, http, bool(worktree)) if root else _to_paste(client, result))


def _program() -> str:
    """Agents start their servers with a PATH of their own, which seldom has our environment on it."""
    beside = Path(sys.executable).with_name("patchdiff")
    return str(beside) if beside.exists() else shutil.which("patchdiff") or "patchdiff"


def _account_name(folder: str) -> str:
    return "".join(one if one.isalnum() or one in "._-" else "-" for one in folder).strip("._-")[:64] or "agent"


def _checkout_of(repository: dict[str, Any], here: Path | None, named: str | None) -> Path:
    if here and is_related(here, repository):
        return here
    if top_folder(registered := Path(repository["path"])) == registered:
        return registered
    # On another machine we cannot tell a clone from a stranger, and take the user's word.
    if here and named:
        return here
    message = f"There is no checkout of {repository['name']} here to set up."
    raise Refusal("not_a_repository", message, "Run this inside your clone, with --repo.")


def _make_worktree(worktree: Path, repository: dict[str, Any], source: Path) -> None:
    if str(worktree) == repository["path"]:
        message = "That is the registered checkout, where edits would go around the review."
        raise Refusal("worktree_invalid", message, "Name a new folder beside it.")
    if top_folder(worktree) == worktree:
        return
    if worktree.exists() and any(worktree.iterdir()):
        message = f"{worktree} has files in it, and is not a git worktree."
        raise Refusal("worktree_invalid", message, "Name a new or empty folder, or a worktree of the repository.")
    # Detached, so that the repository gains no branch before a publication.
    git(source, "worktree", "add", "--quiet", "--detach", "--", str(worktree))


def _entry(
    client: Client, url: str, choices: dict[str, str], token: str, saved: Path | None, http: bool
) -> dict[str, Any]:
    """Settings that are written into a checkout hold no token: they might be committed."""
    if http:
        return http_entry(client, f"{url}/mcp?{urlencode(choices)}", None if saved else token)
    command = [_program(), "mcp", *(part for name, value in choices.items() for part in (f"--{name}", value))]
    environment = {"PATCHDIFF_AGENT_FILE": str(saved)} if saved else {"PATCHDIFF_URL": url, "PATCHDIFF_TOKEN": token}
    return stdio_entry(client, command, environment)


def _to_paste(client: Client, result: dict[str, Any]) -> str:
    lines = [f"Set-up of {client.title} as {result['name']} in {result['repository']}."]
    lines += ["It holds the token, so keep it out of git. --write sets it up without that risk."]
    for file, text in result["files"].items():
        lines += ["", f"==> {file}", text.rstrip("\n")]
    return "\n".join(lines)


def _written(client: Client, result: dict[str, Any], http: bool, is_worktree: bool) -> str:
    lines = [f"Connected {client.title} as {result['name']} to {result['repository']}. In {result['folder']}:"]
    for file in result["files"]:
        lines.append(f"  {file}" + (" (git tracks it; it holds no secret)" if file in result["tracked"] else ""))
    if http:
        lines.append(f"Its shell needs: export PATCHDIFF_TOKEN={result['token']}")
    last_step = "There, `patchdiff` acts as that agent." if is_worktree else client.last_step
    return "\n".join([*lines, f"Start {client.title} in that folder. {last_step}"])
