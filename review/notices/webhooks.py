"""Posting a notice, signed as the Standard Webhooks specification has it."""

import base64
import hmac
import secrets
import time

import httpx

from patchdiff.canonical import canonical_json
from review.notices.models import Delivery, Outcome, Webhook
from review.outside import client_for

SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signature(secret: str, id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    return "v1," + base64.b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()


def post(delivery: Delivery, webhook: Webhook) -> tuple[Outcome, str]:
    """The reply's body is never read: a receiver can neither fill our memory nor show a lead an inner service."""
    body, id, timestamp = canonical_json(delivery.notice).encode(), str(delivery.key), str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(webhook.secret, id, timestamp, body),
    }
    address = httpx.URL(webhook.url)
    try:
        with client_for(address) as http, http.stream("POST", address, content=body, headers=headers) as response:
            said = f"HTTP {response.status_code}" + (", which is not followed" if response.is_redirect else "")
    except (httpx.HTTPError, UnicodeError) as error:
        # Other errors can quote what the receiver sent.
        why = f"No connection: {error}" if isinstance(error, httpx.ConnectError) else type(error).__name__
        return Outcome.WAITING, why
    if response.is_success:
        return Outcome.DELIVERED, said
    return Outcome.FAILED if response.status_code == httpx.codes.GONE else Outcome.WAITING, said
