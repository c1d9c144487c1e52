"""Talking to a server over REST."""

import json
import os
from typing import Any
from urllib.parse import urlsplit

import httpx

from patchdiff.client.saved import connected_agent, local_settings
from patchdiff.errors import Unauthenticated, Unavailable, refusal_from_json
from patchdiff.tls import trusted

DEFAULT_URL = "http://127.0.0.1:8420"
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def server_url() -> str:
    return (os.environ.get("PATCHDIFF_URL") or local_settings().get("url") or DEFAULT_URL).rstrip("/")


def _address(url: str) -> str:
    return url.replace("//localhost:", "//127.0.0.1:")


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        try:
            self.http = httpx.Client(
                base_url=f"{url}/api/v1",
                headers={b"Authorization": b"Bearer " + token.strip().encode()},
                timeout=httpx.Timeout(300, connect=10),
                # A proxy cannot reach this machine's loopback, and loading certificates is most of our start-up time.
                trust_env=urlsplit(url).hostname not in LOOPBACK,
                verify=not url.startswith("http://") and trusted(),
            )
        except (httpx.InvalidURL, ValueError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> Unavailable:
        advice = "Start it with `patchdiff up`, or set PATCHDIFF_URL to where it runs."
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            advice = "Check the address. If the certificate is your own, name its file in SSL_CERT_FILE."
        return Unavailable("server_unreachable", f"No PatchDIFF server answers at {self.url}: {error}", advice)

    def send(self, method: str, path: str, body: Any = None, /, **query: Any) -> httpx.Response:
        given = {name: value for name, value in query.items() if value is not None}
        content = None if body is None else json.dumps(body)
        try:
            response = self.http.request(
                method, path, content=content, params=given, headers={"Content-Type": "application/json"}
            )
        except httpx.TransportError as error:
            raise self._unreachable(error) from None
        if response.is_success:
            return response
        try:
            refusal = refusal_from_json(response.status_code, response.json()["error"])
        except (ValueError, KeyError, TypeError):
            refusal = self._unreachable(ValueError(f"the reply was HTTP {response.status_code}"))
        raise refusal

    def get(self, path: str, /, **query: Any) -> Any:
        return self.send("GET", path, **query).json()

    def post(self, path: str, /, **body: Any) -> Any:
        return self.send("POST", path, {name: value for name, value in body.items() if value is not None}).json()


def connect(*, as_connected_agent: bool = True) -> Connection:
    """As the environment says; else as `patchdiff connect` set it up; else as `up` last left it on this machine."""
    token = os.environ.get("PATCHDIFF_TOKEN")
    saved = (connected_agent() if as_connected_agent and not token else {}) or local_settings()
    url = (os.environ.get("PATCHDIFF_URL") or saved.get("url") or DEFAULT_URL).rstrip("/")
    # A stored token is for its own server alone, and is never sent to another.
    if not token and _address(url) == _address(saved.get("url", "")):
        token = saved.get("token")
    if not token:
        raise Unauthenticated(
            "unauthenticated",
            f"There is no token for {url}.",
            "Start a server here with `patchdiff up`, or set PATCHDIFF_URL and PATCHDIFF_TOKEN.",
        )
    return Connection(url, token)
