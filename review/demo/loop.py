"""A change made by the built-in loop. The demo has no model, so the replies come from a script that says so."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from patchdiff.client.connection import Connection
from patchdiff.client.loop.endpoints import Endpoint
from patchdiff.client.loop.engine import run_round
from patchdiff.client.loop.journal import Journal
from patchdiff.client.loop.limits import Limits

MODEL = "demo-script"
PATCH = """shop/orders.py
<<<<<<< SEARCH
        if quantity < 1:
=======
        if price < 0:
            raise ValueError("price must not be negative")
        if quantity < 1:
>>>>>>> REPLACE
"""
TEST = """
tests/test_prices.py
<<<<<<< SEARCH
=======
import pytest


def test_a_price_is_never_negative(order):
    order.add("gift", 0)
    with pytest.raises(ValueError, match="price"):
        order.add("teapot", -1)
>>>>>>> REPLACE
"""
# The first would apply, but it stopped for length, so the loop takes none of it and asks again.
REPLIES = [(PATCH, "length"), (PATCH + TEST, "stop")]


def negative_prices(agent: Connection, path: str) -> None:
    with _scripted_model() as url:
        run_round(Journal(agent, agent.get(path)["id"]), Endpoint(url, "openai", MODEL), Limits(tools=False))


@contextlib.contextmanager
def _scripted_model() -> Iterator[str]:
    replies = iter(REPLIES)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            text, reason = next(replies, REPLIES[-1])
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": reason}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"model": MODEL, "choices": [choice]}).encode())

        def log_message(self, format: str, *arguments: Any) -> None:
            """The terminal belongs to the server's own log."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
