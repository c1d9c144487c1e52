"""Every stored database opens whole. None of them is ever made again or removed: a release adds its own."""

import json
import lzma

import httpx
import pytest

from review.pages.sections import SECTIONS
from tests.promises.store import STORED, answer_at
from tests.support.api import Api, Change, create

# They tell of now, or are worded or ranked by today's code.
PASSING = {"blockers", "next_action", "scanned_at", "head", "branch"}


def losses(then, now, place):
    """Later versions may say more, but nothing less and nothing else."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then.keys() - PASSING:
            yield from losses(then[key], now.get(key, "(absent)"), f"{place} {key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{place} {number}")
    elif then != now:
        yield f"{place}: {then!r} became {now!r}"


@pytest.mark.parametrize("name", ["1"])
def test_it_opens_replays_and_verifies_without_its_checkout(name, fresh):
    # `restore` migrates, checks every chain and signature, and replays every log.
    restored = fresh.cli("restore", STORED / f"{name}.tar.xz")
    assert restored.returncode == 0, restored.stderr
    fresh.start()
    lead = Api(fresh.url, fresh.token("lead", "lead"))
    answers = json.loads(lzma.decompress((STORED / f"{name}.json.xz").read_bytes()))["answers"]
    assert len(answers) > 50
    assert [loss for path, then in answers.items() for loss in losses(then, answer_at(lead, path), path)] == []

    with httpx.Client(base_url=fresh.url, follow_redirects=True, trust_env=False, timeout=60) as browser:
        browser.get(fresh.link)
        sections = [f"/changes/{n}/{section.name}" for n in range(1, 5) for section in SECTIONS[1:]]
        for page in ["/", "/audit", *(f"/changes/{n}" for n in range(1, 5)), *sections]:
            answer = browser.get(page)
            assert (answer.status_code, answer.url.path) == (200, page)

    draft = Change(Api(fresh.url, fresh.local_token), 1)
    assert draft.get("/raw", path="windows.txt") == "\ufeffone\r\n½\r\n".encode()
    draft.edit(create("later.txt", "The log goes on.\n"))
    verified = fresh.cli("audit", "verify")
    assert verified.returncode == 0, verified.stdout + verified.stderr
