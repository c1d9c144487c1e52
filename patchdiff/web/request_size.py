"""Refusing an oversized request as it arrives. Django would first spool all of it to disk."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from patchdiff.errors import TooLarge
from patchdiff.limits import MAX_REQUEST_BYTES, MIB

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
Application = Callable[[dict[str, Any], Receive, Send], Awaitable[None]]


def limit_request_size(application: Application) -> Application:
    async def limited(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        declared = dict(scope.get("headers", ())).get(b"content-length", b"0")
        if int(declared) > MAX_REQUEST_BYTES:
            await _refuse(send)
            return
        received = 0

        async def counted() -> Mapping[str, Any]:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= MAX_REQUEST_BYTES:
                return message
            await _refuse(send)
            return {"type": "http.disconnect"}

        await application(scope, counted, send)

    return limited


async def _refuse(send: Send) -> None:
    message = f"A request holds at most {MAX_REQUEST_BYTES // MIB} MiB."
    refusal = TooLarge("request_too_large", message, "Split the work into several transactions.")
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": json.dumps({"error": refusal.as_json()}).encode()})
