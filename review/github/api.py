"""GitHub's REST API. The token goes to the configured address and nowhere else; nothing here can merge."""

import contextlib
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, TypeVar

import httpx
import msgspec
from django.conf import settings
from django.utils import timezone

from patchdiff.client.connection import LOOPBACK
from patchdiff.errors import Conflict, NotFound, Refusal, Unavailable
from review.github.models import RateLimit, Reply
from review.outside import client_for, one_line, web_address

T = TypeVar("T")
Commit = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40}([0-9a-f]{24})?\Z")]
HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
MAX_PAGES = 50
LONGEST_WAIT = 3600
SECONDS_BETWEEN_WRITES = 1


class User(msgspec.Struct):
    login: str


class Place(msgspec.Struct):
    id: int


class End(msgspec.Struct):
    ref: Annotated[str, msgspec.Meta(pattern=r"\A[^\x00-\x20*?\[]+\Z")]
    sha: Commit
    # Null once a fork is deleted.
    repo: Place | None = None


class Pull(msgspec.Struct):
    number: int
    html_url: Annotated[str, msgspec.Meta(pattern=r"\Ahttps?://[!-~]+\Z")]
    state: Literal["open", "closed"]
    title: str
    head: End
    base: End
    body: str | None = None
    user: User | None = None
    draft: bool = False
    merged_at: str | None = None
    merged_by: User | None = None
    # Until it is merged, this is only GitHub's trial merge.
    merge_commit_sha: Commit | None = None


def is_configured() -> bool:
    return bool(settings.PATCHDIFF_GITHUB_API and settings.PATCHDIFF_GITHUB_TOKEN)


def limited_until() -> datetime | None:
    limits = RateLimit.objects.filter(api=settings.PATCHDIFF_GITHUB_API, until__gt=timezone.now())
    return limits.values_list("until", flat=True).first()


class GitHub:
    """The calls about one repository, made one after another."""

    def __init__(self, http: httpx.Client, place: str) -> None:
        self.http, self.place = http, place
        self.root = f"{settings.PATCHDIFF_GITHUB_API}/repos/{place}"
        self.may_write_at = 0.0

    def pull(self, number: int) -> Pull:
        return self._get(f"{self.root}/pulls/{number}", Pull)[0]

    def open_pulls(self, **filters: str) -> list[Pull]:
        pulls, url = [], str(httpx.URL(f"{self.root}/pulls", params={"state": "open", "per_page": 100, **filters}))
        for _ in range(MAX_PAGES):
            page, url = self._get(url, list[Pull])
            pulls += page
            if not url:
                return pulls
        raise _failed(f"GitHub lists more than {MAX_PAGES} pages of open pull requests.")

    def create_pull(self, **fields: str) -> Pull:
        return _read(self._post("pulls", fields), Pull)

    def create_status(self, commit: str, **fields: str) -> None:
        self._post(f"statuses/{commit}", fields)

    def _get(self, url: str, shape: type[T]) -> tuple[T, str]:
        """With the address of the next page, if there is one."""
        known = Reply.objects.filter(url=url).first()
        response = self._send("GET", url, headers={"If-None-Match": known.etag} if known else {})
        if known and response.status_code == httpx.codes.NOT_MODIFIED:
            return msgspec.convert(known.body, shape), known.next_url
        body, next_url = _read(response, shape), response.links.get("next", {}).get("url", "")
        if etag := response.headers.get("ETag"):
            kept = {"etag": etag, "body": msgspec.to_builtins(body), "next_url": next_url}
            Reply.objects.update_or_create(url=url, defaults=kept)
        return body, next_url

    def _post(self, path: str, fields: dict[str, str]) -> httpx.Response:
        time.sleep(max(self.may_write_at - time.monotonic(), 0))
        try:
            return self._send("POST", f"{self.root}/{path}", json=fields)
        finally:
            self.may_write_at = time.monotonic() + SECONDS_BETWEEN_WRITES

    def _send(self, method: str, url: str, **request: Any) -> httpx.Response:
        if not url.startswith(f"{settings.PATCHDIFF_GITHUB_API}/"):
            raise _failed("GitHub's next page is not at the configured address, and was not fetched.")
        if until := limited_until():
            raise _limited(until)
        try:
            response = self.http.request(method, url, **request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise _failed(f"GitHub did not answer: {_safe(str(error) or type(error).__name__)}") from None
        _keep_to_limit(response)
        if response.is_success or response.status_code == httpx.codes.NOT_MODIFIED:
            return response
        raise self._refusal(response)

    def _refusal(self, response: httpx.Response) -> Refusal:
        said = f"GitHub answered {response.status_code} for {self.place}: {_complaint(response)}"
        if response.is_server_error:
            return _failed(said)
        if response.is_redirect:
            return Conflict("github_moved", said, "Have a lead give its new name as `github_repository` in the policy.")
        if response.status_code == httpx.codes.NOT_FOUND:
            advice = "Check the number and the policy's `github_repository`, and that the server's token may see it."
            return NotFound("github_not_found", said, advice)
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            advice = "Give the server a PATCHDIFF_GITHUB_TOKEN that may write pull requests and commit statuses."
            return Conflict("github_forbidden", said, advice)
        return Conflict("github_refused", said, "Mend that on GitHub, and try again.")


@contextlib.contextmanager
def connect(place: str) -> Iterator[GitHub]:
    address, token = web_address(settings.PATCHDIFF_GITHUB_API), settings.PATCHDIFF_GITHUB_TOKEN
    is_private = address and (address.scheme == "https" or address.host in LOOPBACK)
    if not (address and is_private and token and token.isascii() and token.isprintable()):
        advice = "Start it with PATCHDIFF_GITHUB_TOKEN, and with the API's https address as PATCHDIFF_GITHUB_API."
        raise Conflict("github_unconfigured", "The server is not set up for GitHub.", advice)
    with client_for(address) as http:
        http.headers.update(HEADERS | {"Authorization": f"Bearer {token}"})
        yield GitHub(http, place)


def _keep_to_limit(response: httpx.Response) -> None:
    headers, limits = response.headers, RateLimit.objects.filter(api=settings.PATCHDIFF_GITHUB_API)
    is_spent, retry_after = headers.get("X-RateLimit-Remaining") == "0", headers.get("Retry-After", "")
    is_refused = response.status_code == httpx.codes.TOO_MANY_REQUESTS or (
        response.status_code == httpx.codes.FORBIDDEN
        and (is_spent or bool(retry_after) or "rate limit" in response.text.lower())
    )
    if not is_refused and not is_spent:
        limits.delete()
        return
    earlier, reset = limits.values_list("refusals", flat=True).first() or 0, headers.get("X-RateLimit-Reset", "")
    if retry_after.isdecimal():
        seconds = float(retry_after)
    elif is_spent and reset.isdecimal():
        seconds = float(reset) - time.time()
    else:
        seconds = 60 * 2 ** min(earlier, 6)
    until = timezone.now() + timedelta(seconds=min(max(seconds, 1), LONGEST_WAIT))
    limit = {"until": until, "refusals": earlier + is_refused}
    RateLimit.objects.update_or_create(api=settings.PATCHDIFF_GITHUB_API, defaults=limit)
    if is_refused:
        raise _limited(until)


def _limited(until: datetime) -> Refusal:
    message = f"GitHub's rate limit holds until {until:%H:%M:%S} UTC."
    return Unavailable("github_rate_limited", message, "Try again then.", until=until.isoformat())


def _failed(message: str) -> Refusal:
    return Unavailable("github_failed", message, "Try again; if it lasts, check PATCHDIFF_GITHUB_API.")


def _read(response: httpx.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise _failed(f"GitHub's reply cannot be read: {_safe(str(error))}") from None


def _complaint(response: httpx.Response) -> str:
    try:
        said = response.json()
        errors = [
            e if isinstance(e, str) else e.get("message") or f"{e['field']} is {e['code']}"
            for e in said.get("errors", [])
        ]
        return _safe("; ".join([said["message"], *errors]))
    except (ValueError, LookupError, TypeError, AttributeError):
        return _safe(response.reason_phrase)


def _safe(text: str) -> str:
    """A proxy's error may quote the request, and complaints are stored and shown."""
    return one_line(text.replace(settings.PATCHDIFF_GITHUB_TOKEN, "(token)"), 500)
