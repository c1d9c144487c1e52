"""Finding credentials in text, and hiding them. Only the detectors' patterns are used: nothing is verified online."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from detect_secrets.filters import heuristic
from detect_secrets.plugins import (
    aws,
    azure_storage_key,
    basic_auth,
    discord,
    github_token,
    gitlab_token,
    jwt,
    keyword,
    mailchimp,
    openai,
    pypi_token,
    sendgrid,
    slack,
    square_oauth,
    stripe,
    telegram_token,
)
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

PRIVATE_KEY = "private key"
MASK = "•"
# How far from its hint a credential can reach. Several patterns would take minutes on a whole long line.
REACH = 400
MIN_ENTROPY = 2.8


class Credential(NamedTuple):
    start: int
    end: int
    what: str
    # Its form alone proves what it is, as an issuer's prefix does.
    is_certain: bool


class Detector(NamedTuple):
    what: str
    # In lower case. The patterns are tried only near one of these.
    hints: str
    patterns: Iterable[re.Pattern[str]]
    is_certain: bool = True


_NAMES = "|".join([*keyword.DENYLIST, "token", "access_?key", "passphrase"])
_ASSIGNED = re.compile(
    rf"""(?i)(?:{_NAMES})(?:_?(?:key|base|prod|live|\d))?["'\]]{{0,2}}"""
    r"(?:\s*:\s*\w+| string)?\s*(?::=|=>|={1,3}|:)\s*"
    r"""b?(?:["'`]([^\s"'`]{8,200})["'`]|(?<![ ]=[ ])([\w+/=!@#%^&*-]{16,200})$)"""
)
# Formats that are newer than the library's release.
_NEWER = re.compile(
    r"\b(?:github_pat_\w{60,}|sk-(?:ant|proj|svcacct)-[\w-]{40,}|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|hf_[A-Za-z]{34})\b"
)
_BEARER = re.compile(r"""["'`]Bearer ([\w.+/=-]{20,})["'`]""")
DETECTORS = (
    Detector("AWS key", "akia asia abia acca a3t aws", aws.AWSKeyDetector.denylist),
    Detector("Azure storage key", "accountkey=", azure_storage_key.AzureStorageKeyDetector.denylist),
    Detector("Discord token", "discord", discord.DiscordBotTokenDetector.denylist),
    Detector("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", github_token.GitHubTokenDetector.denylist),
    Detector("GitLab token", "glpat- gldt- glrt- glptt- gloas-", gitlab_token.GitLabTokenDetector.denylist),
    Detector("Mailchimp key", "-us", mailchimp.MailchimpDetector.denylist),
    Detector("OpenAI key", "t3blbkfj", openai.OpenAIDetector.denylist),
    Detector("PyPI token", "pypi-ag", pypi_token.PypiTokenDetector.denylist),
    Detector("SendGrid key", "sg.", sendgrid.SendGridDetector.denylist),
    Detector("Slack token", "xox hooks.slack", slack.SlackDetector.denylist),
    Detector("Square secret", "sq0csp-", square_oauth.SquareOAuthDetector.denylist),
    Detector("Stripe key", "k_live_", stripe.StripeDetector.denylist),
    Detector("Telegram token", ":aa", telegram_token.TelegramBotTokenDetector.denylist),
    Detector("API key", "github_pat_ sk- aiza npm_ hf_", [_NEWER]),
    Detector("JSON Web Token", "eyj", jwt.JwtTokenDetector.denylist, False),
    Detector("password in a URL", "://", basic_auth.BasicAuthDetector.denylist, False),
    Detector("bearer token", "bearer", [_BEARER], False),
    Detector("password or key", "key pass pwd secret token", [_ASSIGNED], False),
)
_KEY_BLOCK = re.compile(
    r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-(?!----)){0,200}?"
    r"([A-Za-z0-9+/]{32}(?:[^-]|-(?!----)){0,16000})"
)
_REST_OF_TOKEN = re.compile(r"[\w.+/=-]*")
_MADE_UP = re.compile(r"(?i)example|sample|dummy|fake|placeholder|change_?-?me|your|redacted|insecure|xxxx|test")
# Words with a digit at most at their ends, as names of algorithms, headers and settings have.
_NAME = re.compile(r"(?:(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,4}|\d{1,4})(?:[-_./:]+(?:(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,4}|\d{1,4}))+")
_ENTROPY = Base64HighEntropyString()


def credentials_in(text: str) -> list[Credential]:
    """In order, and none within another."""
    blocks = _KEY_BLOCK.finditer(text) if "PRIVATE KEY" in text else ()
    found = {Credential(*block.span(1), PRIVATE_KEY, True) for block in blocks}
    # One byte for each character, so that offsets hold.
    lowered = text.encode("ascii", "replace").lower()
    for detector in DETECTORS:
        for start, end in _surroundings(lowered, detector.hints):
            for pattern in detector.patterns:
                found.update(_matches(detector, pattern, text, start, end))
    kept: list[Credential] = []
    for one in sorted(found, key=lambda one: (one.start, not one.is_certain, -one.end)):
        if not kept or one.start >= kept[-1].end:
            kept.append(one)
        elif one.end > kept[-1].end or one.is_certain > kept[-1].is_certain:
            surest = max(kept[-1], one, key=lambda either: either.is_certain)
            kept[-1] = surest._replace(start=kept[-1].start, end=max(one.end, kept[-1].end))
    return kept


def _surroundings(lowered: bytes, hints: str) -> Iterator[tuple[int, int]]:
    for hint in hints.encode().split():
        at = lowered.find(hint)
        while at >= 0:
            start = max(lowered.rfind(b"\n", max(at - REACH, 0), at) + 1, at - REACH)
            end = lowered.find(b"\n", at, at + 2 * REACH)
            yield start, end if end >= 0 else at + 2 * REACH
            at = lowered.find(hint, end if end >= 0 else at + REACH)


def _matches(detector: Detector, pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[Credential]:
    for match in pattern.finditer(text, start, end - (text[end - 1 : end] == "\r")):
        # Some patterns capture the credential, and others only its prefix.
        first, last = match.span(match.lastindex or 0)
        if first == match.start():
            if text[first - 1 : first].isalnum():
                continue
            rest = _REST_OF_TOKEN.match(text, match.end())
            last = rest.end() if rest else match.end()
        value = text[first:last]
        if detector.is_certain and "xxxxxxxx" not in value.lower():
            yield Credential(first, last, detector.what, True)
        elif not detector.is_certain and _looks_random(value):
            yield Credential(first, last, detector.what, False)


def looks_made_up(value: str) -> bool:
    is_dull = heuristic.is_sequential_string(value) or len(set(value[len(value) // 2 :])) < 3
    return is_dull or bool(_MADE_UP.search(value))


def _looks_random(value: str) -> bool:
    if len(value) < 8 or looks_made_up(value) or heuristic.is_templated_secret(value):
        return False
    if re.search(r"://|^[$./~^]|[{}<>()\[\]\\|]|%[sd]", value) or _NAME.fullmatch(value):
        return False
    has_digit_and_letter = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    # Letters alone count only if their case changes more often than in any name.
    is_mixed = has_digit_and_letter or len(re.findall("[a-z][A-Z]", value)) > max(len(value) / 5, 3)
    is_name = re.fullmatch(r"(?:[A-Z]?[a-z]{2,}+)++\d{1,3}(?:[A-Z][a-z]{2,}+)++", value)
    return bool(is_mixed) and not is_name and _ENTROPY.calculate_shannon_entropy(value) >= MIN_ENTROPY


def redacted(text: str) -> str:
    """With every line and column where it was."""
    pieces, position = [], 0
    for start, end, *_ in credentials_in(text):
        pieces += [text[position:start], re.sub(r"\S", MASK, text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])
