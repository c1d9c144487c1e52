"""The web server's address, and the command that starts it. `up` and `web` share them."""

import os
import socket
from argparse import ArgumentParser
from typing import NamedTuple

import psutil
from django.conf import settings

from patchdiff.errors import Conflict
from patchdiff.hosting.environment import bracketed
from patchdiff.server.children import python_command

# Each way to say "every address", and the one by which this machine then reaches itself.
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Address(NamedTuple):
    host: str
    port: int

    @property
    def local_url(self) -> str:
        return f"http://{bracketed(EVERY_ADDRESS.get(self.host, self.host))}:{self.port}"

    @property
    def url(self) -> str:
        return settings.PATCHDIFF_PUBLIC_URL or self.local_url

    def names(self) -> list[str]:
        """What a browser on the network may put in its Host header."""
        machine = socket.gethostname()
        hosts = _own_addresses(self.host) if self.host in EVERY_ADDRESS else [self.host]
        by_name = [] if _is_loopback(self.host) else [machine, f"{machine.partition('.')[0]}.local"]
        return [*map(bracketed, hosts), *by_name]

    def notices(self) -> list[str]:
        if _is_loopback(self.host) or self.url.startswith("https:"):
            return []
        hosts = [host for host in _own_addresses(self.host) if not _is_loopback(host)]
        urls = [Address(host, self.port).local_url for host in hosts] if self.host in EVERY_ADDRESS else []
        return [
            *(f"On the network: {url}" for url in urls),
            "Tokens and code cross the network unencrypted. For TLS, add a proxy and set PATCHDIFF_PUBLIC_URL.",
        ]

    def command(self) -> list[str]:
        options = ["--lifespan=off", "--ws=none", "--log-level=warning", "--timeout-graceful-shutdown=2"]
        place = [f"--host={self.host}", f"--port={self.port}"]
        return python_command("uvicorn", "patchdiff.asgi:application", *place, *options, "--no-access-log")

    def environment(self) -> dict[str, str]:
        return os.environ | {"PATCHDIFF_ALLOWED_HOSTS": " ".join([*settings.ALLOWED_HOSTS, *self.names()])}


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def _own_addresses(like: str) -> list[str]:
    """Less those that need a zone, which browsers do not take."""
    found = [address for addresses in psutil.net_if_addrs().values() for address in addresses]
    return [one.address for one in found if one.family == _family(like) and "%" not in one.address]


def add_address_options(parser: ArgumentParser) -> None:
    meaning = "the address to listen on; 0.0.0.0 serves the network (default: %(default)s)"
    parser.add_argument("--host", default="127.0.0.1", help=meaning)
    parser.add_argument("--port", type=int, default=8420, help="default: %(default)s; 0 picks a free one")


def free_address(host: str, port: int) -> Address:
    host = host.strip("[]") or "0.0.0.0"
    try:
        with socket.create_server((host, port), family=_family(host)) as probe:
            return Address(host, probe.getsockname()[1])
    except (OSError, OverflowError, TypeError) as error:
        advice = "Choose another with --port or --host."
        raise Conflict("address_unavailable", f"Cannot listen on {host}, port {port}: {error}", advice) from None
