"""Servers on the loopback address that keep what they are sent."""

import contextlib
import email
import email.policy
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple


class Call(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes


@contextlib.contextmanager
def _serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def web_server(answer):
    """Yields its address. `answer` is given a `Call`, and returns a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = answer(Call(self.command, self.path, self.headers, sent))
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

        def log_message(self, *_):
            pass

    with _serving(Handler) as address:
        yield f"http://{address}"


class Post:
    """A mail server. An address in `refusing` gets that reply to RCPT."""

    def __init__(self):
        self.mails, self.refusing = [], {}

    def to(self, address):
        return [mail for recipients, mail in self.mails if address in recipients]

    @contextlib.contextmanager
    def running(self):
        post = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                post.converse(self.rfile, lambda line: self.wfile.write(f"{line}\r\n".encode()))

        with _serving(Handler) as address:
            self.url = f"smtp://{address}"
            yield self

    def converse(self, lines, say):
        recipients = []
        say("220 ready")
        for line in lines:
            verb, reply = line[:4].upper(), "250 ok"
            if verb == b"RCPT":
                recipients.append(line.decode().partition("<")[2].partition(">")[0])
                reply = self.refusing.get(recipients[-1], reply)
            elif verb == b"DATA":
                say("354 go on")
                text = b"".join(row.removeprefix(b".") for row in iter(lines.readline, b".\r\n"))
                self.mails.append((recipients, email.message_from_bytes(text, policy=email.policy.default)))
            say("221 bye" if verb == b"QUIT" else reply)
