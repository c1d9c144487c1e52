"""Sending a payload through the provider's SDK, which waits out rate limits and retries failed requests."""

import importlib
import re
import time
from collections.abc import Callable, Generator
from typing import Any

import httpx2

from patchdiff.client.connection import LOOPBACK
from patchdiff.client.loop.endpoints import OWN_KEY, Endpoint
from patchdiff.client.loop.events import incomplete
from patchdiff.client.loop.payloads import Dialect
from patchdiff.client.loop.replies import error_text
from patchdiff.errors import Refusal

HTTP_RETRIES = 3
# The SDKs add headers from the environment: an organisation, a second key, whatever the user set for another program.
KEPT_HEADERS = (
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
    "anthropic-version",
)
OVER_CONTEXT = re.compile(r"(?i)context.{0,12}(length|size|window)|prompt is too long|request_too_large")
ADVICE = {
    401: f"Put the key in {OWN_KEY}, or name its variable with --key-env.",
    403: "Check that the key may use this model.",
    404: "Check the address, --protocol and the model's name.",
    429: "Wait, or check the account's quota, and then resume the change.",
}


class _Http(httpx2.Client):
    """An SDK takes a late answer for a failed connection, and would wait for it three times more.

    It lets only its own errors through.
    """

    sdk_error: type[Exception]

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        try:
            return super().send(request, **options)
        except httpx2.ReadTimeout as error:
            raise self.sdk_error("No answer in time") from error


class Provider:
    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self.endpoint, self.seconds = endpoint, seconds
        # Each SDK takes seconds to import, and a run needs only one.
        self.sdk = importlib.import_module(endpoint.protocol)
        address = httpx2.URL(endpoint.base_url)
        http = _Http(
            follow_redirects=False,
            trust_env=address.host not in LOOPBACK,
            verify=address.scheme == "https",
            event_hooks={"request": [self._set_headers]},
        )
        is_anthropic = endpoint.protocol == "anthropic"
        self.sdk_error = http.sdk_error = self.sdk.AnthropicError if is_anthropic else self.sdk.OpenAIError
        self.path = "/messages" if is_anthropic else "/chat/completions"
        self.client = (self.sdk.Anthropic if is_anthropic else self.sdk.OpenAI)(
            # Given no key, an SDK would look for one by itself.
            api_key="unused",
            base_url=endpoint.base_url,
            http_client=http,
            max_retries=HTTP_RETRIES,
            timeout=httpx2.Timeout(seconds, connect=10),
        )

    def _set_headers(self, request: httpx2.Request) -> None:
        for name in [name for name in request.headers if name not in KEPT_HEADERS]:
            del request.headers[name]
        if self.endpoint.key and self.endpoint.protocol == "anthropic":
            request.headers["x-api-key"] = self.endpoint.key
        elif self.endpoint.key:
            request.headers["authorization"] = f"Bearer {self.endpoint.key}"

    def send(self, payload: str, check_wanted: Callable[[], None]) -> Generator[bytes, None, None]:
        """The answer's raw bytes. `check_wanted` raises when no one waits for them any more."""
        try:
            response = self.client.post(
                self.path,
                cast_to=httpx2.Response,
                content=payload.encode(),
                options={"headers": {"Content-Type": "application/json"}},
                stream=True,
            )
        except self.sdk.APIStatusError as error:
            raise self._refused(error.status_code, error.body) from None
        except self.sdk_error as error:
            if isinstance(error.__cause__, httpx2.ReadTimeout):
                raise self._late() from None
            why = self.endpoint.without_key(str(error.__cause__ or error))
            message = f"No model server answers at {self.endpoint.base_url}: {why}"
            raise Refusal("endpoint_failed", message, "Start it, or correct the endpoint.") from None
        deadline = time.monotonic() + self.seconds
        try:
            for chunk in response.iter_bytes():
                check_wanted()
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout("")
                yield chunk
        except (httpx2.TimeoutException, self.sdk.APITimeoutError):
            raise self._late() from None
        except (httpx2.HTTPError, self.sdk.APIError):
            raise incomplete("the connection broke before its terminator") from None
        finally:
            response.close()

    def _late(self) -> Refusal:
        return incomplete(f"it had not ended after {self.seconds:g} seconds", "Raise --timeout.")

    def _refused(self, status: int, body: Any) -> Refusal:
        said = self.endpoint.without_key(error_text(body or ""))[:500]
        message = f"{self.endpoint.base_url}{self.path} answered HTTP {status}" + (f": {said}" if said else ".")
        if status == 413 or (status != 429 and OVER_CONTEXT.search(said)):
            return Refusal("budget_exceeded", message, "Lower --budget to what this model's context holds.")
        advice = ADVICE.get(status, "Look at the model server's log, and then resume the change.")
        return Refusal("endpoint_failed", message, advice, http_status=status, said=said)


def give_way(dialect: Dialect, refusal: Refusal) -> bool:
    """Give up what the endpoint seems to have refused. False if there is nothing left to give up."""
    status, said = refusal.details.get("http_status"), refusal.details.get("said", "").lower()
    if status not in (400, 404, 422, 500, 501):
        return False
    if dialect.limit_name == "max_tokens" and "max_completion_tokens" in said:
        dialect.limit_name = "max_completion_tokens"
    elif dialect.tools and re.search(r"tool|function|jinja", said):
        dialect.tools = False
    elif dialect.usage and re.search(r"stream_options|include_usage", said):
        dialect.usage = False
    elif dialect.stream and re.search(r"\bstream", said):
        dialect.stream = False
    elif dialect.tools and status in (400, 422, 501):
        dialect.tools = dialect.usage = False
    else:
        return False
    return True
