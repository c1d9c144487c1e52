"""Where a model is served, and which key may go there."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from patchdiff.errors import Malformed

PROTOCOLS = ("openai", "anthropic")
OWN_KEY = "PATCHDIFF_MODEL_KEY"
# Many shells have these set for other programs, so by themselves they go only to their own provider.
PROVIDER_KEYS = {"https://api.openai.com": "OPENAI_API_KEY", "https://api.anthropic.com": "ANTHROPIC_API_KEY"}
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Endpoint:
    url: str
    protocol: str
    model: str
    key: str = field(default="", repr=False)
    allow_other_model: bool = False

    @property
    def base_url(self) -> str:
        """The address that `/chat/completions` or `/messages` follows."""
        address = urlsplit(self.url)
        path = re.sub(r"/(chat/completions|messages)$", "", address.path.rstrip("/"))
        is_complete = path != address.path.rstrip("/") or re.search(r"/v\d\w*(/|$)", path)
        return f"{address.scheme}://{address.netloc}{path}{'' if is_complete else '/v1'}"

    def without_key(self, text: str) -> str:
        """Servers quote the key in their errors. A short one, such as `none`, is a placeholder and a common word."""
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text


def check_url(url: str) -> None:
    try:
        address = urlsplit(url)
        is_sound = address.scheme in ("http", "https") and address.hostname and address.port != 0
        is_sound = is_sound and "@" not in address.netloc and not address.query and not address.fragment
    except ValueError:
        is_sound = False
    if not is_sound or not url.isprintable() or " " in url:
        advice = "Give one such as http://127.0.0.1:8080/v1, with no password or query. Keys come from the environment."
        raise Malformed("endpoint_invalid", "The endpoint is not a plain http or https address.", advice)


def provider_variable(url: str) -> str:
    """The usual variable for the key, if this is a provider's own address."""
    address = urlsplit(url)
    return PROVIDER_KEYS.get(f"{address.scheme}://{address.netloc.lower().removesuffix(':443')}", "")


def usual_variable(url: str) -> str:
    return next((name for name in (OWN_KEY, provider_variable(url)) if name and os.environ.get(name)), "")


def key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not (key and key.isascii() and key.isprintable()):
        # Someone may have given the key itself in place of a name.
        named = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "that was named for the key"
        advice = "Set it to the key, on one line, where the loop runs."
        raise Malformed("key_missing", f"The environment variable {named} holds no key.", advice)
    return key
