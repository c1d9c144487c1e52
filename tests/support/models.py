"""A model server on loopback that speaks both protocols from a script, and misbehaves when the script says so."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Says:
    text: str = ""
    # Each a name and its arguments.
    calls: list = field(default_factory=list)
    # One of FAULTS.
    fault: str = ""
    model: str = ""
    prompt_tokens: int = 0
    whole: bool = False
    # Seconds of silence after the first half of the reply.
    stall: float = 0


@dataclass
class Fails:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


# With the exit code that each deserves. In all of them the text and the calls arrive whole.
FAULTS = {"garbage": 2, "no_terminator": 3, "length": 3, "error": 3, "dropped": 3}


def calls(*pairs):
    return Says(calls=list(pairs))


def _pieces(text):
    return [text[start : start + 37] for start in range(0, len(text), 37)]


def openai_events(says, model, tokens):
    stop = "length" if says.fault == "length" else "tool_calls" if says.calls else "stop"
    usage = {"prompt_tokens": tokens, "completion_tokens": 7}
    made = [
        {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for number, (name, arguments) in enumerate(says.calls)
    ]
    if says.whole:
        message = {"role": "assistant", "content": says.text, "tool_calls": made}
        return {"model": model, "choices": [{"message": message, "finish_reason": stop}], "usage": usage}
    deltas = [{"role": "assistant", "content": None}, *({"content": piece} for piece in _pieces(says.text))]
    for index, call in enumerate(made):
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        for piece in _pieces(call["function"]["arguments"]):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    choices = [*([{"index": 0, "delta": delta}] for delta in deltas), [{"delta": {}, "finish_reason": stop}]]
    chunks = [*({"model": model, "choices": one} for one in choices), {"model": model, "choices": [], "usage": usage}]
    error = 'data: {"error": {"message": "The server is overloaded", "type": "server_error"}}\n\n'
    return [": keep-alive\n\n", *(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)], error, "data: [DONE]\n\n"


def anthropic_events(says, model, tokens):
    stop = "max_tokens" if says.fault == "length" else "tool_use" if says.calls else "end_turn"
    blocks = [{"type": "text", "text": says.text}] if says.text else []
    blocks += [{"type": "tool_use", "id": f"toolu_{n}", "name": c[0], "input": c[1]} for n, c in enumerate(says.calls)]
    usage = {"input_tokens": 1, "cache_read_input_tokens": tokens - 1, "output_tokens": 1}
    message = {"type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    if says.whole:
        return message | {"content": blocks, "stop_reason": stop, "usage": usage | {"output_tokens": 7}}

    def event(kind, **data):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"

    events = [event("message_start", message=message), event("ping"), event("not_invented_yet")]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(block["text"])]
        else:
            pieces = _pieces(json.dumps(block["input"]))
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        events.append(event("content_block_start", index=index, content_block=block | empty))
        events += [event("content_block_delta", index=index, delta=delta) for delta in deltas]
        events.append(event("content_block_stop", index=index))
    events.append(event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 7}))
    return events, event("error", error={"type": "overloaded_error", "message": "Overloaded"}), event("message_stop")


def wire(protocol, says, model="small", tokens=100):
    made = (anthropic_events if protocol == "anthropic" else openai_events)(says, says.model or model, tokens)
    if says.whole:
        return json.dumps(made).encode()
    events, error, terminator = made
    endings = {"garbage": ['data: {"choices": [}\n\n', terminator], "error": [error, terminator]}
    return "".join(events + (endings | {"no_terminator": [], "dropped": []}).get(says.fault, [terminator])).encode()


@dataclass
class Received:
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def prompt(self):
        return json.dumps(self.body["messages"], ensure_ascii=False)


class ModelServer(ThreadingHTTPServer):
    """It plays its script in order, and repeats the last entry. A function there is given the request."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.received = [], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def play(self, *script):
        self.script, self.received = list(script), []

    def handle_error(self, request, client_address):
        """Clients hang up on a bad reply, and some are killed."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        server.received.append(request)
        says = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        says = says(request) if callable(says) else says
        protocol = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai"}.get(self.path)
        if protocol is None:
            says = Fails(404, "No such path")
        if isinstance(says, Fails):
            self._send(says.status, json.dumps({"error": {"message": says.message}}).encode(), says.headers)
            return
        body = wire(protocol, says, request.body["model"], says.prompt_tokens or len(raw) // 4)
        headers = {} if says.whole else {"Content-Type": "text/event-stream"}
        headers |= {"Content-Length": len(body) + 9} if says.fault == "dropped" else {}
        self._send(200, body, headers, says.stall)

    def _send(self, status, body, headers, stall=0):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        time.sleep(stall)
        self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *arguments):
        pass
