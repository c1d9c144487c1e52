"""`patchdiff mcp`."""

import secrets
from pathlib import Path

import anyio
import click

from patchdiff.client.connection import connect
from patchdiff.client.mcp.server import serve_stdio, server_for
from patchdiff.client.tools.replies import rejected
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.table import DEFAULT_PROFILE, PROFILES, call
from patchdiff.client.tools.tool import Json
from patchdiff.errors import Refusal
from patchdiff.git import top_folder


@click.command()
@click.option("--profile", type=click.Choice(list(PROFILES)), default=DEFAULT_PROFILE, show_default=True)
@click.option("--repo", "repository", help="Default: the one that this folder belongs to, or the only one.")
@click.option("--change", type=click.IntRange(1), help="Work in this change. Default: one is opened when needed.")
def mcp(profile: str, repository: str | None, change: int | None) -> None:
    """Serve the MCP tools over standard input and output, as a client of the PatchDIFF server."""
    key, checkout = secrets.token_hex(16), None if repository else top_folder(Path.cwd())

    def call_server(name: str, arguments: Json | None) -> Json:
        nonlocal repository
        # Anew for each call: the server may start after this process, or come back on another port.
        try:
            session = Session(connect(), repository, change, key, checkout)
        except Refusal as refusal:
            return rejected(refusal)
        with session.connection.http:
            reply = call(session, profile, name, arguments)
        repository = session.repository_name
        return reply

    anyio.run(serve_stdio, server_for(profile, call_server))
