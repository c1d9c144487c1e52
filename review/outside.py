"""What GitHub, webhooks and mail share: a link back to us, and a client for one address."""

import httpx
from django.conf import settings

from patchdiff.client.connection import LOOPBACK, server_url
from patchdiff.tls import trusted

TIMEOUT_SECONDS = 10


def link_to(path: str) -> str:
    """From configuration, never from a request's Host header."""
    return f"{settings.PATCHDIFF_PUBLIC_URL or server_url()}{path}"


def client_for(address: httpx.URL) -> httpx.Client:
    return httpx.Client(
        headers={"User-Agent": "PatchDIFF"},
        timeout=TIMEOUT_SECONDS,
        follow_redirects=False,
        # A proxy cannot reach this machine's loopback.
        trust_env=address.host not in LOOPBACK,
        verify=address.scheme == "https" and trusted(),
    )


def web_address(text: str) -> httpx.URL | None:
    """None unless it is an http or https address with a host, and without a password."""
    try:
        address = httpx.URL(text)
        is_whole = address.scheme in ("http", "https") and address.host and 0 <= (address.port or 0) < 65536
    except (httpx.InvalidURL, ValueError):
        return None
    return address if is_whole and not address.userinfo and text.isprintable() and " " not in text else None


def one_line(text: str, most: int) -> str:
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"
