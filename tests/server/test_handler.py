"""Downloads are sent as they are made, and only while someone takes them."""

import asyncio
import itertools
from concurrent.futures import ThreadPoolExecutor

from django.http import StreamingHttpResponse

from patchdiff.web.handler import Handler

SCOPE = {"type": "http", "method": "GET", "path": "/", "headers": []}


def test_an_endless_download_ends_and_is_closed_when_its_caller_leaves(monkeypatch):
    made, sent = [], []
    response = StreamingHttpResponse(made.append(number) or b"%d" % number for number in itertools.count())
    monkeypatch.setattr(Handler, "get_response", lambda *_: response)

    async def download():
        messages = asyncio.Queue()
        messages.put_nowait({"type": "http.request"})

        async def send(message):
            sent.append(message.get("body"))
            if len(sent) == 3:
                messages.put_nowait({"type": "http.disconnect"})

        await asyncio.wait_for(Handler()(SCOPE, messages.get, send), 30)

    # Playwright may be running an event loop in this thread.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, download()).result()
    assert (sent[1:3], response.closed) == ([b"0", b"1"], True)
    assert len(made) <= 3
