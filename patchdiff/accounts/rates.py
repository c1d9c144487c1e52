"""Rate limits. They are counted in the web process's memory, so a call pays no query for them."""

import math
import threading
import time
from ipaddress import IPv6Network, ip_address

from django.conf import settings
from django.http import HttpRequest

from patchdiff.errors import TooFrequent

CALLS_A_MINUTE = 1200
FAILURES_A_MINUTE = 10
MINUTE = 60
MAX_CALLERS = 50_000


class Allowances:
    """A caller may use a minute's allowance at once, and it refills evenly."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # When each caller's allowance is whole again. The caller who was heard last comes last.
        self._whole_at: dict[object, float] = {}

    def wait(self, caller: object, a_minute: int, now: float, *, spend: bool) -> float:
        """Seconds until the caller may go on; 0 if it may now."""
        with self._lock:
            whole_at = max(self._whole_at.get(caller, now), now) + MINUTE / a_minute
            # Rounded, or the sum of many fractions could refuse the last call of an allowance.
            if (wait := round(whole_at - now - MINUTE, 4)) > 0:
                return wait
            if spend:
                self._whole_at.pop(caller, None)
                self._whole_at[caller] = whole_at
                if len(self._whole_at) > MAX_CALLERS:
                    del self._whole_at[next(iter(self._whole_at))]
            return 0


_allowances = Allowances()


def _limit(request: HttpRequest, chosen: int | None, default: int) -> int:
    """0 is no limit. Behind a proxy, a request from loopback may be anyone's."""
    if chosen is not None:
        return chosen
    address = request.META.get("REMOTE_ADDR", "")
    is_local = address.startswith(("127.", "::ffff:127.")) or address == "::1"
    return 0 if is_local and not settings.PATCHDIFF_PUBLIC_URL else default


def _origin(request: HttpRequest) -> str:
    """One machine can have all the addresses of an IPv6 network."""
    given = str(request.META.get("REMOTE_ADDR", ""))
    try:
        address = ip_address(given)
    except ValueError:
        return given
    return given if address.version == 4 or address.ipv4_mapped else str(IPv6Network((int(address), 64), strict=False))


def _check(caller: object, a_minute: int, what: str, *, spend: bool = True) -> None:
    if wait := math.ceil(_allowances.wait(caller, a_minute, time.monotonic(), spend=spend)):
        message = f"Too many {what}: the limit is {a_minute:,} a minute."
        raise TooFrequent("rate_limited", message, f"Wait {wait} s, then try again.", retry_after=wait)


def count_call(request: HttpRequest, token: int) -> None:
    if limit := _limit(request, settings.PATCHDIFF_API_RATE, CALLS_A_MINUTE):
        _check(token, limit, "calls with this token")


def count_unknown_token(request: HttpRequest) -> None:
    """Good tokens from the same address go on working, so one badly set-up agent cannot shut out its neighbours."""
    if limit := _limit(request, settings.PATCHDIFF_SIGN_IN_RATE, FAILURES_A_MINUTE):
        _check(("token", _origin(request)), limit, "calls without a valid token")


def allow_sign_in(request: HttpRequest) -> None:
    if limit := _limit(request, settings.PATCHDIFF_SIGN_IN_RATE, FAILURES_A_MINUTE):
        _check(("sign-in", _origin(request)), limit, "failed sign-ins", spend=False)


def count_failed_sign_in(request: HttpRequest) -> None:
    if limit := _limit(request, settings.PATCHDIFF_SIGN_IN_RATE, FAILURES_A_MINUTE):
        _check(("sign-in", _origin(request)), limit, "failed sign-ins")
