"""Measuring a request as it arrives, and refusing an oversized one. Django would first spool all of it to disk."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from patchdiff.errors import TooLarge
from patchdiff.limits import MAX_REQUEST_BYTES, MIB

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]
GONE = {"type": "http.disconnect"}


def limit_request_size(application: Application) -> Application:
    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        declared = dict(scope.get("headers", ())).get(b"content-length")
        if int(declared or 0) > MAX_REQUEST_BYTES:
            await _refuse(send)
            return
        received = 0

        async def counted() -> Mapping[str, Any]:
            nonlocal received
            if received > MAX_REQUEST_BYTES:
                return GONE
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_REQUEST_BYTES:
                await _refuse(send)
                return GONE
            if declared is None and received and "body" in message and not message.get("more_body"):
                # REST framework takes a body without a length for none, and would drop a guard or a mode unnoticed.
                scope["headers"] = [*scope["headers"], (b"content-length", b"%d" % received)]
            return message

        async def unless_refused(message: Mapping[str, Any]) -> None:
            if received <= MAX_REQUEST_BYTES:
                await send(message)

        await application(scope, counted, unless_refused)

    return limited


async def _refuse(send: Send) -> None:
    message = f"A request holds at most {MAX_REQUEST_BYTES // MIB} MiB."
    refusal = TooLarge("request_too_large", message, "Split the work into several transactions.")
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": json.dumps({"error": refusal.as_json()}).encode()})
