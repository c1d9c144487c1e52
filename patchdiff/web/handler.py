"""Running our views, which are all synchronous, from the event loop.

Django's own handler starts a thread for each request and goes to it three times. That is a third of a light call.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, TypeVar

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.signals import request_started
from django.db import close_old_connections
from django.http import FileResponse, HttpResponseBase, StreamingHttpResponse

from patchdiff.web.request_size import Receive, Send

T = TypeVar("T")
# A request that waits for news holds one. They are started as they are needed.
MOST_THREADS = 4096

_threads = ThreadPoolExecutor(MOST_THREADS, "request")


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: dict[str, Any], receive: Receive, send: Send) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        with body:
            response = await _in_thread(lambda: self._respond(scope, body))
        try:
            if isinstance(response, StreamingHttpResponse):
                response.streaming_content = _pulled(iter(response), receive)
            await self.send_response(response, send)
        finally:
            if not response.closed:
                await _in_thread(response.close)

    def _respond(self, scope: dict[str, Any], body: IO[bytes]) -> HttpResponseBase:
        request_started.send(sender=type(self), scope=scope)
        request, refusal = self.create_request(scope, body)
        response = self.get_response(request) if request else refusal
        assert response is not None
        if isinstance(response, FileResponse):
            response.block_size = self.chunk_size
        elif not response.streaming:
            response.close()
        return response


async def _in_thread(work: Callable[[], T]) -> T:
    def leaving_no_connection() -> T:
        try:
            return work()
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(_threads, leaving_no_connection)


async def _pulled(pieces: Iterator[bytes], receive: Receive) -> AsyncIterator[bytes]:
    """One at a time and until the caller leaves. A slow download holds no thread and no connection meanwhile."""
    gone = asyncio.ensure_future(receive())
    try:
        while not gone.done() and (piece := await _in_thread(lambda: next(pieces, None))) is not None:
            yield piece
    finally:
        gone.cancel()
