"""Reading the variables that settings depend on. A wrong one stops the start, with what it should be."""

import os
import sys
from typing import TypeVar
from urllib.parse import urlsplit

Default = TypeVar("Default", int, None)


def whole_number(name: str, default: Default, least: int = 0) -> int | Default:
    given = os.environ.get(name, "").strip()
    if given and not (given.isdecimal() and int(given) >= least):
        sys.exit(f"{name} is {given!r}.\nSet it to a whole number from {least} up, or leave it unset.")
    return int(given) if given else default


def one_of(name: str, default: str, *others: str) -> str:
    given = os.environ.get(name, "").strip().lower() or default
    if given not in (default, *others):
        sys.exit(f"{name} is {given!r}.\nSet it to one of: {', '.join((default, *others))}.")
    return given


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def public_address() -> tuple[str, str]:
    """PATCHDIFF_PUBLIC_URL, spelt as a browser spells its origin, and its host name. Both are empty if it is unset."""
    given = os.environ.get("PATCHDIFF_PUBLIC_URL", "").strip()
    if not given:
        return "", ""
    try:
        parts = urlsplit(given)
        usual_port = {"http": 80, "https": 443}[parts.scheme]
        host = bracketed((parts.hostname or "").encode("idna").decode())
        if host and not (parts.path.strip("/") or parts.query or parts.fragment or parts.username):
            return f"{parts.scheme}://{host}{'' if parts.port in (None, usual_port) else f':{parts.port}'}", host
    except (KeyError, ValueError):
        pass
    sys.exit("PATCHDIFF_PUBLIC_URL cannot be used.\nGive a scheme and a host, and no path: https://gate.example.com")
