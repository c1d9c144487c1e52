"""The tools as a server of the official MCP SDK, for either transport."""

import json
import logging
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from patchdiff.client.tools.table import INSTRUCTIONS, PROFILES, capability
from patchdiff.client.tools.tool import Json, Tool

VERSION = version("patchdiff-server")
HANDSHAKES = ("initialize", "server/discover")
CLIENT_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
# The SDK announces every transport that it starts, which over HTTP is one for each request.
logging.getLogger("mcp").setLevel(logging.WARNING)


async def in_thread(work: Callable[[], Json]) -> Json:
    """Each call gets a thread at once. In a shared pool, a few dozen long polls would keep all other calls waiting."""
    return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))


def server_for(profile: str, call: Callable[[str, Json | None], Json]) -> Server[Any]:
    async def list_tools(context: ServerRequestContext[Any], params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in PROFILES[profile]])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return _result(await in_thread(lambda: call(params.name, params.arguments)))

    async def advertise(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if ctx.method in HANDSHAKES and isinstance(result, dict):
            ours = {"patchdiff": capability(profile, _asked(dict(ctx.params or {})))}
            # Twice, since some clients drop a capability that they do not know unless it is `experimental`.
            result["capabilities"] |= ours | {"experimental": ours}
        return result

    server: Server[Any] = Server(
        "patchdiff",
        version=VERSION,
        instructions=INSTRUCTIONS[profile],
        get_tool_input_schema=lambda name: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.append(advertise)
    return server


def _asked(params: Json) -> Any:
    theirs = params.get("capabilities") or (params.get("_meta") or {}).get(CLIENT_CAPABILITIES)
    return theirs.get("patchdiff") or (theirs.get("experimental") or {}).get("patchdiff") if theirs else None


def _listed(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=True) if tool.read_only else None
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def _result(reply: Json) -> types.CallToolResult:
    # A file's name or an echoed argument can hold half a surrogate pair, which UTF-8 cannot carry.
    text = json.dumps(reply, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(text=text)],
        structured_content=json.loads(text),
        is_error=reply["status"] == "rejected",
    )


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
