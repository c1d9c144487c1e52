"""MCP over streamable HTTP, inside the web process.

Nothing is kept between requests. Each gets a server of its own, whose tools call REST with the caller's token.
"""

import contextlib
import secrets
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import httpx
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from patchdiff.canonical import sha256_of
from patchdiff.client.connection import Connection
from patchdiff.client.mcp.server import in_thread, server_for
from patchdiff.client.tools.session import Session
from patchdiff.client.tools.table import DEFAULT_PROFILE, call, require_profile
from patchdiff.errors import Forbidden, Malformed, Refusal
from patchdiff.limits import MAX_REQUEST_BYTES

Rest = Callable[..., Iterable[bytes]]
SESSION_HEADER = "mcp-session-id"
COOKIE = "patchdiff_connection"
QUERY = ("profile", "repo", "change", "connection")


class InProcess(Connection):
    """REST without a socket: no address, certificate or proxy is in the way, and the call stays in one thread."""

    def __init__(self, rest: Rest, request: Request) -> None:
        def as_caller(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
            # So that host checks, rate limits and the addresses in replies are those of a direct call.
            for name in ("host", "authorization"):
                environ[f"HTTP_{name.upper()}"] = request.headers.get(name, "")
            environ["REMOTE_ADDR"] = request.client.host if request.client else ""
            environ["PATH_INFO"] = environ["PATH_INFO"].encode().decode("latin-1")
            return rest(environ, start_response)

        self.url = f"{request.scope['scheme']}://localhost"
        transport = httpx.WSGITransport(as_caller, raise_app_exceptions=False)
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", transport=transport, trust_env=False)


async def serve(rest: Rest, scope: Scope, receive: Receive, send: Send) -> None:
    """`rest` is the server's own WSGI application."""
    request = Request(scope, receive)
    connection = InProcess(rest, request)
    try:
        # Only to have the token and the host name checked, before anything else is read.
        await in_thread(partial(connection.get, "/account"))
        _check_origin(request)
        profile = require_profile(request.query_params.get("profile") or DEFAULT_PROFILE)
        session = _session(request, connection)
    except Refusal as refusal:
        await _refusal_response(refusal)(scope, receive, send)
        return
    server = server_for(profile, partial(call, session, profile))
    naming: dict[str, str] = {}
    server.middleware.append(partial(_name_connection, naming))

    async def send_with_name(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(naming | {"Cache-Control": "no-store"})
        await send(message)

    transport = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_REQUEST_BYTES
    )
    async with transport.run():
        with contextlib.suppress(ClientDisconnect):
            await transport.handle_request(scope, receive, send_with_name)


def _check_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    if origin and origin.partition("://")[2] != request.headers.get("host"):
        raise Forbidden("origin_refused", "A page of another site cannot call this server.", "Call it from a program.")


def _session(request: Request, connection: Connection) -> Session:
    query = request.query_params
    usage = f"The address takes {', '.join(QUERY)}, as in /mcp?profile=agent&repo=NAME."
    if unknown := query.keys() - QUERY:
        raise Malformed("request_malformed", f"`{min(unknown)[:80]}` is not known.", usage)
    change = query.get("change", "")
    if change and not (change.isdecimal() and len(change) < 18):
        raise Malformed("request_malformed", "`change` must be a change's number.", usage)
    # A client that keeps neither header nor cookie has one connection for each token and repository.
    name = query.get("connection") or request.headers.get(SESSION_HEADER) or request.cookies.get(COOKIE)
    key = sha256_of(ascii((name, query.get("repo"), change)).encode())
    return Session(connection, query.get("repo"), int(change) if change else None, key)


async def _name_connection(
    headers: dict[str, str], ctx: ServerRequestContext[Any, Any], call_next: CallNext
) -> HandlerResult:
    """A handshake begins a connection. Its name is no secret: it selects only among its own token's connections."""
    if ctx.method == "initialize":
        headers[SESSION_HEADER] = secrets.token_hex(16)
    elif ctx.method == "server/discover":
        # From protocol version 2026-07-28 on, there is no session header.
        headers["Set-Cookie"] = f"{COOKIE}={secrets.token_hex(16)}; Path=/mcp; HttpOnly; SameSite=Strict"
    return await call_next(ctx)


def _refusal_response(refusal: Refusal) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
    if "retry_after" in refusal.details:
        headers["Retry-After"] = str(refusal.details["retry_after"])
    return JSONResponse({"error": refusal.as_json()}, refusal.status, headers)
