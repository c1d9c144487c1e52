"""The web process's application."""

import asyncio
import os
from typing import Any

import django
from django.core.handlers.wsgi import WSGIHandler
from django.urls import get_resolver
from django.utils.module_loading import import_string

from patchdiff.loading import loading
from patchdiff.web.handler import Handler
from patchdiff.web.request_size import Receive, Send, limit_request_size

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "patchdiff.settings")
os.environ["PATCHDIFF_PROCESS"] = "web"

with loading():
    django.setup()
    site = Handler()
    # What the MCP tools call, from their own threads.
    rest = WSGIHandler()
    # Load every view now, so that a broken one stops the start and not the first request.
    _ = get_resolver().url_patterns
_mcp: list[Any] = []


async def route(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    if scope.get("path") != "/mcp":
        await site(scope, receive, send)
        return
    if not _mcp:
        # The SDK takes about a second to load, which neither the start nor other requests should wait for.
        _mcp[:] = [await asyncio.to_thread(import_string, "patchdiff.client.mcp.http.serve")]
    await _mcp[0](rest, scope, receive, send)


application = limit_request_size(route)
